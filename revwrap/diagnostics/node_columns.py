"""Quantities that belong to a node, matched across trees and runs by taxon or clade."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from revwrap.data.arrays import Floats
from revwrap.data.chain import Chain
from revwrap.data.tree_traces import INDEX
from revwrap.diagnostics.events import split_name
from revwrap.diagnostics.forest import Forest, at_nodes

_ELEMENT = re.compile(r"(.+)\[(\d+)\]|(start|end)_(\d+)")
_STATES = ("start", "end")
_LENGTHS = re.compile(r"bl|br_?lens?|branch_?lengths?", re.IGNORECASE)
_OF_BRANCHES = re.compile(r"(.*_)?(bl|br|brlens?|branch\w*)(_.*)?", re.IGNORECASE)
_MOST_SAMPLES = 1000  # of each run


@dataclass(frozen=True, eq=False)
class NodeColumns:
    """`tips` is the size of the runs' tree, which may be logged apart; 0 if there is none."""

    chains: Sequence[Chain]
    forest: Forest | None
    tips: int

    @cached_property
    def vectors(self) -> dict[str, list[str]]:
        """The log's vectors that have an element for each node, with their columns."""
        vectors: dict[str, list[str]] = {}
        for column in self.chains[0].values.columns:
            if found := _ELEMENT.fullmatch(column):
                elements = vectors.setdefault(found[1] or found[3], [])
                elements += [column] * (int(found[2] or found[4]) == len(elements) + 1)
        return {name: columns for name, columns in vectors.items() if self._of_nodes(name, columns)}

    @property
    def unmatched(self) -> list[str]:
        """The vectors whose numbers no logged tree explains."""
        return [name for name, columns in self.vectors.items() if not self._numbers_fit(columns)]

    @property
    def rates(self) -> dict[str, NDArray]:
        """Continuous quantities other than lengths, of shape (trees, nodes)."""
        values = self._on_nodes(slice(None))
        return {n: v for n, v in values if n not in _STATES and not _LENGTHS.fullmatch(n)}

    def tables(self) -> list[pd.DataFrame]:
        """For each run, evenly spaced samples of each quantity at each tip and certain clade.

        An unmatched vector gives summaries that no numbering affects.
        """
        sizes = [len(chain) for chain in self.chains]
        stride = math.ceil(min(sizes) / _MOST_SAMPLES)
        rows = np.flatnonzero(np.concatenate([np.arange(size) % stride == 0 for size in sizes]))
        names, columns = [], []
        for name in [name for name in self.unmatched if name not in _STATES]:
            values = self._pooled(self.vectors[name])[rows]
            for summary in (np.mean, np.median, np.max):
                names.append(f"{name} ({summary.__name__})")
                columns.append(summary(values, axis=1))
        quantities = [(name, values, 0.0) for name, values in self._on_nodes(rows)]
        if self.forest and self.forest.kind == "dated":
            quantities.append(("age", self.forest.ages[rows], self.forest.precision))
        for name, values, precision in quantities:
            places, nodes = self._certain
            for place, column in zip(places, at_nodes(values, nodes[rows]).T, strict=True):
                if np.ptp(column) > precision:
                    names.append(f"{name}[{place}]")
                    columns.append(column)
        if not names:
            return []
        runs = np.split(np.transpose(columns), np.searchsorted(rows, np.cumsum(sizes[:-1])))
        tables = [pd.DataFrame(run, columns=names) for run in runs]
        return [table.loc[:, ~table.columns.duplicated()] for table in tables]

    def _of_nodes(self, name: str, columns: list[str]) -> bool:
        if name in _STATES:  # With no tree logged it was fixed, and so are its numbers.
            return self.tips > 0
        if _OF_BRANCHES.fullmatch(name):
            return len(columns) >= max(2, 2 * self.tips - 3)
        return self._numbers_fit(columns) and self._follows_clades(columns)

    def _numbers_fit(self, columns: list[str]) -> bool:
        """The root, whose number is the last, has no branch."""
        if not self.forest or any(INDEX not in trees.annotations for trees in self.forest.samples):
            return False
        nodes = len(self.forest.samples[0].parents[0]) - self.forest.rooted
        numbers = self.forest.samples[0].annotations[INDEX][0]
        return np.nanmax(numbers) - 1 <= len(columns) <= nodes and len(columns) >= nodes - 1

    def _follows_clades(self, columns: list[str]) -> bool:
        """Whether knowing its clade says more about a value than knowing its column does."""
        rows = np.unique(np.linspace(0, len(self._numbers) - 1, _MOST_SAMPLES).astype(int))
        nodes = self._certain[1][rows]
        cells = pd.DataFrame(
            {
                "value": at_nodes(self._numbered(columns, rows), nodes).ravel(),
                "column": at_nodes(self._numbers[rows], nodes).ravel(),
                "clade": np.tile(np.arange(nodes.shape[1]), len(rows)),
            }
        ).dropna()
        ranks = cells["value"].rank()
        by_clade, by_column = (
            ((ranks - ranks.groupby(cells[key]).transform("mean")) ** 2).sum()
            for key in ("clade", "column")
        )
        return bool(by_clade < 0.99 * by_column)

    def _on_nodes(self, rows: slice | NDArray[np.int64]) -> Iterator[tuple[str, NDArray]]:
        samples = self.forest.samples if self.forest else []
        for name in samples[0].annotations if samples else ():
            if name != INDEX and all(name in trees.annotations for trees in samples):
                yield name, np.concatenate([trees.annotations[name] for trees in samples])[rows]
        for name, columns in self.vectors.items():
            if self._numbers_fit(columns):
                yield name, self._numbered(columns, rows)

    def _numbered(self, columns: list[str], rows: slice | NDArray[np.int64]) -> Floats:
        numbers = self._numbers[rows]
        known = (numbers >= 1) & (numbers <= len(columns))
        return at_nodes(self._pooled(columns)[rows], np.where(known, numbers - 1, -1).astype("i4"))

    def _pooled(self, columns: list[str]) -> Floats:
        return np.concatenate([chain.values[columns].to_numpy() for chain in self.chains])

    @cached_property
    def _numbers(self) -> NDArray[np.float32]:
        assert self.forest is not None
        return np.concatenate([trees.annotations[INDEX] for trees in self.forest.samples])

    @cached_property
    def _certain(self) -> tuple[list[str], NDArray[np.int32]]:
        """The names of the tips, of the clades that every tree has and of any root, and where
        each is in each tree."""
        assert self.forest is not None
        splits, rooted = self.forest.splits, self.forest.rooted
        chosen = np.flatnonzero(splits.pooled == 1)
        clades = [split_name(splits, split) for split in chosen.tolist()]
        kept = slice(1, None) if rooted else slice(-1)
        return [*splits.taxa, *clades, "root"][kept], self.forest.locate(chosen)[:, kept]
