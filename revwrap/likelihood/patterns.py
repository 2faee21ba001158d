"""The distinct characters of a partition."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from revwrap.data.alignment import Alignment, Characters
from revwrap.data.alphabet import AMINO_ACIDS, NUCLEOTIDES

Cells = NDArray[np.unsignedinteger[Any]]


@dataclass(frozen=True, eq=False)
class Patterns:
    """`masks` has shape (taxa, patterns), as `Alignment.masks`. `of_site` is each one's pattern."""

    masks: Cells
    counts: NDArray[np.int64]
    of_site: NDArray[np.int64]
    states: int


def site_patterns(alignment: Alignment, characters: Characters | None = None) -> Patterns:
    """Of characters of one alphabet; by default, of every site."""
    if characters is None:
        characters = np.arange(alignment.sites)[:, None]
    alphabet = AMINO_ACIDS if alignment.protein[characters].any() else NUCLEOTIDES
    masks = alignment.character_masks(characters)
    return Patterns(*distinct_columns(masks), len(alphabet) ** characters.shape[1])


def distinct_columns(
    cells: NDArray[Any],
) -> tuple[NDArray[Any], NDArray[np.int64], NDArray[np.int64]]:
    """The distinct columns, how many there are of each, and which each column is."""
    columns = np.ascontiguousarray(cells.T).view(f"V{len(cells) * cells.itemsize}").ravel()
    _, first, of_site, counts = np.unique(
        columns, return_index=True, return_inverse=True, return_counts=True
    )
    return cells[:, first], counts, of_site
