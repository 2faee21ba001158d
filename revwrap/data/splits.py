"""The splits of samples of trees: which there are, and which tree has which."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from revwrap.data.split_kernels import number_splits
from revwrap.data.tree import Tree, TreeSample


@dataclass(frozen=True, eq=False)
class Splits:
    """The distinct splits of inner branches in one or more runs, numbered as they first appear.

    `masks[s]` is the side of split s that lacks the first taxon, as a bit set in 64-bit words.
    `numbers[run][tree, i]` is the split of the branch above node len(taxa) + i.
    """

    taxa: tuple[str, ...]
    masks: NDArray[np.uint64]
    numbers: list[NDArray[np.int32]]

    def __len__(self) -> int:
        return len(self.masks)

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """Shape (runs, splits)."""
        return np.array([np.bincount(run.ravel(), minlength=len(self)) for run in self.numbers])

    @property
    def frequencies(self) -> NDArray[np.float64]:
        """Shape (runs, splits)."""
        return self.counts / np.array([[len(run)] for run in self.numbers])

    @property
    def pooled(self) -> NDArray[np.float64]:
        """Each split's frequency over all trees."""
        return self.counts.sum(axis=0) / sum(map(len, self.numbers))

    def indicators(self, chosen: NDArray[np.int64]) -> list[NDArray[np.bool_]]:
        """For each run, whether each chosen split is in each tree: shape (chosen, trees)."""
        rows = np.full(len(self), len(chosen))
        rows[chosen] = np.arange(len(chosen))
        tables = [np.zeros((len(chosen) + 1, len(run)), dtype=bool) for run in self.numbers]
        for table, run in zip(tables, self.numbers, strict=True):
            table[rows[run], np.arange(len(run))[:, None]] = True
        return [table[:-1] for table in tables]

    def members(self, split: int) -> NDArray[np.int64]:
        """The tips on the side that lacks the first taxon."""
        return np.flatnonzero(self.sides(split))

    def sides(self, chosen: int | NDArray[np.int64]) -> NDArray[np.bool_]:
        """Whether each tip is on the side that lacks the first taxon: shape (chosen, taxa)."""
        octets = self.masks[chosen].astype("<u8").view(np.uint8)
        return np.unpackbits(octets, -1, len(self.taxa), bitorder="little").view(bool)

    def having(self, tips: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Whether each tree, run after run, has a branch that parts these tips from the rest."""
        side = tips ^ tips[0]
        found = np.flatnonzero((self.masks == as_masks(side[None])).all(axis=1))
        trivial = side.sum() in (1, len(side) - 1)
        return np.concatenate([run.any(axis=0) | trivial for run in self.indicators(found)])

    def numbers_in(self, tree: Tree) -> NDArray[np.int64]:
        """The split of each inner branch of another tree on these taxa; -1 if never sampled."""
        known = {mask.tobytes(): number for number, mask in enumerate(self.masks)}
        masks, numbers = _number(len(self.taxa), tree.parents[None])
        return np.array([known.get(mask.tobytes(), -1) for mask in masks[numbers[0]]], dtype=int)


def find_splits(runs: Sequence[TreeSample]) -> Splits:
    """The runs must have the same taxa in the same order."""
    taxa = runs[0].taxa
    if any(run.taxa != taxa for run in runs):
        raise ValueError("The runs' trees have different taxa, or the same in another order.")
    masks, numbers = _number(len(taxa), np.concatenate([run.parents for run in runs]))
    return Splits(
        taxa, masks, np.split(numbers, np.cumsum([len(run) for run in runs[:-1]], dtype=int))
    )


def as_masks(sides: NDArray[np.bool_]) -> NDArray[np.uint64]:
    """The inverse of `Splits.sides`."""
    padded = np.pad(sides, ((0, 0), (0, -sides.shape[1] % 64)))
    return np.packbits(padded, axis=1, bitorder="little").view("<u8")


def _number(tips: int, parents: NDArray[np.int32]) -> tuple[NDArray[np.uint64], NDArray[np.int32]]:
    parents = np.ascontiguousarray(parents, dtype=np.int32)
    trees, nodes = parents.shape
    below = np.zeros((nodes, (tips + 63) // 64), dtype=np.uint64)
    tip = np.arange(tips, dtype=np.uint64)
    below[tip, tip // 64] = np.uint64(1) << tip % 64
    numbers = np.empty((trees, nodes - tips - 1), dtype=np.int32)
    capacity = 1 << (16 * tips).bit_length()
    while True:
        masks = np.empty((capacity, below.shape[1]), dtype=np.uint64)
        slots = np.full(2 * capacity, -1, dtype=np.int32)
        count = number_splits(parents, tips, below, slots, masks, numbers)
        if count >= 0:
            return masks[:count].copy(), numbers
        capacity *= 8
