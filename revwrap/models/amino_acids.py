"""Empirical rate matrices for amino acids, which amino_acids.toml lists."""

import itertools
import math
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from typing import Any


@dataclass(frozen=True)
class Table:
    """In the order of `AMINO_ACIDS.states`; exchangeabilities along the upper triangle by rows.

    Both vectors sum to 1. `citation` is for running text, and `reference` for a list.
    """

    exchangeabilities: tuple[float, ...]
    frequencies: tuple[float, ...]
    citation: str = ""
    reference: str = ""
    aliases: tuple[str, ...] = ()


def _table(entry: dict[str, Any]) -> Table:
    lower = entry["rates"].split()
    upper = [lower[j * (j - 1) // 2 + i] for i, j in itertools.combinations(range(20), 2)]
    return Table(
        _shares(upper),
        _shares(entry["frequencies"].split()),
        entry["citation"],
        entry["reference"],
        tuple(entry.get("aliases", ())),
    )


def _shares(figures: Sequence[str]) -> tuple[float, ...]:
    total = math.fsum(map(float, figures))
    return tuple(float(figure) / total for figure in figures)


_ENTRIES = tomllib.loads((resources.files(__package__) / "amino_acids.toml").read_text("utf-8"))
TABLES = {name: _table(entry) for name, entry in _ENTRIES.items()}
TABLES["Poisson"] = Table((1 / 190,) * 190, (0.05,) * 20)
