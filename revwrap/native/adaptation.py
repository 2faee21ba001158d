"""Fitting the parameter proposal during burn-in."""

import itertools
from collections.abc import Callable

import numpy as np

from revwrap.data.arrays import Floats

# No coordinate's prior is much wider than this, so a flatter posterior is a numerical accident.
_LARGEST_SD = 2.0
_STEEP_FALL = 4.0


def laplace(
    log_density: Callable[[Floats], float], point: Floats, spread: Floats
) -> tuple[Floats, Floats]:
    """The mean and covariance of the normal with a density's slope and curvature around a point.

    Differences are taken over about one standard deviation, along the columns of `spread`, a guess
    at the covariance's square root. Along the coordinates they would miss narrow ridges.
    """
    size, here = len(point), log_density(point)

    def change(step: Floats) -> float:
        """A step out of the support counts as a steep fall."""
        found = log_density(point + step) - here
        return found if found > -np.inf else -_STEEP_FALL

    def calibrated(steps: Floats) -> tuple[Floats, Floats, Floats]:
        """The rows scaled to one standard deviation, with the slope and curvature along each."""
        falls = np.ones(size)
        for _ in range(3):
            steps = steps / np.sqrt(np.clip(falls, 0.05, 400))[:, None]
            steps /= np.maximum(np.linalg.norm(steps, axis=1, keepdims=True) / _LARGEST_SD, 1.0)
            above, below = np.array([*map(change, steps)]), np.array([*map(change, -steps)])
            falls = -above - below
        return steps, (above - below) / 2, -falls

    steps, _, along = calibrated(spread.T)
    curvature = np.diag(along)
    for i, j in itertools.combinations(range(size), 2):
        diagonal = (steps[i] + steps[j]) / np.sqrt(2)
        both = change(diagonal) + change(-diagonal)
        curvature[i, j] = curvature[j, i] = both - (along[i] + along[j]) / 2
    # On a curved ridge the least eigenvalues are mostly error, so measure along each axis again.
    steps, slopes, _ = calibrated(np.linalg.eigh(curvature)[1].T @ steps)
    newton = slopes @ steps
    newton /= max(1.0, np.abs(newton).max())
    centre = max((point + share * newton for share in (0.0, 0.25, 0.5, 1.0, 2.0)), key=log_density)
    return centre, steps.T @ steps


def memories(samples: Floats) -> Floats:
    """Each coordinate's correlation between one sample and the next; 1 if it never moved."""
    jumps = np.mean(np.diff(samples, axis=0) ** 2, axis=0)
    return 1.0 - jumps / np.maximum(2 * samples.var(axis=0), 1e-24)


def blend(centre: Floats, covariance: Floats, samples: Floats) -> tuple[Floats, Floats]:
    """Move an approximation towards the samples' moments, as far as their number warrants."""
    size = len(centre)
    if len(samples) < 2:
        return centre, covariance
    offsets = samples - samples.mean(axis=0)
    memory = memories(samples).mean().clip(0.0, 0.99)
    effective = len(samples) * (1 - memory) / (1 + memory)
    centre = centre + (samples.mean(axis=0) - centre) * effective / (effective + 5)
    observed = offsets.T @ offsets / len(samples)
    return centre, covariance + (observed - covariance) * effective / (effective + 5 * size)
