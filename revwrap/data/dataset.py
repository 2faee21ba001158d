"""An alignment with all that its files say of it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from revwrap.data.alignment import NO_PAIRS, Alignment, Pairs

WHOLE = "all"


@dataclass(frozen=True, eq=False)
class Part:
    """`sites` are 0-based positions. `model` is as a file spelled it, if one gave it."""

    name: str
    sites: NDArray[np.int64]
    model: str | None = None


@dataclass(frozen=True, eq=False)
class Dataset:
    """Each site is in one of the `parts`, and each part is of one alphabet.

    `name` is for messages, and `links` are the roles of the parameters that parts share.
    `own_pairs` places the files' own structure only when called, so that a fault in it stops only
    the verbs that use it.
    """

    name: str
    alignment: Alignment
    parts: tuple[Part, ...]
    links: frozenset[str] = frozenset()
    own_pairs: Callable[[], Pairs] = lambda: NO_PAIRS


def parts_by_alphabet(alignment: Alignment) -> tuple[Part, ...]:
    """The fewest parts that an alignment can have."""
    protein = alignment.protein
    if len(alignment.alphabets) == 1:
        return (Part(WHOLE, np.arange(alignment.sites)),)
    return Part("DNA", np.flatnonzero(~protein)), Part("protein", np.flatnonzero(protein))


def has_data(alignment: Alignment, sites: Iterable[NDArray[np.int64]]) -> NDArray[np.bool_]:
    """Whether each taxon (a row) has more than gaps and unknowns in each set of sites."""
    states = np.where(alignment.protein, 20, 4)
    known = np.bitwise_count(alignment.masks) < states
    return np.column_stack([known[:, group].any(axis=1) for group in sites])
