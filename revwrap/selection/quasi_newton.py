"""BFGS whose curvature can be handed from one model to a larger one.

SciPy's optimisers start each problem knowing nothing, or hold a dense matrix. Here a model
inherits what its submodel learnt, which saves most of the iterations.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from revwrap.data.arrays import Floats

Objective = Callable[[Floats], tuple[float, Floats]]
Guess = Callable[[Floats], Floats]

_TOLERANCE = 1e-4
_MOST_STEPS = 1000
_LARGEST_GAIN = 50.0  # of a step, were the guess at the curvature right


@dataclass(frozen=True, eq=False)
class Corrections:
    """What BFGS has added to a guess at the inverse Hessian: steps.T @ mates, and its transpose."""

    steps: Floats
    mates: Floats

    @classmethod
    def none(cls, size: int) -> Self:
        return cls(np.empty((0, size)), np.empty((0, size)))

    def times(self, vector: Floats) -> Floats:
        return (self.mates @ vector) @ self.steps + (self.steps @ vector) @ self.mates

    def updated(self, guess: Guess, step: Floats, fall: Floats) -> "Corrections":
        """Learn that the gradient fell by `fall` over `step`."""
        bend = step @ fall
        if not bend > 1e-12:
            return self
        predicted = guess(fall) + self.times(fall)
        mate = ((1 + fall @ predicted / bend) / 2 * step - predicted) / bend
        return Corrections(np.vstack([self.steps, step]), np.vstack([self.mates, mate]))


class Peak(NamedTuple):
    point: Floats
    value: float
    gradient: Floats
    corrections: Corrections
    converged: bool


def maximise(objective: Objective, point: Floats, guess: Guess, corrections: Corrections) -> Peak:
    """Climb within the span of `guess`, which multiplies a gradient by a rough inverse Hessian."""
    value, gradient = objective(point)
    gain = np.inf
    for _ in range(_MOST_STEPS):
        plain = guess(gradient)
        direction = plain + corrections.times(gradient)
        if max(gradient @ plain, gradient @ direction) < _TOLERANCE and gain < _TOLERANCE:
            return Peak(point, value, gradient, corrections, True)
        found = _line_search(objective, point, value, gradient, direction)
        if found is None:
            if not len(corrections.steps) or gradient @ plain < _TOLERANCE:
                return Peak(point, value, gradient, corrections, bool(gradient @ plain < 0.01))
            corrections = Corrections.none(len(point))
            continue
        step, new_value, new_gradient = found
        corrections = corrections.updated(guess, step, gradient - new_gradient)
        point, gain, value, gradient = point + step, new_value - value, new_value, new_gradient
    return Peak(point, value, gradient, corrections, False)


def _line_search(
    objective: Objective, point: Floats, value: float, gradient: Floats, direction: Floats
) -> tuple[Floats, float, Floats] | None:
    """A step that rises enough and, if it can be had, flattens the slope (Wolfe's conditions)."""
    slope = float(gradient @ direction)
    if not slope > 1e-10:
        return None
    size = min(1.0, math.sqrt(_LARGEST_GAIN / slope))
    found, shortened = None, False
    for _ in range(12):
        new_value, new_gradient = objective(point + size * direction)
        new_slope = new_gradient @ direction
        least = found[1] if found else value + 1e-4 * size * slope
        if new_value > least and np.isfinite(new_slope):
            found = size * direction, new_value, new_gradient
            if shortened or new_slope < 0.9 * slope:
                break
            size *= 4
        elif found:
            break
        else:
            parabola = size * slope / (2 * (size * slope + value - new_value))
            size, shortened = size * min(0.5, max(0.1, parabola)), True
    return found
