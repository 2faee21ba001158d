"""The distinct columns of an alignment, and the distinct pairs of columns."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from revwrap.data.alignment import Alignment, Pairs


@dataclass(frozen=True, eq=False)
class Patterns:
    """`allowed` has shape (taxa, patterns, states); `of_site` gives each site's pattern."""

    allowed: NDArray[np.bool_]
    counts: NDArray[np.int64]
    of_site: NDArray[np.int64]


def site_patterns(alignment: Alignment, pairs: Pairs) -> list[Patterns]:
    """The patterns of the unpaired sites and, if there are any pairs, those of the pairs."""
    masks = alignment.masks
    distinct, counts, of_site = distinct_columns(masks[:, alignment.unpaired(pairs)])
    found = [Patterns(_allowed_bases(distinct), counts, of_site)]
    if len(pairs):
        both = (masks[:, pairs[:, 0]] << 4 | masks[:, pairs[:, 1]]).astype(np.uint8)
        distinct, counts, of_pair = distinct_columns(both)
        allowed = _allowed_bases(distinct >> 4)[..., None] & _allowed_bases(distinct)[..., None, :]
        found.append(Patterns(allowed.reshape(*distinct.shape, 16), counts, of_pair))
    return found


def _allowed_bases(masks: NDArray[np.integer]) -> NDArray[np.bool_]:
    return masks[..., None] & np.array([1, 2, 4, 8], dtype=np.uint8) != 0


def distinct_columns(
    cells: NDArray[np.uint8],
) -> tuple[NDArray[np.uint8], NDArray[np.int64], NDArray[np.int64]]:
    """The distinct columns, how many there are of each, and which each column is."""
    columns = np.ascontiguousarray(cells.T).view(f"V{len(cells)}").ravel()
    _, first, of_site, counts = np.unique(
        columns, return_index=True, return_inverse=True, return_counts=True
    )
    return cells[:, first], counts, of_site
