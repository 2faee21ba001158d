"""Learning from burn-in which parts of the tree are uncertain or slow, for more tours to visit."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from revwrap.data.arrays import Floats
from revwrap.native.bearings import LIGHT_REVISITS
from revwrap.native.lessons import Lesson, clade_keys

Revisits = NDArray[np.uint8]

_BATCHES = 4  # of each run
_SHORTEST_RUN = 16
_CERTAIN = 0.9
_OFTEN = 0.4  # of the trees that have a split, in which it or a neighbour is uncertain
_LEAST_VARIANCE = 0.09  # a split rarer than 0.1, or commoner than 0.9, needs less
_SATURATED = 0.88
_MEMORY = 5.0  # the autocorrelation time to aim for, in generations
_STRENGTH = 1.5  # revisits that do as much for a split as the rest of a generation
_MOST = 36  # more revisits of one split: one that wants more has a barrier that they do not cross
_BUDGET = 2.0  # more revisits of an average uncertain split, which is where moves cost
_SLOTS_PER_TAXON = 512


def learn_revisits(lessons: Sequence[Lesson], taxa: int) -> Revisits:
    """How many further tours visit each split, at its key modulo the length.

    The first lesson must be one of practice. Only those that were once samples, which alternate
    with them, are long enough to show which splits are slow.
    """
    slots = 1 << (_SLOTS_PER_TAXON * taxa).bit_length()
    slowest, doubt, uncertainty, seen = np.zeros((4, slots))
    for number, lesson in enumerate(lessons):
        sizes = np.bincount(lesson.segments)
        if sizes.max(initial=0) < _SHORTEST_RUN:
            continue
        runs = sizes == sizes.max()  # scouts are shorter
        parents = lesson.parents[runs[lesson.segments]]
        splits = clade_keys(parents)[:, :-1] % slots
        counts = np.bincount(splits.ravel(), minlength=slots)
        shares = np.minimum(counts / len(parents), 1.0)
        doubt = np.maximum(doubt, _around(parents, splits, np.where(shares < _CERTAIN, 1.0, 0.0)))
        uncertainty, seen = uncertainty + counts * (1 - shares), seen + counts
        if number % 2:
            times = _autocorrelation_times(splits, _BATCHES * runs.sum(), slots) * lesson.spacing
            slowest = np.maximum(slowest, _around(parents, splits, times))
    further = _within_budget(slowest, uncertainty)
    visited = (doubt > _OFTEN) | (further > 0) | ((seen == 0) & seen.any())
    return further + np.uint8(LIGHT_REVISITS) * visited


def _autocorrelation_times(splits: NDArray[np.int64], batches: int, slots: int) -> Floats:
    """In samples, from the variance among batches, which includes that among runs."""
    seen, which = np.unique(splits, return_inverse=True)
    means = np.array(
        [
            np.bincount(own.ravel(), minlength=len(seen)) / len(own)
            for own in np.array_split(which, batches)
        ]
    )
    frequency, times = means.mean(axis=0), np.zeros(slots)
    variance = np.maximum(frequency * (1 - frequency), _LEAST_VARIANCE)
    # Batches that are short for a split differ as much as they can, whatever its time is.
    share = np.minimum(means.var(axis=0, ddof=1) / variance, _SATURATED)
    times[seen] = len(splits) / batches * share / (1 - share)
    return times


def _around(parents: NDArray[np.int32], splits: NDArray[np.int64], by_split: Floats) -> Floats:
    """The largest among a split and its neighbours, which must move too, averaged over trees."""
    rows, at_node = np.arange(len(parents))[:, None], np.pad(by_split[splits], ((0, 0), (0, 1)))
    np.maximum.at(at_node, (rows, parents[:, :-1]), by_split[splits])
    largest = np.maximum(at_node[:, :-1], at_node[rows, parents[:, :-1]])
    counts = np.bincount(splits.ravel(), minlength=len(by_split))
    return np.bincount(splits.ravel(), largest.ravel(), len(by_split)) / np.maximum(counts, 1)


def _within_budget(times: Floats, weights: Floats) -> Revisits:
    """If not all can reach _MEMORY, the slowest are brought to one level."""
    times, goal = np.minimum(times, _MEMORY * (_MOST / _STRENGTH + 1)), _MEMORY

    def wanted() -> Revisits:
        return np.rint(_STRENGTH * np.maximum(times / goal - 1, 0)).astype(np.uint8)

    while wanted() @ weights > _BUDGET * weights.sum():
        goal *= 1.1
    return wanted()
