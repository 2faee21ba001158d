"""The cells of a study, and the order in which they run."""

import hashlib
import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from revwrap.errors import InputError

MAX_CELLS = 1_000_000
MAX_CELL_SITES = 100_000
_AXES = ("d", "n_i", "n_e")


@dataclass(frozen=True)
class Cell:
    """One alignment of `n_i` independent sites and `n_e` sites in pairs."""

    d: float
    n_i: int
    n_e: int
    replicate: int = 1

    @property
    def name(self) -> str:
        return f"d{str(self.d).removesuffix('.0')}_i{self.n_i}_e{self.n_e}_r{self.replicate}"


def plan_cells(grids: object, replicates: int) -> list[Cell]:
    """The cells of one grid or a list of grids, in the order to run them.

    Points come in a fixed shuffle, each with all its values of d, and later replicates last: so
    any first part of a study is a fair sample of the whole.
    """
    grids = grids if isinstance(grids, list) else [grids]
    axes = [_axes(grid) for grid in grids]
    if replicates * sum(math.prod(map(len, grid)) for grid in axes) > MAX_CELLS:
        raise InputError(f"the grid has more than the limit of {MAX_CELLS:,} cells.")
    points = {point for grid in axes for point in itertools.product(*grid) if any(point[1:])}
    if not points:
        raise InputError("the grid has no cell with any sites.")
    ordered = sorted(points, key=lambda p: (hashlib.sha256(str(p[1:]).encode()).digest(), p[0]))
    return [Cell(d, n_i, n_e, n) for n in range(1, replicates + 1) for d, n_i, n_e in ordered]


def _axes(grid: object) -> list[list[Any]]:
    if not isinstance(grid, Mapping) or set(grid) != set(_AXES):
        raise InputError("a [grid] needs d, n_i and n_e, and nothing else.")
    d, n_i, n_e = (_values(name, grid[name]) for name in _AXES)
    if not all(type(value) in (int, float) and 0 <= value <= 1e9 for value in d):
        raise InputError("d must be numbers from 0 to 1e9.")
    for name, sizes in (("n_i", n_i), ("n_e", n_e)):
        if not all(type(size) is int and 0 <= size <= MAX_CELL_SITES for size in sizes):
            raise InputError(f"{name} must be whole numbers from 0 to {MAX_CELL_SITES:,}.")
    if odd := [size for size in n_e if size % 2]:
        raise InputError(f"n_e counts sites, two to a pair, so cannot be {odd[0]}.")
    return [[abs(float(value)) for value in d], n_i, n_e]


def _values(name: str, given: object) -> list[Any]:
    if not isinstance(given, Mapping):
        return given if isinstance(given, list) else [given]
    match dict(given):
        case {"from": int(first), "to": int(last), "step": int(step), **rest} if (
            not rest and step > 0 and 0 <= first <= last <= MAX_CELL_SITES
        ):
            return list(range(first, last + 1, step))
    raise InputError(
        f"{name} must be a number, a list, or a range of whole numbers up to {MAX_CELL_SITES:,} "
        "such as { from = 0, to = 400, step = 16 }."
    )
