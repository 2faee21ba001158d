"""BFGS on the log-likelihood, whose curvature can be handed from one model to a larger one.

SciPy's optimisers start each problem knowing nothing, and spend longer on a step than a small
subset's likelihood takes. Here a model inherits what its submodel learnt, and no step leaves the
kernel.

A coordinate is, roughly, the square root of its value. Its standard error then hardly depends on
the value, and a boundary at zero is an ordinary peak.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from revwrap.data.arrays import Floats
from revwrap.jit import inner, kernel
from revwrap.likelihood.gradient import Sites, score_with_gradient

FIXED = -1

_LARGEST_GAIN = 50.0  # of a step, were the guess at the curvature right
_NOISE = 3e-7  # of a score, as a share of it
_MOST_CORRECTIONS = 300
_NUDGE = 0.3  # standard errors


class Space(NamedTuple):
    """Where the values may move.

    `ties` holds, for each, the position of the first value that it must equal, or FIXED.
    `variances` guesses those of the coordinates' estimates.
    """

    ties: NDArray[np.int64]
    variances: Floats
    least: Floats
    most: Floats


class Problem(NamedTuple):
    """`values` is the start, and is left at the peak."""

    sites: Sites
    parents: NDArray[np.int32]
    values: Floats
    space: Space


@inner
def _dot(left: Floats, right: Floats) -> float:
    product = 0.0
    for index in range(len(left)):
        product += left[index] * right[index]
    return product


@inner
def _set_values(problem: Problem, point: Floats) -> None:
    ties, _, least, most = problem.space
    for i in range(len(point)):
        if ties[i] != FIXED:
            problem.values[i] = least[i] + point[i] ** 2 * most[i] / (most[i] + point[i] ** 2)


@kernel
def _objective(problem: Problem, point: Floats) -> tuple[float, Floats]:
    _set_values(problem, point)
    gradient, space = np.zeros(len(point)), problem.space
    score = score_with_gradient(problem.sites, problem.parents, problem.values, gradient)
    for i in range(len(point)):
        room = space.most[i] / (space.most[i] + point[i] ** 2)
        free = space.ties[i] != FIXED
        gradient[i] = gradient[i] * 2.0 * point[i] * room**2 / problem.values[i] if free else 0.0
    return score, gradient


@kernel
def _direction(space: Space, corrections: Floats, gradient: Floats) -> Floats:
    """The gradient times the inverse Hessian: a guess within the ties, plus BFGS's corrections.

    Each of these is a step and its mate, and adds their outer product and its transpose.
    """
    size = len(gradient)
    sums, members, direction = np.zeros(size), np.zeros(size), np.zeros(size)
    for i in range(size):
        if space.ties[i] != FIXED:
            sums[space.ties[i]] += space.variances[i] * gradient[i]
            members[space.ties[i]] += 1.0
    for i in range(size):
        if space.ties[i] != FIXED:
            direction[i] = sums[space.ties[i]] / members[space.ties[i]]
    for row in range(len(corrections)):
        step, mate = corrections[row, 0], corrections[row, 1]
        along_step, along_mate = _dot(step, gradient), _dot(mate, gradient)
        for i in range(size):
            direction[i] += along_mate * step[i] + along_step * mate[i]
    return direction


@kernel
def _moved(point: Floats, size: float, direction: Floats) -> Floats:
    moved = np.empty(len(point))
    for i in range(len(point)):
        moved[i] = point[i] + size * direction[i]
    return moved


@kernel
def _line_search(
    problem: Problem, point: Floats, value: float, gradient: Floats, direction: Floats
) -> tuple[float, float, float, Floats]:
    """A step that rises enough and, if it can be had, flattens the slope (Wolfe's conditions).

    Returns its size, or 0, and its gain, score and gradient. Slopes are far more exact than
    scores, so they measure a gain that rounding would hide.
    """
    slope, noise = _dot(gradient, direction), _NOISE * abs(value) + 1e-5
    found, shortened = (0.0, 0.0, value, gradient), False
    if not slope > 1e-10:
        return found
    size = min(1.0, math.sqrt(_LARGEST_GAIN / slope))
    for _ in range(12):
        new_value, new_gradient = _objective(problem, _moved(point, size, direction))
        new_slope, gain = _dot(new_gradient, direction), new_value - value
        if abs(gain - size * (slope + new_slope) / 2) < noise:
            gain = size * (slope + new_slope) / 2
        if gain > max(found[1], 1e-4 * size * slope) and math.isfinite(new_slope):
            found = size, gain, new_value, new_gradient
            if shortened or new_slope < 0.9 * slope:
                break
            size *= 4.0
        elif found[0] > 0.0:
            break
        else:
            parabola = size * slope / (2.0 * (size * slope - gain))
            size, shortened = size * (min(0.5, parabola) if parabola > 0.1 else 0.1), True
    return found


@kernel
def _climb(
    problem: Problem, point: Floats, room: Floats, held: int, tolerance: float, steps: int
) -> tuple[Floats, float, Floats, int, bool]:
    """From `held` corrections in `room`: a peak, its score and gradient, and how many are held."""
    space, gain = problem.space, np.inf
    value, gradient = _objective(problem, point)
    for _ in range(steps):
        promise = _dot(gradient, _direction(space, room[:0], gradient))
        direction = _direction(space, room[:held], gradient)
        if max(promise, _dot(gradient, direction), gain) < tolerance:
            return point, value, gradient, held, True
        size, gain, value, new_gradient = _line_search(problem, point, value, gradient, direction)
        if size == 0.0:
            if held == 0 or promise < tolerance:
                return point, value, gradient, held, promise < max(0.01, tolerance)
            held, gain = 0, np.inf
            continue
        held = held % len(room)
        fall = _moved(gradient, -1.0, new_gradient)
        bend = size * _dot(direction, fall)
        if bend > 1e-12:
            predicted = _direction(space, room[:held], fall)
            stretch = (1.0 + _dot(fall, predicted) / bend) / 2.0
            for i in range(len(point)):
                room[held, 0, i] = size * direction[i]
                room[held, 1, i] = (stretch * size * direction[i] - predicted[i]) / bend
            held += 1
        point, gradient = _moved(point, size, direction), new_gradient
    return point, value, gradient, held, False


@kernel
def maximise(
    problem: Problem, corrections: Floats, tolerance: float, steps: int, nudged: bool
) -> tuple[float, Floats, bool]:
    """The highest score, the corrections learnt, and whether it converged in `steps`.

    Zero is a stationary point even where the likelihood would rise away from it, so coordinates
    are pushed off it: when they end there, and at the start if `nudged`.
    """
    space, size = problem.space, len(problem.values)
    point, nudges = np.zeros(size), np.zeros(size)
    for i in range(size):
        if space.ties[i] != FIXED:
            excess = min(max(problem.values[i] - space.least[i], 0.0), 0.99999 * space.most[i])
            nudges[i] = _NUDGE * math.sqrt(space.variances[i])
            point[i] = math.sqrt(excess * space.most[i] / (space.most[i] - excess))
            point[i] = max(point[i], nudges[i] * nudged)
    room, held = np.empty((_MOST_CORRECTIONS, 2, size)), len(corrections)
    _copy_mirrored(corrections, room, point)
    best, value, converged = point, -np.inf, False
    for _ in range(4):
        point, score, gradient, held, done = _climb(problem, point, room, held, tolerance, steps)
        if score < value + 10.0 * tolerance:
            break
        best, value, converged = point, score, done
        point, rising, stuck = point.copy(), _direction(space, room[:0], gradient), False
        for i in range(size):
            if abs(point[i]) < nudges[i] / 10.0 and point[i] * rising[i] > 0.0:
                point[i], stuck = nudges[i], True
        if not stuck:
            break
    _set_values(problem, best)
    learnt = np.empty((held, 2, size))
    _copy_mirrored(room[:held], learnt, best)
    return value, learnt, converged


@inner
def _copy_mirrored(corrections: Floats, copy: Floats, point: Floats) -> None:
    """The next fit starts from this point's mirror image among positive coordinates."""
    for row in range(len(corrections)):
        for side in range(2):
            for i in range(len(point)):
                copy[row, side, i] = corrections[row, side, i] * (-1.0 if point[i] < 0.0 else 1.0)
