"""Fitting the parameter proposal during burn-in."""

import itertools
from collections.abc import Callable

import numpy as np

from revwrap.data.arrays import Floats

# No coordinate's prior is much wider than this, so a flatter posterior is a numerical accident.
_LARGEST_SD = 2.0


def laplace(
    log_density: Callable[[Floats], float], point: Floats, steps: Floats
) -> tuple[Floats, Floats]:
    """The mean and covariance of the normal with a density's slope and curvature around a point.

    Differences are taken over about one standard deviation, of which `steps` is a first guess.
    """
    size, here = len(point), log_density(point)

    def along_axes(steps: Floats) -> tuple[Floats, Floats]:
        above = np.array([log_density(point + step) for step in np.diag(steps)])
        below = np.array([log_density(point - step) for step in np.diag(steps)])
        return above - here, below - here

    above, below = along_axes(steps)
    steps = np.minimum(steps / np.sqrt(np.clip(-above - below, 1e-2, 1e3)), 1.0)
    above, below = along_axes(steps)
    curvature = np.diag(above + below)
    for i, j in itertools.combinations(range(size), 2):
        both = np.where(np.isin(np.arange(size), (i, j)), steps, 0.0)
        diagonal = log_density(point + both) + log_density(point - both) - 2 * here
        curvature[i, j] = curvature[j, i] = (diagonal - curvature[i, i] - curvature[j, j]) / 2
    precisions, axes = np.linalg.eigh(-curvature / np.outer(steps, steps))
    variances = 1.0 / np.maximum(np.abs(precisions), _LARGEST_SD**-2)
    slopes = axes.T @ ((above - below) / (2 * steps))
    newton = axes @ (slopes * variances)
    newton /= max(1.0, np.abs(newton).max())
    centre = max((point + share * newton for share in (0.0, 0.25, 0.5, 1.0, 2.0)), key=log_density)
    return centre, (axes * variances) @ axes.T


def blend(centre: Floats, covariance: Floats, samples: Floats) -> tuple[Floats, Floats]:
    """Move an approximation towards the samples' moments, as far as their number warrants."""
    size = len(centre)
    if len(samples) < 2:
        return centre, covariance
    offsets = samples - samples.mean(axis=0)
    variances = np.maximum(offsets.var(axis=0), 1e-12)
    memory = np.mean((offsets[1:] * offsets[:-1]).mean(axis=0) / variances).clip(0.0, 0.99)
    effective = len(samples) * (1 - memory) / (1 + memory)
    centre = centre + (samples.mean(axis=0) - centre) * effective / (effective + 5)
    observed = offsets.T @ offsets / len(samples)
    return centre, covariance + (observed - covariance) * effective / (effective + 10 * size)
