"""Reading users' tables, and writing tables that are safe to open in a spreadsheet."""

import csv
import math
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from revwrap.data.text import excerpt
from revwrap.data.writing import write_text
from revwrap.errors import InputError

_FORMULA_STARTS = ("=", "+", "-", "@")
_DELIMITERS = ("\t", ";", ",", "|", " ")
_MOST_TITLE_LINES = 100
_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#NAME?", "#NUM!", "#REF!", "#VALUE!")
_MISSING = ("", "na", "n/a", "nan", "null")


def parse_table(text: str, headings: Sequence[str]) -> pd.DataFrame | None:
    """The cells, as text, below the first line that holds `headings`; None if no line does.

    Headings are put in lower case, and rows are indexed by their line numbers.
    """
    lines = text.split("\n")
    for start, line in enumerate(lines[:_MOST_TITLE_LINES]):
        for delimiter in _DELIMITERS:
            header = _cells(line, delimiter)
            names = [name.lower() for name in header]
            if all(heading.lower() in names for heading in headings):
                if delimiter == ";":
                    lines = _with_thousands_marked(text).split("\n")
                below = enumerate((_cells(row, delimiter) for row in lines[start + 1 :]), start + 2)
                return _table(names, {n: r for n, r in below if any(r) and r != header}, headings)
    return None


def is_comment(line: str) -> bool:
    return line.startswith("#") and not line.startswith(_SPREADSHEET_ERRORS)


def _with_thousands_marked(text: str) -> str:
    """Among semicolons 1.000 may be a thousand, unless other cells show a decimal point.

    Such a cell is then no longer a number, and is refused if its column is used.
    """
    pointed = re.compile(r'(?m)(?:^|(?<=[; "]))-?\d+\.\d+(?=[ "]*(?:;|$))')
    if all(re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", cell) for cell in pointed.findall(text)):
        return pointed.sub(r"\g<0> (thousands or decimals?)", text)
    return text


def _cells(line: str, delimiter: str) -> list[str]:
    if is_comment(line):
        return []
    if delimiter == ";":  # the spreadsheets that write semicolons write decimal commas
        line = line.replace(",", ".")
    if delimiter == " ":
        line = " ".join(line.split())
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:  # too long to be a cell
        return [line]
    return [cell.strip() for cell in cells]


def _table(names: list[str], rows: dict[int, list[str]], headings: Sequence[str]) -> pd.DataFrame:
    for heading in headings:
        if names.count(heading.lower()) > 1:
            raise InputError(f"two columns are headed {excerpt(heading)}. Rename one.")
    if rows and all(len(row) == len(names) + 1 and row[-1] for row in rows.values()):
        names = ["", *names]  # R gives its row names no heading
    for line, row in rows.items():
        if (len(row) < len(names) and any(names[len(row) :])) or any(row[len(names) :]):
            raise InputError(f"line {line} has {len(row)} cells, and the header {len(names)}.")
    cells = [(row + [""] * len(names))[: len(names)] for row in rows.values()]
    table = pd.DataFrame(cells, index=list(rows), columns=names)
    return table.loc[:, ~table.columns.duplicated()]


def numbers(cells: pd.Series) -> pd.Series:
    """A column of `parse_table` as floats, with NaN for blanks and NA."""
    values = []
    for line, cell in cells.items():
        try:
            values.append(math.nan if cell.lower() in _MISSING else float(cell))
        except ValueError:
            raise InputError(
                f"line {line} has {excerpt(cell)} under {cells.name}. Write a number, such as 1.5."
            ) from None
    return pd.Series(values, index=cells.index, name=cells.name, dtype=float)


def write_table(table: pd.DataFrame, path: Path | str, *, index: bool = False) -> None:
    """Write CSV if the name ends in .csv, and TSV otherwise.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    safe = (table.reset_index() if index else table).rename(columns=_as_text)
    for name in safe.select_dtypes(exclude=["number", "bool"]).columns:
        safe[name] = safe[name].map(_as_text)
    separator = "," if Path(path).suffix.lower() == ".csv" else "\t"
    write_text(path, safe.to_csv(sep=separator, index=False, lineterminator="\n"))


def _as_text(cell: object) -> object:
    if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS):
        return "'" + cell
    return cell
