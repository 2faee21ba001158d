"""The trees of burn-in, from which the moves are learnt."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from revwrap.data.arrays import Floats
from revwrap.likelihood.topology import taxon_keys


class Lesson(NamedTuple):
    """Trees as `export_tree` holds them, and how much each counts.

    Those of one stretch of one chain share a `segment`, and lie `spacing` generations apart.
    """

    parents: NDArray[np.int32]
    lengths: Floats
    segments: NDArray[np.int64]
    weights: Floats
    spacing: NDArray[np.int64]


class Trees(Protocol):
    @property
    def parents(self) -> NDArray[np.int32]: ...

    @property
    def lengths(self) -> Floats: ...


def as_lesson(segments: Sequence[Trees], weight: float = 1.0, spacing: int = 1) -> Lesson:
    numbers = np.repeat(np.arange(len(segments)), [len(trees.parents) for trees in segments])
    parents = np.concatenate([trees.parents for trees in segments])
    lengths = np.concatenate([trees.lengths for trees in segments])
    return Lesson(parents, lengths, numbers, np.full(len(parents), weight), np.array(spacing))


def combined(lessons: Sequence[Lesson]) -> Lesson:
    """Several lessons as one, with their segments kept apart."""
    parents, lengths, segments, weights, spacings = zip(*lessons, strict=True)
    apart = [own * len(lessons) + number for number, own in enumerate(segments)]
    return Lesson(
        np.concatenate(parents),
        np.concatenate(lengths),
        np.concatenate(apart),
        np.concatenate(weights),
        max(spacings),
    )


def clade_keys(parents: NDArray[np.int32]) -> NDArray[np.int64]:
    """Of each node. The root's clade is every taxon but the first."""
    tips, rows = parents.shape[1] // 2 + 1, np.arange(len(parents))
    keys = np.zeros(parents.shape, np.int64)
    keys[:, :tips] = taxon_keys(tips)
    for node in range(1, parents.shape[1] - 1):
        keys[rows, parents[:, node]] ^= keys[:, node]
    return keys
