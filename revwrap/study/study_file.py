"""The TOML file that describes a study."""

import dataclasses
import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from revwrap import __version__
from revwrap.data.newick import format_newick, read_tree
from revwrap.data.parameter_files import (
    parameter_values,
    parse_parameters,
    read_parameters,
    read_toml,
)
from revwrap.data.parameters import Parameters
from revwrap.data.text import excerpt, naming
from revwrap.data.tree import Tree
from revwrap.errors import InputError
from revwrap.models.analysis import Priors
from revwrap.models.model import Model
from revwrap.settings import ModelSettings, PathSource, SamplingSettings
from revwrap.study.grid import Cell, plan_cells
from revwrap.study.paper_data import paper_file
from revwrap.workflows.analyses import choose_priors

_SAMPLING_KEYS = ("engine", "preset", "seed", "runs", "generations", "max_generations")
_MODEL_KEYS = ("model", "preset", "branch_prior")
_KINDS: dict[str, tuple[Any, str]] = {
    "tree": (str, "a file's name in quotes"),
    "parameters": (str | dict, "a file's name or a table"),
    "grid": (dict | list, "a table"),
    "pairing": (bool, "true or false"),
    **dict.fromkeys(("engine", *_MODEL_KEYS), (str, "text in quotes")),
    **dict.fromkeys(
        ("seed", "replicates", "predictive_replicates", "runs", "generations", "max_generations"),
        (int, "a whole number"),
    ),
}


@dataclass(frozen=True, eq=False)
class Design:
    """What every cell of a study shares. With the cell, it decides the cell's result."""

    tree: Tree
    parameters: Parameters
    model: Model
    priors: Priors
    sampling: SamplingSettings
    predictive_replicates: int
    pairing: bool

    def as_settings(self) -> dict[str, Any]:
        newick = format_newick(self.tree, strict=True)
        return {
            "tree_sha256": hashlib.sha256(newick.encode()).hexdigest(),
            "parameters": parameter_values(self.parameters),
            "model": self.model.name,
            "priors": dataclasses.asdict(self.priors),
            **{key: getattr(self.sampling, key) for key in _SAMPLING_KEYS},
            "predictive_replicates": self.predictive_replicates,
            "pairing": self.pairing,
            "revwrap_version": __version__,
        }


def read_study(path: Path, data: PathSource | None = None) -> tuple[Design, list[Cell]]:
    """Files that the study names are found from its own folder, or for "paper:NAME" in `data`."""
    values = read_toml(path)
    with naming(path):
        _check_keys(values)
        cells = plan_cells(values["grid"], _count(values, "replicates", 1, least=1))
        sampling = SamplingSettings(**_only({"seed": 1} | values, _SAMPLING_KEYS), cores=1)
        inference = ModelSettings(**_only(values, _MODEL_KEYS))
        model = Model.parse(inference.model) if inference.model else Model()
        replicates = _count(values, "predictive_replicates", sampling.protocol.replicates, least=0)
        source = values["parameters"]
        is_table = isinstance(source, dict)
        parameters = parse_parameters(source) if is_table else read_parameters(path.parent / source)
        if parameters.doublet_frequencies is None and any(cell.n_e for cell in cells):
            raise InputError("paired sites need doublet_frequencies among the parameters.")
        if model.doublet and not all(cell.n_e for cell in cells):
            raise InputError(f"{model.name} cannot be fitted where n_e is 0. Start n_e above 0.")
        if sampling.run_count < 2:
            raise InputError("runs must be 2 or more, or no cell can be shown to converge.")
        tree = _true_tree(values["tree"], path.parent, data)
    design = Design(
        tree,
        dataclasses.replace(parameters, d=None),
        model,
        choose_priors(model, inference),
        sampling,
        replicates,
        pairing=values.get("pairing", True) and replicates > 0,
    )
    return design, cells


def _check_keys(values: dict[str, Any]) -> None:
    for key, value in values.items():
        if key not in _KINDS:
            raise InputError(f"unknown key {excerpt(key)}. The keys are {', '.join(_KINDS)}.")
        kind, description = _KINDS[key]
        if not isinstance(value, kind) or isinstance(value, bool) != (kind is bool):
            raise InputError(f"{key} must be {description}, not {value!r}.")
    if absent := [key for key in ("tree", "parameters", "grid") if key not in values]:
        raise InputError(f"a study needs {' and '.join(absent)}.")


def _only(values: dict[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: values[key] for key in keys if key in values}


def _count(values: dict[str, Any], key: str, default: int, least: int) -> int:
    if not least <= (count := values.get(key, default)) <= 100_000:
        raise InputError(f"{key} must be from {least} to 100,000, not {count}.")
    return count


def _true_tree(name: str, folder: Path, data: PathSource | None) -> Tree:
    is_papers = name.startswith("paper:")
    path = paper_file(name.removeprefix("paper:"), data) if is_papers else folder / name
    tree = read_tree(path, need_lengths=True)
    if len(tree.taxa) < 4:
        raise InputError(f"{path} has {len(tree.taxa)} taxa, and inference needs four or more.")
    return tree
