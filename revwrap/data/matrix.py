"""A character matrix as its file spells it, and its translation into an alignment."""

import logging
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from revwrap.data.alignment import ANY_BASE, GAP, Alignment
from revwrap.data.alphabet import NUCLEOTIDES
from revwrap.data.columns import describe_charsets
from revwrap.data.taxa import check_taxa
from revwrap.data.text import excerpt
from revwrap.errors import InputError

logger = logging.getLogger(__name__)

MAX_SITES = 10_000_000
UNKNOWN = 255
_MEANINGS = dict(NUCLEOTIDES.allowed)
_MEANINGS |= {"U": 8, "?": ANY_BASE, "X": ANY_BASE, ".": GAP, "~": GAP}
_AMINO_ACIDS_ONLY = "EFIJLOPQZ*"


@dataclass(frozen=True, eq=False)
class Matrix:
    """`match` is the symbol for "as in the first taxon": "" for none, None if the file is silent.

    `other_data` lists the (first column, last column, type) declared not to be nucleotides.
    """

    names: list[str]
    rows: list[str]
    match: str | None = None
    charsets: dict[str, str] = field(default_factory=dict)
    other_data: list[tuple[int, int, str]] = field(default_factory=list)

    def __post_init__(self) -> None:
        check_taxa(self.names)
        usual = Counter(map(len, self.rows)).most_common(1)[0][0]
        for name, row in zip(self.names, self.rows, strict=True):
            if len(row) != usual:
                other = self.names[[len(row) for row in self.rows].index(usual)]
                raise InputError(
                    f"the sequences differ in length: {excerpt(name)} has {len(row)} sites and "
                    f"{excerpt(other)} has {usual}. Align them first, or restore a damaged file."
                )
        if not usual:
            raise InputError("the sequences are empty.")
        if usual > MAX_SITES:
            raise InputError(f"{usual:,} sites are more than the limit of {MAX_SITES:,}.")

    @property
    def sites(self) -> int:
        return len(self.rows[0])

    def alignment(self, positions: NDArray[np.int64] | None = None) -> Alignment:
        """Only the columns at `positions` (by default, all) need to hold nucleotides."""
        columns = (np.arange(self.sites) if positions is None else positions) + 1
        self._check_declared_types(columns)
        whole = self._codes()
        codes = whole if positions is None else np.ascontiguousarray(whole[:, positions])
        if codes.max() == UNKNOWN:
            taxon, site = np.unravel_index(codes.argmax(), codes.shape)
            raise self._not_nucleotides(int(taxon), int(columns[site]))
        file_codes = None if positions is None else np.minimum(whole, ANY_BASE)
        return Alignment(tuple(self.names), codes, columns, file_codes)

    def _codes(self) -> NDArray[np.uint8]:
        codes = np.array([encode(row) for row in self.rows])
        match = self._match_symbol(codes)
        for taxon, row in enumerate(self.rows):
            if match and match in row:
                same = _ascii(row) == ord(match)
                codes[taxon, same] = codes[0, same] if taxon else UNKNOWN
        return codes

    def _match_symbol(self, codes: NDArray[np.uint8]) -> str:
        """An undeclared dot is a gap to some programs and the first taxon's base to others."""
        if self.match is not None:
            return self.match
        if "." in self.rows[0] or not any("." in row for row in self.rows):
            return ""
        repeats_first = ((codes[1:] == codes[0]) & np.isin(codes[0], (1, 2, 4, 8))).any()
        meaning = "a gap" if repeats_first else "the same base as in the first sequence"
        logger.warning("Reading each '.' in the alignment as %s.", meaning)
        return "" if repeats_first else "."

    def _check_declared_types(self, columns: NDArray[np.int64]) -> None:
        for first, last, datatype in self.other_data:
            if last - first + 1 >= self.sites:
                raise InputError(f"holds {datatype} data. Give an alignment of DNA or RNA.")
            if ((first <= columns) & (columns <= last)).any():
                parts = ", ".join(f"{a}-{b} are {kind}" for a, b, kind in self.other_data)
                raise InputError(
                    f"holds mixed data: columns {parts}. Choose nucleotide columns with --sites "
                    f"or --charset. {describe_charsets(self.charsets)}"
                )

    def _not_nucleotides(self, taxon: int, column: int) -> InputError:
        row = self.rows[taxon].upper()
        protein = sum(map(row.count, _AMINO_ACIDS_ONLY)) > 0.1 * (len(row) - row.count("-"))
        remedy = (
            "This looks like protein. Give an alignment of DNA or RNA."
            if protein
            else "Use IUPAC codes, with - for a gap and ? or N for an unknown base."
        )
        return InputError(
            f"{excerpt(self.names[taxon])} has {self.rows[taxon][column - 1]!r} in column "
            f"{column}, which is not a nucleotide code. {remedy}"
        )


_CODES = np.array([_MEANINGS.get(chr(i).upper(), UNKNOWN) for i in range(128)], dtype=np.uint8)


def encode(sequence: str) -> NDArray[np.uint8]:
    """Each symbol's code as in Alignment, or UNKNOWN."""
    return _CODES[_ascii(sequence)]


def _ascii(sequence: str) -> NDArray[np.uint8]:
    """One byte a symbol; DEL stands for any that is not ASCII."""
    if sequence.isascii():
        return np.frombuffer(sequence.encode(), dtype=np.uint8)
    return np.array([min(ord(symbol), 127) for symbol in sequence], dtype=np.uint8)


def join_blocks(lines: list[tuple[str, str]], taxa: int) -> tuple[list[str], list[str]]:
    """Names and sequences from interleaved (name, part) lines, whose first `taxa` name each once.

    Later blocks may spell a name in another case, or with underscores for spaces.
    """

    def loosely(name: str) -> str:
        return name.replace(" ", "_").casefold()

    names = check_taxa([name for name, _ in lines[:taxa]])
    parts: dict[str, list[str]] = {name: [] for name in names}
    spellings = {loosely(name): parts[name] for name in names}
    for name, part in lines:
        if name not in parts and loosely(name) not in spellings:
            raise InputError(f"{excerpt(name)} is not among the {taxa} taxa of the first block.")
        (parts[name] if name in parts else spellings[loosely(name)]).append(part)
    return list(names), ["".join(row) for row in parts.values()]


def squeeze(text: str) -> str:
    return "".join(text.split())
