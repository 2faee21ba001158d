"""The split form of Magee, Hilton and DeWitt: a file of loops and a file of recoded pairs."""

import numpy as np

from revwrap.data.alignment import GAP, Alignment, Pairs
from revwrap.data.matrix import Matrix
from revwrap.data.nexus import is_nexus
from revwrap.data.taxa import match_taxa
from revwrap.data.text import excerpt
from revwrap.errors import InputError

DOUBLET_SYMBOLS = "0123456789ABCDEF"
_BASES = {symbol: (1 << i // 4, 1 << i % 4) for i, symbol in enumerate(DOUBLET_SYMBOLS)}
_BASES |= {"-": (GAP, GAP), "?": (GAP, GAP)}


def is_recoded(text: str) -> bool:
    """Whether this is a NEXUS matrix of the sixteen doublet states."""
    return is_nexus(text) and DOUBLET_SYMBOLS in "".join(text.upper().split())


def append_recoded_pairs(matrix: Matrix, loops: Alignment | None = None) -> tuple[Alignment, Pairs]:
    """Any loops, then each recoded pair as two adjacent columns, numbered on from the loops'."""
    if loops is None:
        nothing = np.empty((len(matrix.names), 0), dtype=np.uint8)
        loops = Alignment(tuple(matrix.names), nothing, np.arange(0), nothing)
    positions = match_taxa(matrix.names, loops.taxa, "the pair file")
    stems = np.empty((len(loops.taxa), 2 * matrix.sites), dtype=np.uint8)
    for name, position, row in zip(matrix.names, positions, matrix.rows, strict=True):
        for column, symbol in enumerate(row, 1):
            if symbol.upper() not in _BASES:
                raise InputError(
                    f"{excerpt(name)} has {symbol!r} in column {column}. Recoded pairs are "
                    "0-9 and A-F, with - or ? for missing."
                )
        stems[position] = [code for symbol in row.upper() for code in _BASES[symbol]]
    added = np.arange(stems.shape[1])
    last = loops.columns[-1] if loops.file_codes is None else loops.file_codes.shape[1]
    columns = np.concatenate([loops.columns, last + 1 + added])
    pairs = loops.sites + added.reshape(-1, 2)
    return Alignment(loops.taxa, np.hstack([loops.codes, stems]), columns), pairs
