"""What the letters of a sequence mean, and whether they are nucleotides or amino acids."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from revwrap.data.alignment import AMINO_GAP, SYMBOLS
from revwrap.data.alphabet import AMINO_ACIDS, NUCLEOTIDES, Alphabet
from revwrap.errors import InputError

UNKNOWN = 255

# A quarter of a protein is A, C, G, T or N, so these are far from what chance gives.
_MOSTLY_BASES = 0.75
_SHORTEST_DNA = 12
_LONG_STRETCH = 60


def _table(alphabet: Alphabet, first: int, synonyms: dict[str, str]) -> NDArray[np.uint8]:
    meanings = {symbol: first + i for i, symbol in enumerate(alphabet.symbols)}
    meanings |= {s: meanings[meaning] for meaning, others in synonyms.items() for s in others}
    return np.array([meanings.get(chr(i).upper(), UNKNOWN) for i in range(128)], dtype=np.uint8)


def _among(symbols: str) -> NDArray[np.bool_]:
    return np.array([chr(i).upper() in symbols for i in range(128)])


_NUCLEOTIDE_CODES = _table(NUCLEOTIDES, 0, {"T": "U", "N": "?X", "-": ".~"})
# No matrix has selenocysteine, pyrrolysine or a stop, so they count as unknown.
_AMINO_CODES = _table(AMINO_ACIDS, AMINO_GAP, {"X": "?UO*", "-": ".~"})
_IS_BASE, _IS_KNOWN, _IS_AMINO_ONLY = (
    _among("ACGTU"),
    ~_among("-.~?NX"),
    _among("EFIJLOPQZ"),
)


def as_bytes(sequence: str) -> NDArray[np.uint8]:
    """One byte a symbol; DEL stands for any that is not ASCII."""
    if sequence.isascii():
        return np.frombuffer(sequence.encode(), dtype=np.uint8)
    return np.array([min(ord(symbol), 127) for symbol in sequence], dtype=np.uint8)


def codes_of(cells: NDArray[np.uint8], protein: NDArray[np.bool_] | bool) -> NDArray[np.uint8]:
    """Each byte's code as in Alignment, or UNKNOWN. `protein` holds for all columns, or each."""
    codes = _NUCLEOTIDE_CODES[cells]
    return np.where(protein, _AMINO_CODES[cells], codes) if np.any(protein) else codes


def count_strays(sequence: str, protein: bool) -> int:
    return int((codes_of(as_bytes(sequence), protein) == UNKNOWN).sum())


def symbol_of(members: str, protein: bool) -> str | None:
    """The narrowest code that allows all these states, or None if one is not a state."""
    codes = codes_of(as_bytes(members), protein)
    if (codes == UNKNOWN).any():
        return None
    allowed = (AMINO_ACIDS if protein else NUCLEOTIDES).allowed
    wanted = int(np.bitwise_or.reduce([0, *(allowed[SYMBOLS[code]] for code in codes)]))
    wide_enough = (symbol for symbol, bits in allowed.items() if bits & wanted == wanted)
    return min(wide_enough, key=lambda symbol: allowed[symbol].bit_count())


def protein_groups(
    cells: NDArray[np.uint8], groups: Sequence[NDArray[np.int64]]
) -> list[NDArray[np.int64]]:
    """The groups of columns that hold protein, in a file that does not say."""
    amino_only = np.asarray(_IS_AMINO_ONLY[cells].any(axis=0))
    if not amino_only.any():
        return []
    bases, known = _IS_BASE[cells].sum(axis=0), _IS_KNOWN[cells].sum(axis=0)
    unlike_dna = [bases[group].sum() < _MOSTLY_BASES * known[group].sum() for group in groups]
    judged = list(zip(groups, unlike_dna, strict=True))
    if not any(unlike and amino_only[group].any() for group, unlike in judged):
        return []
    like_dna = sum(np.count_nonzero(known[group]) for group, unlike in judged if not unlike)
    protein = [group for group, unlike in judged if unlike or like_dna < _SHORTEST_DNA]
    for group in protein:
        filled = group[known[group] > 0]
        _refuse_dna_within(filled, ~amino_only[filled] & (2 * bases[filled] >= known[filled]))
    return protein


def _refuse_dna_within(positions: NDArray[np.int64], like_dna: NDArray[np.bool_]) -> None:
    for start, end in np.flatnonzero(np.diff(like_dna, prepend=False, append=False)).reshape(-1, 2):
        if end - start >= _LONG_STRETCH:
            raise InputError(
                f"columns {positions[start] + 1}-{positions[end - 1] + 1} look like nucleotides, "
                "and others like protein. Part them with --partitions, or save the file as NEXUS "
                "with its DATATYPE."
            )
