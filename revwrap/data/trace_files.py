"""One file of MCMC output, as RevBayes, MrBayes or BEAST writes it."""

import csv
import json
import logging
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from revwrap.data.chain import PROBABILITIES, Chain
from revwrap.data.nexus import translation_table
from revwrap.data.text import naming, read_text
from revwrap.data.tree_traces import TreeScanner
from revwrap.errors import InputError

logger = logging.getLogger(__name__)

_HEADER = re.compile(r'"?(?:iteration|gen|sample|state)"?([\t,; ])', re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?(\.?\d|nan|inf)", re.IGNORECASE)
_TREE = re.compile(r"(\[&\w\]\s*)?\(")
_NEXUS_TREE = re.compile(r"tree\s+(?:\*\s*)?([^\s=\[]+)\s*(?:\[[^\]]*\]\s*)*=\s*", re.IGNORECASE)
_TRANSLATE = re.compile(r"^translate\s((?:'[^']*'|[^;'])*);", re.IGNORECASE | re.MULTILINE)

Lines = list[tuple[int, str]]  # with their 1-based numbers


class NotATraceError(InputError):
    """The file is not MCMC output at all, as opposed to damaged MCMC output."""


@dataclass(frozen=True, eq=False)
class Trace:
    """What one file holds of one run.

    `replicate` counts from 1 in a combined file. Such a file, like a bare list of trees, does not
    give the run's iterations: it is not `numbered`, and its rows are indexed from 0.
    """

    path: Path
    chain: Chain
    replicate: int | None = None
    numbered: bool = True


@dataclass(frozen=True)
class _Table:
    """Cells as text or, if they are all finite numbers, as those. The iteration comes first."""

    path: Path
    header: list[str]
    rows: list[list[str]] | NDArray[np.float64]
    line_numbers: list[int]
    translation: dict[str, str] | None = None
    numbered: bool = True

    def where(self, row: int) -> str:
        return f"{self.path}, line {self.line_numbers[row]}"


def read_traces(path: Path) -> list[Trace]:
    """One trace for each run in the file."""
    table = _read_table(path)
    if not len(table.rows):
        raise InputError(f"{path} holds no samples. Did the run get past its burn-in?")
    chain = _samples(table)
    if "Replicate_ID" not in chain.values:
        return [Trace(path, _without_repeats(chain, path), numbered=table.numbered)]
    replicates = chain.values.pop("Replicate_ID").to_numpy()
    traces = []
    for number, replicate in enumerate(np.unique(replicates), start=1):
        run = chain.take(np.flatnonzero(replicates == replicate))
        run.values.index = pd.RangeIndex(len(run), name="Iteration")
        traces.append(Trace(path, run, number, numbered=False))
    return traces


def _read_table(path: Path) -> _Table:
    raw = read_text(path).split("\n")
    ended = not raw[-1].strip()
    lines = [(n, line) for n, text in enumerate(raw, start=1) if (line := text.strip())]
    if lines and lines[0][1].upper().startswith("#NEXUS"):
        return _nexus_table(path, lines)
    lines = [(n, line) for n, line in lines if not line.startswith(("#", "[ID:", '"#'))]
    first = lines[0][1] if lines else ""
    if first.startswith("{") and "MCON" in first:
        return _json_table(path, lines[1:], ended)
    if _TREE.match(first):
        lines = _without_torn_line(path, lines, not ended and not lines[-1][1].endswith(";"))
        rows = [[str(i), line] for i, (_, line) in enumerate(lines)]
        return _Table(path, ["Iteration", "tree"], rows, [n for n, _ in lines], numbered=False)
    if header := _HEADER.match(first):
        return _delimited_table(path, lines, "\t" if "\t" in first else header[1], ended)
    if re.match(r"\d+\t", first):
        raise InputError(
            f"{path}, line {lines[0][0]}: the log has no header, so its columns are unknown. "
            "Copy the header line from another log of the same script."
        )
    raise NotATraceError(
        f"{path} is not an MCMC log or tree trace: it should begin with #NEXUS, a Newick tree, or "
        "a header whose first column is Iteration, Gen, Sample or state."
    )


def _without_torn_line(path: Path, lines: Lines, torn: bool) -> Lines:
    if torn:
        logger.warning("%s, line %d: the last line is cut short; dropped it.", path, lines[-1][0])
    return lines[:-1] if torn else lines


def _delimited_table(path: Path, lines: Lines, delimiter: str, ended: bool) -> _Table:
    separator = delimiter.strip(" ") or None

    def cells(line: str) -> list[str]:
        line = line.rstrip(delimiter)
        if '"' in line and len(line) < csv.field_size_limit():
            return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        return line.split(separator)

    header = [name.strip() for name in cells(lines[0][1])]
    lines = [(n, line) for n, line in lines[1:] if line.strip(delimiter)]
    if lines and ended:
        with suppress(ValueError):  # Most logs hold only numbers, and NumPy reads those far faster.
            numbers = np.loadtxt(
                [line for _, line in lines], delimiter=separator, comments=None, ndmin=2
            )
            if numbers.shape[1] == len(header) and np.isfinite(numbers).all():
                return _Table(path, header, numbers, [n for n, _ in lines])
    rows = [cells(line) for _, line in lines]
    if rows:
        torn = len(rows[-1]) < len(header) or (not ended and _last_cell_is_cut(rows))
        lines = _without_torn_line(path, lines, torn)
    table = _Table(path, header, rows[: len(lines)], [n for n, _ in lines])
    for number, row in enumerate(rows[: len(lines)]):
        if row[0].strip() == header[0]:
            raise InputError(
                f"{table.where(number)}: a second header, so the run was started again or two logs "
                "were joined. Split the file there, and keep the part that you want."
            )
        if len(row) != len(header):
            raise InputError(
                f"{table.where(number)}: {len(row)} columns, but the header has {len(header)}. "
                "Repair or delete the line."
            )
    return table


def _last_cell_is_cut(rows: list[list[str]]) -> bool:
    """With no newline after it, a number is trusted only if it is as long as those above it."""
    last = rows[-1][-1]
    if last.startswith(("(", "[")):
        return not last.endswith(";" if _TREE.match(last) else "]")
    final_zero = len(last) > 5 and "e" not in last.lower()  # RevBayes leaves it out
    return len(last) + final_zero < np.median([len(row[-1]) for row in rows[-20:]])


def _json_table(path: Path, lines: Lines, ended: bool) -> _Table:
    records = []
    for number, line in lines:
        try:
            records.append({"Iteration": None, **json.loads(line)})
        except (ValueError, TypeError, RecursionError):
            if ended or number != lines[-1][0]:
                raise InputError(f"{path}, line {number}: not a JSON object.") from None
            lines = _without_torn_line(path, lines, torn=True)
    header = list(dict.fromkeys(name for record in records for name in record))
    # RevBayes leaves out a log probability that is 0.
    omitted = dict.fromkeys(PROBABILITIES, 0)
    rows = [[str(record.get(name, omitted.get(name))) for name in header] for record in records]
    return _Table(path, header, rows, [n for n, _ in lines])


def _nexus_table(path: Path, lines: Lines) -> _Table:
    trees = [(n, line) for n, line in lines if _NEXUS_TREE.match(line)]
    if not trees:
        raise NotATraceError(f"{path} is a NEXUS file with no trees, not a tree trace.")
    preamble = "\n".join(line for n, line in lines if n < trees[0][0])
    with naming(path):
        translation = translation_table(",".join(_TRANSLATE.findall(preamble)))
    last = lines[-1][1]
    torn = not last.endswith(";") and not last.lower().startswith(("e", "["))
    if _without_torn_line(path, lines, torn)[-1][0] < trees[-1][0]:
        trees.pop()
    heads = [head for _, line in trees if (head := _NEXUS_TREE.match(line))]
    iterations = [re.fullmatch(r"(?i)(?:gen|rep|state)[._](\d+)", head[1]) for head in heads]
    rows = [
        [found[1] if found else str(i), head.string[head.end() :]]
        for i, (head, found) in enumerate(zip(heads, iterations, strict=True))
    ]
    numbers = [n for n, _ in trees]
    return _Table(path, ["Iteration", "tree"], rows, numbers, translation, all(iterations))


def _samples(table: _Table) -> Chain:
    if name := next((name for name, n in Counter(table.header).items() if n > 1), None):
        logger.warning("%s has two columns named %s; kept the last.", table.path, name)
    if isinstance(table.rows, np.ndarray):
        by_name = dict(zip(table.header[1:], table.rows.T[1:], strict=True))
        return Chain(pd.DataFrame(by_name, index=_iterations(table, table.rows[:, 0])))
    columns = list(zip(*table.rows, strict=True))
    iterations = _iterations(table, _numbers(table, table.header[0], columns[0]))
    values: dict[str, NDArray[np.float64]] = {}
    tree_columns, skipped = {}, []
    for name, cells in zip(table.header[1:], columns[1:], strict=True):
        ends = cells[0].strip(), cells[-1].strip()
        if any(_TREE.match(cell) and "," in cell for cell in ends) or table.translation is not None:
            tree_columns[name] = cells
        elif re.match(r"\[\s*[-+.\d]", cells[0]):
            vectors = [cell.strip("[] ").split(",") for cell in cells]
            if len(set(map(len, vectors))) > 1:
                skipped.append(name)
                continue
            for i, element in enumerate(zip(*vectors, strict=True), start=1):
                values[f"{name}[{i}]"] = _numbers(table, f"{name}[{i}]", element)
        elif any(map(_NUMBER.match, ends)):
            values[name] = _numbers(table, name, cells)
        elif {cell.lower() for cell in cells} <= {"true", "false"}:
            values[name] = np.array([cell.lower() == "true" for cell in cells], dtype=float)
        else:
            skipped.append(name)
    if skipped := skipped + list(tree_columns)[1:]:
        logger.warning(
            "%s: left out %s; only numbers, vectors of fixed length and the first tree are read.",
            table.path,
            ", ".join(skipped),
        )
    frame = pd.DataFrame(values, index=iterations)
    if not tree_columns:
        return Chain(frame)
    newicks = next(iter(tree_columns.values()))
    with naming(table.where(0)):
        scanner = TreeScanner(newicks[0], len(newicks), table.translation)
    for row, newick in enumerate(newicks):
        with naming(table.where(row)):
            scanner.add(newick)
    return Chain(frame, *scanner.finish())


def _iterations(table: _Table, numbers: NDArray[np.float64]) -> pd.Index:
    wrong = (np.abs(numbers) > 2**62) | (numbers != numbers.round())
    if wrong.any():
        raise InputError(f"{table.where(int(wrong.argmax()))}: the first cell is no iteration.")
    return pd.Index(numbers.astype(np.int64), name="Iteration")


def _numbers(table: _Table, name: str, cells: tuple[str, ...]) -> NDArray[np.float64]:
    try:
        numbers = np.array(cells, dtype=np.float64)
    except ValueError:
        numbers = pd.to_numeric(pd.Series(cells), errors="coerce").to_numpy(np.float64)
    if not np.isfinite(numbers).all():
        row = int(np.isfinite(numbers).argmin())
        raise InputError(
            f"{table.where(row)}, column {name}: {cells[row][:30]!r} is not a finite number. "
            "Check the run at that point; to go on without it, delete the line or the column."
        )
    return numbers


def _without_repeats(chain: Chain, path: Path) -> Chain:
    """Drop each row that a resumed run went back over."""
    iterations = chain.values.index.to_numpy()
    least_later = np.minimum.accumulate(iterations[::-1])[::-1][1:]
    kept = np.flatnonzero(np.append(iterations[:-1] < least_later, True))
    if len(kept) == len(chain):
        return chain
    logger.warning(
        "%s: the iterations go back, as after resuming. Kept the later rows and dropped %d.",
        path,
        len(chain) - len(kept),
    )
    return chain.take(kept)
