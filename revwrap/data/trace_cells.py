"""The cells of a log as columns of numbers."""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from revwrap.data.arrays import Floats
from revwrap.data.chain import TEXT, Omission
from revwrap.data.text import excerpt
from revwrap.data.trace_layouts import TREE
from revwrap.errors import InputError

_NUMBER = re.compile(r"\s*[-+]?(\.?\d|(nan?|inf(inity)?|null|none)?\s*$)", re.IGNORECASE)
_VECTOR = re.compile(r"\s*[\[{][\s\[{]*([-+.\d\]}]|nan|inf)", re.IGNORECASE)
_BRACKETS = str.maketrans("", "", "[]{}")
_WORDS = {"true": 1.0, "false": 0.0} | dict.fromkeys(["", "na", "n/a", "null", "none"], np.nan)
_MOST_CATEGORIES = 50


def distinct_names(header: Sequence[str]) -> list[str]:
    """A second `kappa` becomes `kappa (2)`."""
    seen: Counter[str] = Counter()
    names = []
    for name in header:
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


@dataclass(frozen=True)
class Columns:
    """Gathers a log's columns. `where(row)` says where a faulty cell is."""

    where: Callable[[int], str]
    values: dict[str, Floats] = field(default_factory=dict)
    omissions: list[Omission] = field(default_factory=list)

    def add(self, name: str, cells: Sequence[str]) -> None:
        ends = cells[0], cells[-1]
        if TREE.match(cells[-1].strip()) and "," in cells[-1]:
            raise InputError(
                f"{self.where(0)}, column {name}: {excerpt(cells[0])} is not a tree, as the cells "
                "below it are. Repair or delete the line."
            )
        if any(map(_VECTOR.match, ends)):
            self.add_vectors(name, [re.findall(r"[^\s,]+", c.translate(_BRACKETS)) for c in cells])
        elif any(_NUMBER.match(cell) or cell.strip().lower() in _WORDS for cell in ends):
            self.values[name] = self.numbers(name, cells)
        elif len(set(cells)) <= _MOST_CATEGORIES:
            self.values[name + TEXT] = np.array([zlib.crc32(c.encode()) % 1e6 for c in cells])
        else:
            remedy = "Delete the columns that are not understood, if they do not matter."
            self.omissions.append(Omission(name, "a column that is not numbers or trees", remedy))

    def add_vectors(self, name: str, vectors: Sequence[Sequence[str]]) -> None:
        """An element means nothing if the length varies, so the length and sum stand in."""
        if len(set(map(len, vectors))) == 1:
            for i, element in enumerate(zip(*vectors, strict=True), start=1):
                self.values[f"{name}[{i}]"] = self.numbers(f"{name}[{i}]", element)
            return
        self.values[f"{name} (length)"] = np.array([*map(len, vectors)], dtype=float)
        self.values[f"{name} (sum)"] = np.array(
            [sum(self._number(name, c, row) for c in cells) for row, cells in enumerate(vectors)],
            dtype=float,
        )
        self.omissions.append(Omission(name, "of varying length, so judged by length and sum"))

    def numbers(self, name: str, cells: Sequence[str]) -> Floats:
        try:
            return np.array(cells, dtype=np.float64)
        except ValueError:
            return np.array([self._number(name, cell, row) for row, cell in enumerate(cells)])

    def _number(self, name: str, cell: str, row: int) -> float:
        try:
            return _WORDS[word] if (word := cell.strip().lower()) in _WORDS else float(cell)
        except ValueError:
            fault = "is not a number. Repair it, or delete the line or the column"
            if re.fullmatch(r"\s*-?\d+,\d+(e[-+]?\d+)?\s*", cell, re.IGNORECASE):
                fault = "has a decimal comma. Save the log with decimal points"
            raise InputError(
                f"{self.where(row)}, column {name}: {excerpt(cell)} {fault}."
            ) from None
