"""A partitioning scheme as a file words it, and its parts among an alignment's columns."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from revwrap.data.columns import choose_columns, format_columns
from revwrap.data.dataset import Part
from revwrap.data.text import excerpt, naming
from revwrap.errors import InputError


@dataclass(frozen=True)
class Definition:
    """`model` may give one for each alphabet, as in GTR+G/WAG+G.

    `protein` is None unless the file states the alphabet apart from any model.
    """

    name: str
    columns: str
    model: str | None = None
    protein: bool | None = None


@dataclass(frozen=True)
class Scheme:
    """`remarks` say where the file asks for more than revwrap takes from it."""

    name: str
    definitions: tuple[Definition, ...]
    links: frozenset[str] = frozenset()
    remarks: tuple[str, ...] = ()

    def last_column(self, charsets: Mapping[str, str]) -> int:
        """The highest that is named by its number."""
        texts = " ".join([*(d.columns for d in self.definitions), *charsets.values()])
        return max(map(int, re.findall(r"(?<![\w\\/.'])\d{1,18}(?![\w.'])", texts)), default=0)

    def parts(
        self, chosen: NDArray[np.int64], total: int, charsets: Mapping[str, str]
    ) -> list[Part]:
        """Those with any of the `chosen` positions, each of which must be in exactly one."""
        name, count = Counter(d.name for d in self.definitions).most_common(1)[0]
        if count > 1:
            raise InputError(f"{count} partitions are named {excerpt(name)}. Rename one.")
        parts: list[Part] = []
        owners = np.full(total, -1)
        wanted = np.zeros(total, dtype=bool)
        wanted[chosen] = True
        for definition in self.definitions:
            with naming(f"partition {excerpt(definition.name)}"):
                positions = choose_columns(definition.columns, total, charsets)
            positions = positions[wanted[positions]]
            if (owner := owners[positions].max(initial=-1)) >= 0:
                raise InputError(
                    f"partitions {excerpt(parts[owner].name)} and {excerpt(definition.name)} "
                    f"overlap in columns {_shown(positions[owners[positions] == owner])}. Put each "
                    "column in one partition."
                )
            if len(positions):
                owners[positions] = len(parts)
                parts.append(Part(definition.name, positions, definition.model))
        if len(left := chosen[owners[chosen] < 0]):
            kept = format_columns(np.flatnonzero(owners >= 0) + 1).replace(" ", ",")
            choice = f"--sites '{kept}'" if 0 < len(kept) < 100 else "--sites"
            raise InputError(
                f"columns {_shown(left)} are in no partition. Add them to one, or leave them out "
                f"with {choice}."
            )
        return parts


def _shown(positions: NDArray[np.int64]) -> str:
    items = format_columns(positions + 1).split()
    return ", ".join(items[:6]) + " and more" * (len(items) > 6)
