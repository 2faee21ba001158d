"""Reading and writing alignment files."""

import re
from pathlib import Path

import numpy as np

from revwrap.data.alignment import SYMBOLS, Alignment
from revwrap.data.columns import choose_columns
from revwrap.data.matrix import Matrix
from revwrap.data.nexus import is_nexus, parse_nexus, quote
from revwrap.data.sequence_formats import (
    is_stockholm,
    parse_clustal,
    parse_fasta,
    parse_phylip,
    parse_stockholm,
)
from revwrap.data.text import excerpt, naming, read_text
from revwrap.data.writing import write_text
from revwrap.errors import InputError

_FORMATS = (
    (r"(?i)clustal|muscle|probcons|msaprobs|kalign", parse_clustal),
    (r"\d{1,18}[ \t]+\d{1,18}\s", parse_phylip),
    (r"(?:[;#].*+\s++)*+>", parse_fasta),
)


def read_alignment(
    path: Path | str, sites: str | None = None, charset: str | None = None
) -> Alignment:
    """Read FASTA, NEXUS, PHYLIP, Stockholm or Clustal, whichever the content is.

    `sites` ("1-516,600-700") or `charset` chooses columns.
    """
    if sites is not None and charset is not None:
        raise InputError("--sites and --charset both choose columns. Give only one of them.")
    text = read_text(path)
    with naming(path):
        matrix = parse_matrix(text)
        choice = sites if charset is None else quote(charset)
        positions = (
            None if choice is None else choose_columns(choice, matrix.sites, matrix.charsets)
        )
        return matrix.alignment(positions)


def parse_matrix(text: str) -> Matrix:
    if is_nexus(text):
        return parse_nexus(text)
    if is_stockholm(text):
        return parse_stockholm(text)
    text = text.lstrip()
    for opening, parse in _FORMATS:
        if re.match(opening, text):
            return parse(text)
    first_line = text.partition("\n")[0]
    raise InputError(
        f"starts with {excerpt(first_line)}, unlike any FASTA, NEXUS, PHYLIP, Stockholm or "
        "Clustal alignment. Save it in one of those formats."
    )


def sequences(alignment: Alignment) -> list[str]:
    """Each taxon's row as IUPAC codes."""
    symbols = np.frombuffer(SYMBOLS.encode(), dtype=np.uint8)
    return [symbols[row].tobytes().decode() for row in alignment.codes]


def write_fasta(alignment: Alignment, path: Path | str) -> None:
    rows = zip(alignment.taxa, sequences(alignment), strict=True)
    write_text(path, "".join(f">{name}\n{row}\n" for name, row in rows))


def write_nexus(alignment: Alignment, path: Path | str) -> None:
    write_text(path, format_nexus(alignment.taxa, sequences(alignment)))


def format_nexus(taxa: tuple[str, ...], rows: list[str], datatype: str = "DNA") -> str:
    names = [quote(name) for name in taxa]
    width = max(map(len, names))
    lines = [
        "#NEXUS",
        "BEGIN DATA;",
        f"  DIMENSIONS NTAX={len(names)} NCHAR={len(rows[0])};",
        f"  FORMAT DATATYPE={datatype} MISSING=? GAP=-;",
        "  MATRIX",
        *(f"    {name:{width}}  {row}" for name, row in zip(names, rows, strict=True)),
        "  ;",
        "END;",
    ]
    return "\n".join(lines) + "\n"
