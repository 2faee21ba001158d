"""The samples in one file of MCMC output, as RevBayes, MrBayes or BEAST writes it."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from revwrap.data.arrays import Floats
from revwrap.data.chain import Chain, Omission
from revwrap.data.trace_cells import Columns, distinct_names
from revwrap.data.trace_layouts import TREE, Layout
from revwrap.data.tree_traces import TreeScanner
from revwrap.errors import InputError

logger = logging.getLogger(__name__)

_REPLICATE = "Replicate_ID"
_MOST_REPLICATES = 256


@dataclass(frozen=True, eq=False)
class Trace:
    """What one file holds of one run, with at most one tree, from the column `variable`.

    `replicate` counts from 1 in a combined file. Such a file, like a bare list of trees, does not
    give the run's iterations: it is not `numbered`, and its rows are indexed by their positions.
    Every `stride`-th sample was read.
    """

    path: Path
    chain: Chain
    variable: str = ""
    replicate: int | None = None
    numbered: bool = True
    stride: int = 1


def read_traces(layout: Layout, stride: int = 1) -> list[Trace]:
    """One trace for each run and each tree column in the file."""
    reader = _Reader(layout, stride)
    columns = reader.columns()
    iterations = columns.values.pop(reader.header[0])
    replicates = columns.values.pop(_REPLICATE, None)
    values = pd.DataFrame(columns.values, index=_iterations(reader, iterations))
    if stride > 1:
        reason = f"too large to hold, so thinned evenly to 1 sample in {stride}"
        columns.omissions.append(Omission(layout.path.name, reason))
    for scanner in reader.scanners.values():
        reason = "annotations of the trees that are not read"
        columns.omissions.extend(Omission(name, reason) for name in scanner.unread)
    plain = Chain(values, files=(layout.path,), omissions=tuple(columns.omissions))
    chains = {}
    for column, scanner in reader.scanners.items():
        trees, rooted = scanner.finish()
        chains[reader.header[column]] = replace(plain, trees=trees, rooted_trees=rooted)
    traces = [
        Trace(layout.path, chain, variable, numbered=layout.numbered, stride=stride)
        for variable, chain in (chains or {"": plain}).items()
    ]
    if replicates is None:
        return [_without_repeats(trace) for trace in traces]
    return [run for trace in traces for run in _by_replicate(trace, replicates)]


class _Reader:
    """One pass over a file. Trees are scanned as they come, and other cells kept as text."""

    def __init__(self, layout: Layout, stride: int) -> None:
        self.layout, self.stride, self.header = layout, stride, distinct_names(layout.header)
        self.line_numbers: list[int] = []
        self.scanners: dict[int, TreeScanner] = {}

    def where(self, row: int) -> str:
        return f"{self.layout.path}, line {self.line_numbers[row]}"

    def columns(self) -> Columns:
        layout, columns = self.layout, Columns(self.where)
        first = layout.cells(layout.first[1])[: len(self.header)]
        trees = [i for i, cell in enumerate(first) if TREE.match(cell.strip()) and "," in cell]
        trees = trees if layout.translation is None and layout.numbered else [1]
        if not trees and layout.separator:
            lines = list(self._kept_lines())
            with suppress(ValueError):  # Most logs hold only numbers, which NumPy reads far faster.
                return replace(columns, values=self._all_numbers(lines))
            rows = [layout.cells(line) for line in lines]
        else:
            rows = [self._without_trees(line, trees) for line in self._kept_lines()]
        if not layout.numbered:
            for position, row in enumerate(rows):
                row[0] = str(position * self.stride)

        width = self._regular_width(rows)
        columns.values[self.header[0]] = columns.numbers(self.header[0], [row[0] for row in rows])
        for i, cells in enumerate(zip(*(row[:width] for row in rows), strict=True)):
            if i and i not in trees:
                columns.add(self.header[i], cells)
        if vectors := list(dict.fromkeys(name.partition("[")[0] for name in self.header[width:])):
            columns.add_vectors(vectors[0], [row[width:] for row in rows])
        if len(vectors) > 1:
            remedy = "Log each vector whose length varies in a file of its own."
            reason = "columns that shift as a vector changes its length"
            columns.omissions.extend(Omission(name, reason, remedy) for name in vectors)
        return columns

    def _kept_lines(self) -> Iterator[str]:
        """Every `stride`-th of each run."""
        seen: Counter[str] = Counter()
        by_run = self.stride > 1 and self.header[1:2] == [_REPLICATE]
        for number, line in self.layout.samples():
            run = "".join(re.split(r"[\s,;]+", line, maxsplit=2)[1:2]) if by_run else ""
            seen[run] += 1
            if len(seen) > _MOST_REPLICATES:
                raise InputError(f"{self.layout.path} has over {_MOST_REPLICATES} runs. Split it.")
            if (seen[run] - 1) % self.stride == 0:
                self.line_numbers.append(number)
                yield line

    def _all_numbers(self, lines: list[str]) -> dict[str, Floats]:
        separator = self.layout.separator
        rows = (line.rstrip().rstrip(separator) for line in lines)
        delimiter = None if separator == " " else separator
        numbers = np.loadtxt(rows, delimiter=delimiter, comments=None, ndmin=2)
        return dict(zip(self.header, numbers.T, strict=True))

    def _without_trees(self, line: str, trees: list[int]) -> list[str]:
        try:
            cells = self.layout.cells(line)
            if trees:
                self._require_whole(cells)
            for column in trees:
                if column not in self.scanners:
                    most = self.layout.rows // self.stride + _MOST_REPLICATES * (self.stride > 1)
                    scanner = TreeScanner(cells[column], most, self.layout.translation)
                    self.scanners[column] = scanner
                self.scanners[column].add(cells[column])
                cells[column] = ""
        except InputError as error:
            raise InputError(f"{self.where(-1)}: {error}") from None
        return cells

    def _regular_width(self, rows: list[list[str]]) -> int:
        """How many columns every row has. RevBayes writes no new header as a vector grows."""
        odd = [row for row, cells in enumerate(rows) if len(cells) != len(self.header)]
        start = next((i for i, name in enumerate(self.header) if name.endswith("[1]")), 0)
        ragged = start and len(odd) > max(1, len(rows) // 50) and min(map(len, rows)) >= start
        for row, cells in enumerate(rows):
            try:
                self._require_whole(cells, any_length=bool(ragged))
            except InputError as error:
                raise InputError(f"{self.where(row)}: {error}") from None
        return start if ragged else len(self.header)

    def _require_whole(self, cells: list[str], any_length: bool = False) -> None:
        if cells and cells[0].strip() == self.header[0] != "":
            raise InputError(
                "a second header, so the run was started again or two logs were joined. Split the "
                "file there, and keep the part that you want."
            )
        if len(cells) != len(self.header) and not any_length:
            raise InputError(
                f"{len(cells)} columns, but the header has {len(self.header)}. Repair or delete "
                "the line."
            )


def _iterations(reader: _Reader, numbers: Floats) -> pd.Index:
    wrong = ~(np.abs(numbers) <= 2**62) | (numbers != numbers.round())
    if wrong.any():
        raise InputError(f"{reader.where(int(wrong.argmax()))}: the first cell is no iteration.")
    return pd.Index(numbers.astype(np.int64), name="Iteration")


def _by_replicate(trace: Trace, replicates: Floats) -> Iterator[Trace]:
    for number, replicate in enumerate(np.unique(replicates), start=1):
        if len(run := trace.chain.take(np.flatnonzero(replicates == replicate))):
            run.values.index = pd.Index(np.arange(len(run)) * trace.stride, name="Iteration")
            yield replace(trace, chain=run, replicate=number, numbered=False)


def _without_repeats(trace: Trace) -> Trace:
    """Drop each row that a resumed run went back over."""
    chain = trace.chain
    iterations = chain.values.index.to_numpy()
    least_later = np.minimum.accumulate(iterations[::-1])[::-1][1:]
    kept = np.flatnonzero(np.append(iterations[:-1] < least_later, True))
    if len(kept) == len(chain):
        return trace
    reason = f"resumed, so kept the later rows and dropped {len(chain) - len(kept)}"
    omissions = (*chain.omissions, Omission(trace.path.name, reason))
    return replace(trace, chain=replace(chain.take(kept), omissions=omissions))
