"""Whole runs on disk: finding their files, pairing logs with trees, and writing them."""

import logging
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from functools import reduce
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from revwrap.data.chain import PROBABILITIES, Chain
from revwrap.data.trace_files import NotATraceError, Trace, read_traces
from revwrap.data.tree_traces import format_trees
from revwrap.data.writing import write_text
from revwrap.errors import InputError

logger = logging.getLogger(__name__)

_SUFFIXES = {".log", ".trees", ".p", ".t", ".json", ".var", ".treelist"}
_RUN_NUMBER = re.compile(r"run[_-]?(\d+)(?!.*run[_-]?\d)")
_LOG_PRECISION = 2e-5  # RevBayes writes some numbers with six digits

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def read_chains(paths: Paths) -> list[Chain]:
    """The runs in some log and tree files, or in folders of them, burn-in included.

    Columns keep the files' names, and taxa are sorted by name. A log without trees brings along
    a tree file of the same name.
    """
    given = [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths))
    if not given:
        raise InputError("No logs were given. Name the log and tree files, or their folder.")
    files: dict[Path, list[Trace]] = {}
    for path in given:
        for file in _files_in(path) if path.is_dir() else [path]:
            with suppress(*[NotATraceError] if path.is_dir() else []):
                if file.resolve() not in files:
                    files[file.resolve()] = read_traces(file)
        if path.is_dir() and not any(file.resolve() in files for file in _files_in(path)):
            raise InputError(
                f"{path} holds no MCMC output ending in {', '.join(sorted(_SUFFIXES))}. "
                "Name the files, or the folder that they are directly in."
            )
    traces = [trace for file in files.values() for trace in file]
    if all(trace.chain.trees is None for trace in traces):
        traces += _trees_beside([file[0].path for file in files.values()])
    chains = [_merged(run) for run in _runs(_without_copies(traces))]
    _require_one_analysis(chains)
    return chains


def write_chain(chain: Chain, log_path: Path, trees_path: Path | None = None) -> None:
    """Write RevBayes's mnModel layout and, if there are trees and a path, its mnFile layout."""
    _write_rows(log_path, list(chain.values.columns), _format_rows(chain.values))
    if chain.trees is not None and trees_path is not None:
        shown = [name for name in PROBABILITIES if name in chain.values]
        rows = zip(_format_rows(chain.values[shown]), format_trees(chain.trees), strict=True)
        _write_rows(trees_path, [*shown, "psi"], map("\t".join, rows))


def _format_rows(values: pd.DataFrame) -> list[str]:
    layout = "%d" + "\t%.12g" * values.shape[1]
    return [layout % tuple(row) for row in np.column_stack([values.index, values]).tolist()]


def _write_rows(path: Path, columns: list[str], rows: Iterable[str]) -> None:
    write_text(path, "\n".join(["\t".join(["Iteration", *columns]), *rows, ""]))


def _plain(path: Path) -> Path:
    return path.with_suffix("") if path.suffix == ".gz" else path


def _files_in(folder: Path) -> list[Path]:
    files = [
        file
        for file in folder.iterdir()
        if _plain(file).suffix.lower() in _SUFFIXES and file.is_file() and file.name[0] != "."
    ]
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(9), file.name))


def _trees_beside(logs: list[Path]) -> list[Trace]:
    """The tree files named like these logs, if each log has one."""

    def trees_of(log: Path) -> Path | None:
        plain = _plain(log).with_suffix(".t" if _plain(log).suffix == ".p" else ".trees")
        names = (plain, plain.with_name(plain.name + ".gz"))
        return next((path for path in names if path.is_file() and path not in logs), None)

    beside = list(filter(None, map(trees_of, logs)))
    if len(beside) < len(logs):
        if beside:
            logger.warning("%s is not read, as another log has no tree file beside it.", beside[0])
        return []
    logger.info("Also reading %s.", ", ".join(map(str, beside)))
    return [trace for path in dict.fromkeys(beside) for trace in read_traces(path)]


def _contents(trace: Trace) -> tuple[frozenset[str], bool]:
    return frozenset(trace.chain.values.columns), trace.chain.trees is not None


def _without_copies(traces: list[Trace]) -> list[Trace]:
    """Drop a combined file's runs if other files hold them too."""

    def by_position(trace: Trace) -> pd.DataFrame:
        values, trees = trace.chain.values.reset_index(drop=True), trace.chain.trees
        return values.assign(first_parent=trees.parents[:, 0]) if trees else values

    kept = [trace for trace in traces if trace.replicate is None]
    for trace in traces:
        if trace.replicate is not None and not any(
            other.path != trace.path
            and _contents(other) == _contents(trace)
            and _agree(by_position(trace), by_position(other))
            for other in kept
        ):
            kept.append(trace)
    return [trace for trace in traces if trace in kept]


def _agree(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    """Whether the tables share rows, and have the same values where they overlap."""
    first, second = first.align(second, join="inner")
    return len(first) > 0 and np.allclose(first, second, rtol=_LOG_PRECISION, atol=1e-6)


def _runs(traces: list[Trace]) -> list[list[Trace]]:
    """Group the files of each run: they hold different things, and agree on what they share."""

    def name(trace: Trace) -> tuple[str, int | None]:
        stem = _plain(trace.path).with_suffix("")
        number = _RUN_NUMBER.search(stem.name)
        return str(stem), trace.replicate or (int(number[1]) if number else None)

    def differ(first: Trace, second: Trace) -> bool:
        return _contents(first) != _contents(second)

    def fit(first: Trace, second: Trace) -> bool:
        return differ(first, second) and _agree(*_indexed_alike([first, second]))

    def likeness(pair: tuple[Trace, Trace]) -> float:
        return SequenceMatcher(None, name(pair[0])[0], name(pair[1])[0]).ratio()

    runs = {trace: [trace] for trace in traces}
    pairs = [(a, b) for a, b in combinations(traces, 2) if name(a)[1] == name(b)[1]]
    for first, second in sorted(pairs, key=likeness, reverse=True):
        if all(fit(a, b) for a in runs[first] for b in runs[second]):
            joined = runs[first] + runs[second]
            runs.update(dict.fromkeys(joined, joined))
        elif name(first) == name(second) and differ(first, second) and not fit(first, second):
            raise InputError(
                f"{first.path} and {second.path} disagree on the iterations or on their values, so "
                "one run did not write both. Give only the files of one analysis."
            )
    return list({id(run): run for run in runs.values()}.values())


def _indexed_alike(traces: Sequence[Trace]) -> list[pd.DataFrame]:
    """The values of each trace, on iterations worked out from its length where it gives none."""
    guide = max(traces, key=lambda trace: (trace.numbered, len(trace.chain))).chain.values.index
    tables = []
    for trace in traces:
        values = trace.chain.values
        if not trace.numbered:
            step = max(1, round((len(guide) - 1) / max(1, len(values) - 1)))
            iterations = guide[::step][: len(values)]
            values = values.iloc[: len(iterations)].set_axis(iterations)
        tables.append(values)
    return tables


def _merged(run: list[Trace]) -> Chain:
    tables = _indexed_alike(run)
    files = tuple(trace.path for trace in run)
    widest = sorted(tables, key=lambda table: -table.shape[1])
    values = reduce(_with_new_columns, widest)
    with_trees = {i: trace.chain.trees for i, trace in enumerate(run) if trace.chain.trees}
    if not with_trees:
        return Chain(values, files=files)
    logged = max(with_trees, key=lambda i: (with_trees[i].lengths.sum() > 0, len(tables[i])))
    rows = np.flatnonzero(tables[logged].index.isin(values.index))
    if len(rows) < len(tables[logged]) - 1:
        logger.warning(
            "%s: using the %d trees that are in the log too.", run[logged].path, len(rows)
        )
    return replace(
        run[logged].chain.take(rows),
        values=values.loc[tables[logged].index[rows]],
        all_values=values if len(values) > len(rows) + 1 else None,
        files=files,
    )


def _with_new_columns(values: pd.DataFrame, more: pd.DataFrame) -> pd.DataFrame:
    new = [name for name in more if name not in values]
    return values.join(more[new], how="inner") if new else values


def _require_one_analysis(chains: list[Chain]) -> None:
    def contents(chain: Chain) -> set[str]:
        trees = {"trees", *(f"taxon {name}" for name in chain.trees.taxa)} if chain.trees else set()
        rooted = {"rooted trees"} if chain.rooted_trees else set()
        return {f"column {name}" for name in chain.values} | trees | rooted

    for chain in chains[1:]:
        if differences := contents(chain) ^ contents(chains[0]):
            shown = ["trees"] if "trees" in differences else sorted(differences)[:4]
            raise InputError(
                f"These are not runs of one analysis: {chains[0].source} and {chain.source}. Only "
                f"one has {', '.join(shown)}. Name the same kinds of file for each run."
            )
