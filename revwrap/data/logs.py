"""Whole runs on disk: reading each sample once, telling analyses apart, and writing runs."""

import logging
import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import combinations, permutations
from pathlib import Path

import numpy as np
import pandas as pd

from revwrap.data.chain import LIKELIHOOD_COLUMNS, PROBABILITIES, Chain, Omission
from revwrap.data.copies import shared_share
from revwrap.data.trace_files import Trace, read_traces
from revwrap.data.trace_folders import Found
from revwrap.data.trace_layouts import TREE, Layout
from revwrap.data.trace_runs import REPEATS, Source, group_runs, merge_run
from revwrap.data.tree_traces import format_trees
from revwrap.data.writing import write_text
from revwrap.errors import InputError

logger = logging.getLogger(__name__)

MOST_VALUES = 400_000_000  # numbers and nodes held at once
_FEWEST_THINNED = 1000
_COPIED = 0.75  # the share of a file's samples that others must hold for it to be left out

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
Runs = dict[Source, Chain]  # by the file that leads each


def read_chains(paths: Paths) -> list[Chain]:
    """The runs in some log and tree files, or in folders of them, burn-in included.

    Columns keep the files' names, and taxa are sorted by name. A log without trees brings along
    a tree file of the same name.
    """
    chains = only_analysis(read_analyses(paths))
    for omission in dict.fromkeys(omission for chain in chains for omission in chain.omissions):
        logger.warning("%s: %s.", omission.name, omission.reason)
    return chains


def read_analyses(paths: Paths, most_values: int = MOST_VALUES) -> list[list[Chain]]:
    """The runs, grouped by what they log. Large files are thinned to hold about `most_values`."""
    given = [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths))
    if not given:
        raise InputError("No logs were given. Name the log and tree files, or their folder.")
    found = Found()
    for path in given:
        found.add_folder(path) if path.is_dir() else found.add_file(path)
    if not any(map(_has_trees, found.layouts.values())) and not any(map(Path.is_dir, given)):
        found.add_trees_beside_logs()
    traces = _read(found, most_values)
    if not traces:
        raise found.errors[0]
    runs = {run[0]: merge_run(run) for run in group_runs(traces)}
    runs = _without_copies(runs, found)
    analyses: dict[frozenset[str], Runs] = {}
    for source, chain in runs.items():
        analyses.setdefault(_contents(chain), {})[source] = chain
    for (one, first), (other, second) in combinations(runs.items(), 2):
        if one.family == other.family and _contents(first) != _contents(second):
            faults = [o for o in found.omissions.values() if o.remedy]
            raise found.errors[-1] if faults and found.errors else _mismatch(first, second)
    return _with_omissions(list(analyses.values()), found)


def only_analysis(analyses: Sequence[list[Chain]]) -> list[Chain]:
    if len(analyses) > 1:
        raise _mismatch(analyses[0][0], analyses[1][0])
    return analyses[0]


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


def _has_trees(layout: Layout) -> bool:
    return any(map(TREE.match, layout.cells(layout.first[1])))


def _read(found: Found, most_values: int) -> list[Trace]:
    """Files that take more than an equal share of the room share what the others leave."""
    sizes = {layout.path: layout.size for layout in found.layouts.values()}
    small = {path for path, size in sizes.items() if size <= most_values / len(sizes) / 2}
    room = most_values - sum(sizes[path] for path in small)
    stride = math.ceil(sum(size for path, size in sizes.items() if path not in small) / room)
    traces = []
    for layout in found.layouts.values():
        own = 1 if layout.path in small else max(1, min(stride, layout.rows // _FEWEST_THINNED))
        try:
            traces += read_traces(layout, own)
        except InputError as error:
            if layout.path in found.named:
                raise
            found.set_aside(layout.path, error)
    return traces


def _without_copies(runs: Runs, found: Found) -> Runs:
    """Drop what was combined or thinned from other runs. Numbered runs that are alike stay."""
    shares = {
        (one, other): share
        for one, other in permutations(runs, 2)
        if (one.number is None or "combined" in one.stem.lower())
        and (share := shared_share(runs[one], runs[other]))
    }

    def originals(copy: Source) -> list[Source]:
        return [other for one, other in shares if one is copy and other in kept]

    def is_combined(copy: Source) -> bool:
        return any(not shared_share(runs[a], runs[b]) for a, b in combinations(originals(copy), 2))

    kept = dict(runs)
    for copy in sorted(runs, key=lambda copy: (not is_combined(copy), len(runs[copy].trace))):
        if sum(shares[copy, other] for other in originals(copy)) >= _COPIED:
            for path in kept.pop(copy).files:
                found.omissions[path] = Omission(path.name, REPEATS)
    return kept


def _with_omissions(analyses: list[Runs], found: Found) -> list[list[Chain]]:
    """Each file that was passed over goes to the analysis that is named most like it."""
    omissions = [list(_doubts(runs)) for runs in analyses]
    for path, omission in found.omissions.items():
        likeness = [
            max(SequenceMatcher(None, path.name, leader.trace.path.name).ratio() for leader in runs)
            for runs in analyses
        ]
        omissions[int(np.argmax(likeness))].append(omission)
    return [
        [replace(chain, omissions=(*chain.omissions, *more)) for chain in runs.values()]
        for runs, more in zip(analyses, omissions, strict=True)
    ]


def _doubts(runs: Runs) -> Iterable[Omission]:
    """Signs that what looks like a run of its own is not."""
    for one, other in permutations(runs, 2):
        start, earlier = runs[one].trace.index[0], runs[other].trace.index
        numbers = {one.number, other.number}
        if start >= earlier[-1] > earlier[0] and (len(numbers) == 1 or None in numbers):
            reason = f"begins after {other.trace.path.name} ends, so may be the same run"
            yield Omission(one.trace.path.name, reason, "Join the parts of each run in one file.")
        thinned = any("thinned" in omission.reason for omission in runs[one].omissions)
        if thinned and not runs[one].values.shape[1] and "combined" in one.stem.lower():
            reason = "may repeat the other runs, which thinning hides"
            yield Omission(one.trace.path.name, reason, "Name only the files of single runs.")


def _contents(chain: Chain) -> frozenset[str]:
    trees = {"trees", *(f"taxon {name}" for name in chain.trees.taxa)} if chain.trees else set()
    rooted = {"rooted trees"} if chain.rooted_trees else set()
    others = {f"{item} in {name}" for name, c in chain.others.items() for item in _contents(c)}
    likelihoods = chain.trace.filter(LIKELIHOOD_COLUMNS).fillna(0)
    data = {"a likelihood"} if likelihoods.to_numpy().any() else set()
    return frozenset({f"column {name}" for name in chain.values} | trees | rooted | others | data)


def _mismatch(first: Chain, second: Chain) -> InputError:
    differences = _contents(first) ^ _contents(second)
    shown = ["trees"] if "trees" in differences else sorted(differences)[:4]
    return InputError(
        f"These are not runs of one analysis: {first.source} and {second.source}. Only one has "
        f"{', '.join(shown)}. Name the files of one analysis, with the same kinds for each run."
    )
