"""The sampled trees of one variable in all runs: their kind, splits, ages and sampled ancestors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from revwrap.data.arrays import Floats
from revwrap.data.chain import Chain
from revwrap.data.splits import Splits, find_splits
from revwrap.data.tree import TreeSample
from revwrap.diagnostics import forest_kernels

Kind = Literal["unrooted", "rooted", "dated"]


@dataclass(frozen=True, eq=False)
class Forest:
    """Arrays have a row for each tree, run after run."""

    samples: list[TreeSample]

    def __len__(self) -> int:
        return sum(map(len, self.samples))

    @property
    def taxa(self) -> tuple[str, ...]:
        return self.samples[0].taxa

    @property
    def rooted(self) -> bool:
        return self.samples[0].rooted

    @cached_property
    def splits(self) -> Splits:
        return find_splits(self.samples)

    @cached_property
    def kind(self) -> Kind:
        """Dated if the files say so, or if the tips keep to their times as only a clock makes them.

        That is, two tips are level at the present in every tree, or two keep their ages while
        their branches change. A sampled ancestor in most trees shows it too.
        """
        if not self.rooted:
            return "unrooted"
        ages, lengths = self.ages[:, 1 : len(self.taxa)], self._tip_lengths[:, 1:]
        if not (self.ages[:, -1] > 0).all():
            return "rooted"
        level = ((ages <= self.precision) & (lengths > self.precision)).sum(axis=1) >= 2
        steady = np.ptp(ages, axis=0) <= self.precision
        moving = np.ptp(lengths, axis=0) > 100 * self.precision
        dated = (
            all(trees.dated for trees in self.samples)
            or level.all()
            or (steady & moving).sum() >= 2
            or ((lengths == 0) & (ages > self.precision)).any(axis=1).mean() > 0.5
        )
        return "dated" if dated else "rooted"

    @cached_property
    def ages(self) -> Floats:
        """Of each node, before the youngest tip."""
        ages = np.empty((len(self), self.samples[0].parents.shape[1]))
        for trees, run in zip(self.samples, self.by_run(ages), strict=True):
            parents, lengths = map(np.ascontiguousarray, (trees.parents, trees.lengths))
            forest_kernels.node_ages(parents, lengths, run)
        return ages

    @cached_property
    def fossils(self) -> NDArray[np.int64]:
        """The tips of dated trees that are older than the youngest."""
        if self.kind != "dated":
            return np.empty(0, dtype=int)
        return 1 + np.flatnonzero(self.ages[:, 1 : len(self.taxa)].max(axis=0) > self.precision)

    @cached_property
    def ancestors(self) -> NDArray[np.bool_]:
        """Whether each of the `fossils` is a sampled ancestor."""
        return self._tip_lengths[:, self.fossils] == 0

    @cached_property
    def ancestor_at(self) -> NDArray[np.int32]:
        """For each node, the tip that is a sampled ancestor there, or 0."""
        marks = np.zeros((len(self), self.samples[0].parents.shape[1]), dtype=np.int32)
        rows, fossils = np.nonzero(self.ancestors)
        marks[rows, self.fossil_parents[rows, fossils]] = self.fossils[fossils]
        return marks

    @cached_property
    def fossil_parents(self) -> NDArray[np.int32]:
        return np.concatenate([trees.parents[:, self.fossils] for trees in self.samples])

    def locate(self, chosen: NDArray[np.int64]) -> NDArray[np.int32]:
        """In each tree the tips, the node below each chosen split (or -1), and the root."""
        tips, root = len(self.taxa), self.samples[0].parents.shape[1] - 1
        found = np.full((len(self), tips + len(chosen) + 1), -1, dtype=np.int32)
        columns = np.full(len(self.splits), tips + len(chosen), dtype=np.int32)
        columns[chosen] = tips + np.arange(len(chosen))
        for run, numbers in zip(self.by_run(found), self.splits.numbers, strict=True):
            run[np.arange(len(run))[:, None], columns[numbers]] = np.arange(tips, root)
        found[:, :tips], found[:, -1] = np.arange(tips), root
        return found

    def common_ancestors(self, guide: NDArray[np.int32]) -> NDArray[np.int32]:
        """In each tree, the node where the taxa below each node of another tree meet."""
        found = np.full((len(self), len(guide)), -1, dtype=np.int32)
        for trees, run in zip(self.samples, self.by_run(found), strict=True):
            parents = np.ascontiguousarray(trees.parents)
            forest_kernels.common_ancestors(parents, guide, len(self.taxa), run)
        return found

    def by_run(self, array: NDArray) -> list[NDArray]:
        return np.split(array, np.cumsum([len(trees) for trees in self.samples[:-1]], dtype=int))

    def pooled(self) -> TreeSample:
        parents = np.concatenate([trees.parents for trees in self.samples])
        lengths = np.concatenate([trees.lengths for trees in self.samples])
        return replace(self.samples[0], parents=parents, lengths=lengths, annotations={})

    @property
    def _tip_lengths(self) -> Floats:
        return np.concatenate([trees.lengths[:, : len(self.taxa)] for trees in self.samples])

    @cached_property
    def precision(self) -> float:
        """Of an age that is a sum of lengths with six decimals, or six digits."""
        height = float(np.median(self.ages[:, -1]))
        return min(2e-6 * math.sqrt(len(self.taxa)), 1e-3 * height) + 1e-5 * height


def forest_of(chains: Sequence[Chain]) -> Forest | None:
    samples = [trees for chain in chains if (trees := chain.topologies)]
    return Forest(samples) if samples else None


def at_nodes(values: NDArray, nodes: NDArray[np.int32]) -> Floats:
    """Each tree's value at the nodes that `Forest.locate` found, or NaN."""
    cells = nodes + values.shape[1] * np.arange(len(values))[:, None]
    return np.where(nodes < 0, np.nan, values.take(cells))
