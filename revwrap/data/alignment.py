"""An alignment of nucleotides."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

# A cell's code is the set of bases that it allows (A = 1, C = 2, G = 4, T = 8), or 0 for a gap.
SYMBOLS = "-ACMGRSVTWYHKDBN"
GAP = 0
ANY_BASE = 15
MISSING = 4  # in `Alignment.bases`: any cell that is not a plain base

_BASE_OF_CODE = np.full(16, MISSING, dtype=np.uint8)
_BASE_OF_CODE[[1, 2, 4, 8]] = range(4)

# Paired sites: shape (pairs, 2), 0-based positions in the alignment's arrays, 5' partner first.
Pairs = NDArray[np.int64]
NO_PAIRS: Pairs = np.empty((0, 2), dtype=np.int64)


@dataclass(frozen=True, eq=False)
class Alignment:
    """`codes` has shape (taxa, sites). `columns` holds each site's 1-based number in its file.

    If only some columns were chosen, `file_codes` holds them all, to place a structure on.
    """

    taxa: tuple[str, ...]
    codes: NDArray[np.uint8]
    columns: NDArray[np.int64]
    file_codes: NDArray[np.uint8] | None = None

    @classmethod
    def from_bases(cls, taxa: tuple[str, ...], bases: NDArray[np.uint8]) -> Self:
        """Build from an array like `bases`."""
        codes = np.array([1, 2, 4, 8, GAP], dtype=np.uint8)[bases]
        return cls(taxa, codes, np.arange(1, bases.shape[1] + 1))

    @property
    def sites(self) -> int:
        return self.codes.shape[1]

    @property
    def masks(self) -> NDArray[np.uint8]:
        """The codes with a gap read as any base, as a likelihood reads it."""
        return np.where(self.codes == GAP, np.uint8(ANY_BASE), self.codes)

    @property
    def bases(self) -> NDArray[np.uint8]:
        """A, C, G and T as 0 to 3, and MISSING for gaps and ambiguity codes."""
        return _BASE_OF_CODE[self.codes]

    def unpaired(self, pairs: Pairs) -> NDArray[np.int64]:
        """The positions of the sites that are in no pair."""
        return np.setdiff1d(np.arange(self.sites), pairs)
