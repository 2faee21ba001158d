"""Render this folder's scripts from the templates: `python rev_scripts/render.py`."""

import tomllib
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from revwrap.data.alignment import Alignment
from revwrap.data.newick import parse_newick
from revwrap.models.analysis import Analysis, Priors
from revwrap.models.model import Model
from revwrap.presets import PAPER
from revwrap.revbayes.inputs import InputNames
from revwrap.revbayes.rendering import render
from revwrap.revbayes.standalone import script_context

HERE = Path(__file__).parent
LOOPS, STEMS = "data/loop_50.nex", "data/pair_50.nex"
TREE = "data/simulation_tree_tunicates.tre"


def context(name: str, title: str, analysis: Analysis, *data: str) -> dict[str, object]:
    files = InputNames(dict(zip(analysis.partitions, data, strict=True)), analysis.tree and TREE)
    return script_context(analysis, files, generations=None, preset=PAPER) | {
        "name": f"{name}.Rev",
        "title": f"{title}, as in Magee, Hilton and DeWitt (2021).",
        "output": f"output/{name}/samples",
        "scaling": True,
        "seed": 1,
        "runs": 2,
    }


def paper_scripts() -> dict[str, str]:
    # The scripts read the real data when they run. Rendering needs only the kind of analysis.
    some_tree = parse_newick("(a:1,b:1,c:1,d:1);")
    some_data = Alignment.from_bases(some_tree.taxa, np.zeros((4, 3), dtype=np.uint8))
    doublet, pairs = Model.parse("doublet+G"), np.array([[0, 1]])
    gtr = context(
        "infer",
        "GTR+G on every site",
        Analysis.of(some_data),
        "data/unpartitioned_50.fasta",
    ) | {"predictive_log": "output/infer_variables.var"}
    fixed = context(
        "tunicates_fixed_tree",
        "The doublet model on the tunicates' RAxML tree",
        Analysis.of(some_data, doublet, Priors(shape="exponential"), pairs, some_tree),
        LOOPS,
        STEMS,
    )
    free = context(
        "tunicates_free_tree",
        "The doublet model and the tree of the tunicates",
        Analysis.of(some_data, doublet, Priors(10.0, "exponential"), pairs),
        LOOPS,
        STEMS,
    )
    printed = tomllib.loads((HERE.parent / "analysis/parameters.toml").read_text("utf-8"))
    values = SimpleNamespace(**printed | {"d": 2.0})
    return {
        "simulate.Rev": render("paper/simulate", values=values, files=InputNames({}, TREE)),
        "infer.Rev": render("analysis", **gtr),
        "predict.Rev": render("paper/predict", **gtr),
        "tunicates_fixed_tree.Rev": render("analysis", **fixed),
        "tunicates_free_tree.Rev": render("analysis", **free),
    }


if __name__ == "__main__":
    for file_name, script in paper_scripts().items():
        (HERE / file_name).write_text(script, "utf-8")
