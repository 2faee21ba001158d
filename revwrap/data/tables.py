"""Writing tables that are safe to open in a spreadsheet."""

from pathlib import Path

import pandas as pd

from revwrap.data.text import write_text

_FORMULA_STARTS = ("=", "+", "-", "@")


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
