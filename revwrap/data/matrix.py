"""A character matrix as its file spells it, and its translation into an alignment."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from revwrap.data.alignment import ANY_BASE, Alignment
from revwrap.data.residues import UNKNOWN, as_bytes, codes_of, protein_groups
from revwrap.data.taxa import check_taxa
from revwrap.data.text import excerpt
from revwrap.errors import InputError

logger = logging.getLogger(__name__)

MAX_SITES = 10_000_000
NUCLEOTIDE_TYPES = ("dna", "rna", "nucleotide")

# A NEXUS command's block ("" outside any), its name, both in lower case, and the rest of it.
Command = tuple[str, str, str]


@dataclass(frozen=True, eq=False)
class Matrix:
    """`match` is the symbol for "as in the first taxon": "" for none, None if the file is silent.

    `datatypes` lists each (first column, last column, type) that the file declares, and `notes`
    what else it says: its charsets, partitions and structure.
    """

    names: list[str]
    rows: list[str]
    match: str | None = None
    datatypes: list[tuple[int, int, str]] = field(default_factory=list)
    notes: list[Command] = field(default_factory=list)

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

    def other_data(self, positions: NDArray[np.int64]) -> str | None:
        """The declared type, if any, of those columns that are neither nucleotides nor protein."""
        for first, last, datatype in self.datatypes:
            among = ((first <= positions + 1) & (positions < last)).any()
            if among and datatype not in (*NUCLEOTIDE_TYPES, "protein"):
                return "morphology (standard)" if datatype == "standard" else datatype
        return None

    def alignment(self, groups: Sequence[NDArray[np.int64]] | None = None) -> Alignment:
        """The columns at these positions, by default all. Only they need to hold sequences.

        Where the file declares no type, each group is taken to be of one.
        """
        groups = [np.arange(self.sites)] if groups is None else groups
        positions = np.sort(np.concatenate(groups))
        self._refuse_other_data(positions)
        cells = self._cells()
        protein = np.zeros(self.sites, dtype=bool)
        for first, last, datatype in self.datatypes:
            protein[first - 1 : last] = datatype == "protein"
        if not self.datatypes:
            for group in protein_groups(cells, groups):
                protein[group] = True
        is_whole = len(positions) == self.sites
        codes = codes_of(cells if is_whole else cells.take(positions, axis=1), protein[positions])
        if codes.max() == UNKNOWN:
            taxon, site = np.unravel_index(codes.argmax(), codes.shape)
            raise self._bad_symbol(int(taxon), int(positions[site]), protein[positions[site]])
        file_codes = None if is_whole else np.minimum(codes_of(cells, protein), ANY_BASE)
        return Alignment(check_taxa(self.names), codes, positions + 1, file_codes)

    def _cells(self) -> NDArray[np.uint8]:
        cells = np.array([as_bytes(row) for row in self.rows])
        if match := self._match_symbol(cells):
            same = cells == ord(match)
            cells[0, same[0]] = 0  # the first taxon has none to match
            cells = np.where(same, cells[0], cells)
        return cells

    def _match_symbol(self, cells: NDArray[np.uint8]) -> str:
        """An undeclared dot is a gap to some programs and the first taxon's base to others."""
        if self.match is not None:
            return self.match
        if "." in self.rows[0] or not any("." in row for row in self.rows):
            return ""
        codes = codes_of(cells, False)
        repeats_first = ((codes[1:] == codes[0]) & np.isin(codes[0], (1, 2, 4, 8))).any()
        meaning = "a gap" if repeats_first else "the same as in the first sequence"
        logger.warning("Reading each '.' in the alignment as %s.", meaning)
        return "" if repeats_first else "."

    def _refuse_other_data(self, positions: NDArray[np.int64]) -> None:
        if (datatype := self.other_data(positions)) is None:
            return
        if len(self.datatypes) == 1:
            raise InputError(f"holds {datatype} data. Give an alignment of DNA, RNA or protein.")
        parts = ", ".join(f"{a}-{b} are {kind}" for a, b, kind in self.datatypes)
        raise InputError(f"holds {datatype} data: columns {parts}. {self.sequence_remedy()}")

    def sequence_remedy(self) -> str:
        kept = (*NUCLEOTIDE_TYPES, "protein")
        ranges = ",".join(f"{a}-{b}" for a, b, kind in self.datatypes if kind in kept)
        return (
            f"Keep the sequences alone with --sites {ranges} or a --charset, or analyse "
            "everything with a Rev script of your own and `revwrap run`."
        )

    def _bad_symbol(self, taxon: int, position: int, protein: bool) -> InputError:
        symbol = self.rows[taxon][position]
        remedy = "Use IUPAC codes, with - for a gap and ? for an unknown state."
        if not protein and symbol.isascii() and symbol.isalpha():
            how = "correct the DATATYPE" if self.datatypes else "mark them off with --partitions"
            remedy += f" If these columns are protein, {how}."
        return InputError(
            f"{excerpt(self.names[taxon])} has {symbol!r} in column {position + 1}, which is not "
            f"{'an amino-acid' if protein else 'a nucleotide'} code. {remedy}"
        )


def join_blocks(lines: list[tuple[str, str]], taxa: int) -> tuple[list[str], list[str]]:
    """Names and sequences from interleaved (name, part) lines, whose first `taxa` name each once.

    Later blocks may spell a name in another case, or with underscores for spaces.
    """

    def loosely(name: str) -> str:
        return name.replace(" ", "_").casefold()

    names = [name for name, _ in lines[:taxa]]
    check_taxa(names)
    parts: dict[str, list[str]] = {name: [] for name in names}
    spellings = {loosely(name): parts[name] for name in names}
    for name, part in lines:
        if name not in parts and loosely(name) not in spellings:
            raise InputError(f"{excerpt(name)} is not among the {taxa} taxa of the first block.")
        (parts[name] if name in parts else spellings[loosely(name)]).append(part)
    return names, ["".join(row) for row in parts.values()]


def squeeze(text: str) -> str:
    return "".join(text.split())
