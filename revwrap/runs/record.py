"""What a run folder holds of an analysis and its samples, and how it is read back."""

import dataclasses
import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from revwrap import __version__
from revwrap.data.alignment import NO_PAIRS, Alignment
from revwrap.data.alignment_files import read_alignment, write_nexus
from revwrap.data.chain import Chain
from revwrap.data.columns import choose_columns, format_columns
from revwrap.data.dataset import WHOLE, Part
from revwrap.data.logs import read_chains, write_chain
from revwrap.data.newick import format_newick, read_tree
from revwrap.data.partition_files import format_partitions
from revwrap.data.structure_files import read_structure, write_pairs
from revwrap.data.tree_traces import reorder_tips
from revwrap.errors import InputError
from revwrap.models.analysis import Analysis, Priors
from revwrap.models.model import Model
from revwrap.models.partition import Subset
from revwrap.runs.folder import OutputFolder
from revwrap.runs.folder_record import read_record

ALIGNMENT, STRUCTURE, TREE = "alignment.nex", "structure.tsv", "fixed_tree.tre"
PARTITIONS = "partitions.nex"


def analysis_settings(analysis: Analysis) -> dict[str, Any]:
    """The analysis as JSON values, with its data as checksums that no file format affects."""
    alignment, tree = analysis.alignment, analysis.tree
    runs_of_columns = np.split(
        alignment.columns, np.flatnonzero(np.diff(alignment.columns) != 1) + 1
    )
    return {
        "alignment_sha256": _alignment_digest(alignment),
        "columns": ",".join(f"{run[0]}-{run[-1]}" for run in runs_of_columns),
        "model": analysis.name,
        "partitions": _subset_records(analysis.subsets),
        "links": (sorted(analysis.links) or None) if len(analysis.subsets) > 1 else None,
        "priors": dataclasses.asdict(analysis.priors),
        "structure_sha256": _digest(analysis.pairs.tobytes()) if len(analysis.pairs) else None,
        "tree_sha256": _digest(format_newick(tree, strict=True).encode()) if tree else None,
        "revwrap_version": __version__,
    }


def _subset_records(subsets: tuple[Subset, ...]) -> list[dict[str, Any]] | None:
    """None where the model's name says it all. Sites count those of the alignment as saved."""
    first, *others = subsets
    if not others and Model.parse(first.model.name) == first.model:
        return None
    return [
        {"name": s.name, "sites": format_columns(s.sites + 1), "model": dataclasses.asdict(s.model)}
        for s in subsets
    ]


def save_analysis(folder: OutputFolder, analysis: Analysis) -> None:
    """The files go together, so the others count the columns of the alignment as saved."""
    alignment = analysis.alignment
    write_nexus(alignment, folder.reserve(ALIGNMENT))
    if len(analysis.pairs):
        as_saved = dataclasses.replace(alignment, columns=np.arange(1, alignment.sites + 1))
        write_pairs(analysis.pairs, as_saved, folder.reserve(STRUCTURE))
    if len(analysis.subsets) > 1:
        parts = (Part(subset.name, subset.sites, subset.model.name) for subset in analysis.subsets)
        folder.write(PARTITIONS, format_partitions(parts))
    if analysis.tree:
        folder.write(TREE, format_newick(analysis.tree) + "\n")


def save_chains(folder: OutputFolder, chains: list[Chain]) -> None:
    for run, chain in enumerate(chains, 1):
        trees = folder.reserve(f"run_{run}.trees") if chain.trees else None
        write_chain(chain, folder.reserve(f"run_{run}.log"), trees)


def load_finished_run(folder: Path) -> tuple[dict[str, Any], Analysis, list[Chain]]:
    """A folder's run.json, analysis and chains."""
    record = read_record(folder)
    settings = record["settings"]
    if not {"runs", "engine_version"} <= settings.keys():
        raise InputError(f"{folder} holds no runs of its own. Give a folder from check or infer.")
    if not record.get("sampling"):
        raise InputError(f"The run in {folder} did not finish. Repeat its command to continue it.")
    analysis = load_analysis(folder, settings)
    chains = [_load_chain(folder, run + 1, analysis) for run in range(settings["runs"])]
    return record, analysis, chains


def load_analysis(folder: Path, settings: dict[str, Any]) -> Analysis:
    """`settings` are those of the folder's record. Its runs need not have finished."""
    alignment = read_alignment(folder / ALIGNMENT)
    if _alignment_digest(alignment) != settings["alignment_sha256"]:
        raise InputError(
            f"{folder / ALIGNMENT} has changed. Repeat the run's command to restore it."
        )
    pairs, tree = NO_PAIRS, None
    if settings["structure_sha256"]:
        pairs = read_structure(folder / STRUCTURE, alignment)
    if settings["tree_sha256"]:
        tree = read_tree(folder / TREE, alignment.taxa)
    subsets = tuple(
        Subset(
            own["name"], choose_columns(own["sites"], alignment.sites, {}), Model(**own["model"])
        )
        for own in settings.get("partitions") or ()
    ) or (Subset(WHOLE, np.arange(alignment.sites), Model.parse(settings["model"])),)
    ranges = [map(int, run.split("-")) for run in settings["columns"].split(",")]
    columns = np.concatenate([np.arange(first, last + 1) for first, last in ranges])
    alignment = dataclasses.replace(alignment, columns=columns)
    links = frozenset(settings.get("links") or ())
    return Analysis(alignment, subsets, Priors(**settings["priors"]), pairs, tree, links)


def _load_chain(folder: Path, run: int, analysis: Analysis) -> Chain:
    suffixes = ["log"] if analysis.tree else ["log", "trees"]
    chain, *others = read_chains([folder / f"run_{run}.{suffix}" for suffix in suffixes])
    if others or list(chain.values) != analysis.log_columns:
        raise InputError(f"{chain.source} has changed. Repeat the run's command to restore it.")
    return Chain(chain.values, chain.trees and reorder_tips(chain.trees, analysis.alignment.taxa))


def _alignment_digest(alignment: Alignment) -> str:
    return _digest(json.dumps(alignment.taxa).encode() + alignment.codes.tobytes())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
