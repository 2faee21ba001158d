"""An alignment of nucleotides, amino acids or both."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from revwrap.data.alphabet import AMINO_ACIDS, NUCLEOTIDES, Alphabet

# A cell's code is its position here, so a nucleotide's is the set of bases that it allows.
SYMBOLS = NUCLEOTIDES.symbols + AMINO_ACIDS.symbols
GAP = 0
ANY_BASE = 15
AMINO_GAP = len(NUCLEOTIDES.symbols)
MISSING = 4  # in `Alignment.bases`: any cell that is not a plain base
NO_STATE = 255  # in `Alignment.states`: a gap or an ambiguity code

_MASKS = np.array(
    [bits or a.anything for a in (NUCLEOTIDES, AMINO_ACIDS) for bits in a.allowed.values()],
    dtype=np.uint32,
)
_STATES = np.where(np.bitwise_count(_MASKS) == 1, np.log2(_MASKS), NO_STATE).astype(np.uint8)
_BASES = np.where(np.arange(len(SYMBOLS)) < AMINO_GAP, np.minimum(_STATES, MISSING), MISSING)

# Characters: shape (characters, columns in each), 0-based positions in the alignment's arrays.
Characters = NDArray[np.int64]
# Characters of two columns, 5' partner first.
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

    @classmethod
    def from_states(
        cls, taxa: tuple[str, ...], states: NDArray[np.uint8], protein: NDArray[np.bool_] | bool
    ) -> Self:
        """Build from an array like `states`. `protein` holds for all sites, or for each."""
        nucleotides = cls.from_bases(taxa, np.minimum(states, MISSING))
        residues = np.where(states == NO_STATE, AMINO_GAP, states + (AMINO_GAP + 1))
        return replace(nucleotides, codes=np.where(protein, residues, nucleotides.codes))

    @property
    def sites(self) -> int:
        return self.codes.shape[1]

    @property
    def protein(self) -> NDArray[np.bool_]:
        """Whether each site holds amino acids."""
        return self.codes[0] >= AMINO_GAP

    @property
    def alphabets(self) -> list[Alphabet]:
        return [AMINO_ACIDS if protein else NUCLEOTIDES for protein in np.unique(self.protein)]

    @property
    def masks(self) -> NDArray[np.unsignedinteger[Any]]:
        """The states that each cell allows, as bits. To a likelihood, a gap allows any."""
        return (_MASKS if self.protein.any() else _MASKS.astype(np.uint8))[self.codes]

    @property
    def states(self) -> NDArray[np.uint8]:
        """Each cell's position among its alphabet's states, or NO_STATE."""
        return _STATES[self.codes]

    @property
    def bases(self) -> NDArray[np.uint8]:
        """A, C, G and T as 0 to 3, and MISSING for gaps, ambiguity codes and amino acids."""
        return _BASES[self.codes]

    def character_masks(self, characters: Characters) -> NDArray[np.unsignedinteger[Any]]:
        """As `masks`, shaped (taxa, characters). A half-missing pair keeps its known base."""
        first, *second = (self.take(sites).masks for sites in characters.T)
        if not second:
            return first
        spread = np.array([sum((m >> b & 1) << 4 * b for b in range(4)) for m in range(16)])
        return spread.astype(np.uint16)[first] * second[0]

    def take(self, sites: NDArray[np.int64]) -> Self:
        return replace(self, codes=self.codes.take(sites, axis=1), columns=self.columns[sites])

    def unpaired(self, pairs: Pairs) -> NDArray[np.int64]:
        """The positions of the sites that are in no pair."""
        return np.setdiff1d(np.arange(self.sites), pairs)
