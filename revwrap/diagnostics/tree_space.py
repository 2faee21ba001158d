"""Diagnostics built on the Robinson-Foulds distances between sampled trees."""

import math

import numpy as np
from numpy.typing import NDArray

from revwrap.data.arrays import Floats
from revwrap.data.splits import Splits
from revwrap.diagnostics.ess import autocorrelation_time

MOST_TREES_FOR_ESS = 2_000
_MOST_TREES_MAPPED = 600
_SPLITS_AT_ONCE = 2_000


def rf_distances(numbers: NDArray[np.int32]) -> NDArray[np.float32]:
    """Between all pairs of trees, each given as a row of `Splits.numbers`."""
    trees, branches = numbers.shape
    counts = np.bincount(numbers.ravel())
    telling = (counts > 1) & (counts < trees)
    columns = np.where(telling, telling.cumsum() - 1, -1)[numbers]
    shared = np.full((trees, trees), (counts == trees).sum(), dtype=np.float32)
    for start in range(0, telling.sum(), _SPLITS_AT_ONCE):
        present = np.zeros((trees, min(_SPLITS_AT_ONCE, telling.sum() - start)), dtype=np.float32)
        here = (columns >= start) & (columns < start + _SPLITS_AT_ONCE)
        present[here.nonzero()[0], columns[here] - start] = 1
        shared += present @ present.T
    np.fill_diagonal(shared, branches)
    shared -= branches
    return np.multiply(shared, -2, out=shared)


def frechet_ess(numbers: NDArray[np.int32]) -> float:
    """The Fréchet correlation ESS of one run's topologies (Magee et al. 2024).

    A long run is thinned to MOST_TREES_FOR_ESS, which bounds the result. NaN if the topology never
    changes.
    """
    squares = rf_distances(_thinned(numbers, MOST_TREES_FOR_ESS)) ** 2
    trees = len(squares)
    if trees < 10 or not squares.any():
        return math.nan
    kept = trees - np.arange(trees - 5)  # by lag, how many trees have a partner
    earlier = np.array([row[:i].sum(dtype=np.float64) for i, row in enumerate(squares)])
    later = squares.sum(axis=1, dtype=np.float64) - earlier
    first, last = (sums.cumsum()[kept - 1] / (kept * (kept - 1)) for sums in (earlier, later[::-1]))
    apart = np.array([squares.diagonal(lag).mean(dtype=np.float64) for lag in range(len(kept))])
    scale = 2 * np.sqrt(first * last)
    correlations = np.divide(first + last - apart, scale, out=np.ones(len(kept)), where=scale > 0)
    return trees / max(1.0, float(autocorrelation_time(correlations[None], trees)[0]))


def tree_map(splits: Splits) -> list[Floats]:
    """For each run, points in a plane for evenly spaced trees, by classical scaling."""
    runs = [
        _thinned(run, max(2, _MOST_TREES_MAPPED // len(splits.numbers))) for run in splits.numbers
    ]
    squares = rf_distances(np.concatenate(runs)).astype(np.float64) ** 2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1)[:, None] + squares.mean()
    spreads, axes = np.linalg.eigh(-centred / 2)
    points = axes[:, [-1, -2]] * np.sqrt(spreads[[-1, -2]].clip(0))
    return np.split(points, np.cumsum([len(run) for run in runs])[:-1])


def _thinned(numbers: NDArray[np.int32], most: int) -> NDArray[np.int32]:
    return numbers[:: math.ceil(len(numbers) / most)]
