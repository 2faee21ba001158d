"""Unrooted trees as arrays, so that nothing recurses."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Tree:
    """An unrooted tree, held from an arbitrary inner node.

    Node i < len(taxa) is the tip of taxa[i]. Every node's parent has a larger index, so counting
    up visits children first. The last node is the root: its parent is -1 and its length 0. The
    root has three children or more (two only with two taxa), other inner nodes two or more.
    `lengths[i]` is the branch above node i, NaN if the file gave none.
    """

    taxa: tuple[str, ...]
    parents: NDArray[np.int32]
    lengths: NDArray[np.float64]

    @property
    def length(self) -> float:
        return float(self.lengths.sum())


@dataclass(frozen=True, eq=False)
class TreeSample:
    """Binary trees on the same taxa. Both arrays have shape (trees, 2 taxa - 2), rows as in Tree."""

    taxa: tuple[str, ...]
    parents: NDArray[np.int32]
    lengths: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.parents)

    def __getitem__(self, index: int) -> Tree:
        return Tree(self.taxa, self.parents[index], self.lengths[index])

    def take(self, rows: slice | NDArray[np.int64]) -> "TreeSample":
        return TreeSample(self.taxa, self.parents[rows], self.lengths[rows])
