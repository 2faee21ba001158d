"""Learning, from trees seen in burn-in, the ways in which each clade divides."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from revwrap.data.arrays import Floats
from revwrap.likelihood.topology import taxon_keys
from revwrap.native.lessons import Lesson, clade_keys, combined
from revwrap.native.state import Atlas

_FLATTENING = 0.5  # of the chances of the slowest divisions, as a power
_STEEPNESS, _LEAST_SLOWNESS = 3, 0.005  # a clade's slowness is this power of its memory, or more
_BITS = 63
_LAG = 5  # generations: a clade that is remembered for longer is slow
_SLOW, _STUCK = 0.3, 0.75  # autocorrelations over _LAG generations
# The most tries for a unit of need, and in all for each taxon, of those that would change the tree.
_FOR_SLOW, _FOR_STUCK = (4.0, 0.25), (40.0, 0.5)


def empty_atlas(taxa: int) -> Atlas:
    none, nothing = np.zeros(0, np.int64), np.zeros(0)
    halves, guesses = none.reshape(0, 2), nothing.reshape(0, 3)
    return Atlas(
        taxon_keys(taxa),
        none,
        none,
        nothing,
        none,
        nothing,
        halves,
        nothing,
        guesses,
        none,
        1,
    )


def learn_atlas(lessons: Sequence[Lesson]) -> Atlas:
    """Rare divisions are proposed more often than they were seen, so that runs can reach them."""
    parents, lengths, segments, weights, _ = combined(lessons)
    tips, rows = parents.shape[1] // 2 + 1, np.arange(len(parents))[:, None, None]
    keys, clades = np.unique(clade_keys(parents), return_inverse=True)
    # Sorted by parent, after the first tip, come the two children of each inner node in turn.
    children = 1 + np.argsort(parents[:, 1:-1], axis=1, kind="stable").reshape(len(parents), -1, 2)
    children = np.take_along_axis(children, np.argsort(clades[rows, children], axis=2), axis=2)
    below = clades[rows, children].reshape(-1, 2)
    seen = clades[:, tips:].ravel() * len(keys) + below[:, 0]
    distinct, first, which = np.unique(seen, return_index=True, return_inverse=True)
    owners, each = distinct // len(keys), np.repeat(weights, tips - 2)
    counts = np.bincount(which, each)
    stems = np.column_stack([lengths[:, tips:-1], lengths[:, 0]])
    spans = np.column_stack([stems.ravel(), lengths[rows, children].reshape(-1, 2)])
    guesses = np.column_stack([np.bincount(which, each * span) / counts for span in spans.T])

    by_lesson = np.split(clades, np.cumsum([len(lesson.parents) for lesson in lessons])[:-1])
    memories = [_memory(*both, len(keys)) for both in zip(lessons, by_lesson, strict=True)]
    own_memory = np.max(memories, axis=0)
    memory = own_memory[below[first]].max(axis=1)
    # In the first lesson everything looks stuck, as the runs are climbing and the scouts are apart.
    stuck = np.max([np.zeros(len(keys)), *memories[1:]], axis=0)[below[first]].max(axis=1) > _STUCK
    shares = counts / np.bincount(owners, counts)[owners]
    chances = shares ** (1 - _FLATTENING * memory)
    chances /= np.bincount(owners, chances)[owners]

    def allot(need: Floats, most: float, per_taxon: float) -> Floats:
        wanted = np.bincount(owners, np.sqrt(shares * (1 - shares)) * chances * need, len(keys))
        changing = np.sum(wanted[owners] * (1 - chances) * counts) / weights.sum()
        return wanted * min(most, per_taxon * tips / max(changing, 1e-9))

    tries = allot(memory / (1.1 - memory), *_FOR_SLOW)
    tries += allot(stuck.astype(np.float64), *_FOR_STUCK)
    starts = np.searchsorted(owners, np.arange(len(keys) + 1))
    tries[(np.diff(starts) < 2) | (tries < 0.01)] = 0.0
    porosity = np.zeros(len(keys), np.int64)
    np.maximum.at(porosity, owners, np.where(stuck, 2, memory > _SLOW))
    np.maximum.at(porosity, owners, porosity[below[first]].max(axis=1))
    slowness = np.maximum(own_memory**_STEEPNESS, _LEAST_SLOWNESS)
    return Atlas(
        taxon_keys(tips),
        keys,
        starts,
        tries,
        porosity,
        slowness,
        below[first],
        chances,
        guesses,
        *_witnesses(segments, which),
    )


def _witnesses(
    labels: NDArray[np.int64], divisions: NDArray[np.intp]
) -> tuple[NDArray[np.int64], int]:
    """Given each tree's segment, and its divisions. Segments share bits if there are too many."""
    segments = np.unique(labels, return_inverse=True)[1] % _BITS
    witnesses = np.zeros(divisions.max() + 1, np.int64)
    np.bitwise_or.at(witnesses, divisions.reshape(len(segments), -1), 1 << segments[:, None])
    return witnesses, int(segments.max()) + 1


def _memory(lesson: Lesson, clades: NDArray[np.intp], count: int) -> Floats:
    """Each clade's autocorrelation over _LAG generations, about its frequency in all segments."""
    lag = max(1, _LAG // int(lesson.spacing))
    later = np.flatnonzero(lesson.segments[lag:] == lesson.segments[:-lag]) + lag
    both = np.sort(np.hstack([clades[later - lag], clades[later]]), axis=1)
    kept = np.bincount(both[:, 1:][both[:, 1:] == both[:, :-1]], minlength=count)
    present = np.bincount(both.ravel(), minlength=count) / 2
    changes, expected = present - kept, present * (1 - present / max(1, len(later)))
    return np.clip((expected - changes) / (expected + 1.0), 0.0, 1.0) ** (
        _LAG / (lag * int(lesson.spacing))
    )
