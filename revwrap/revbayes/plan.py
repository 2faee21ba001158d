"""How long RevBayes runs, how often it logs, and what its model script needs to know."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from revwrap.models.analysis import Analysis
from revwrap.revbayes.inputs import InputNames
from revwrap.revbayes.program import Release

_SAMPLES = 2000
_SECONDS_BETWEEN_CHECKPOINTS = 20
_SECONDS_A_PATTERN_AND_NODE = 2.5e-8
_SMALLEST_LOG = 650  # a double holds exp(-708)


@dataclass(frozen=True)
class Plan:
    """All in generations: see `engine.Schedule` for `burnin`, `first` and `cap`."""

    burnin: int
    tuning_interval: int
    thinning: int
    first: int
    cap: int


def plan_runs(analysis: Analysis, generations: int | None, paper: bool) -> Plan:
    free_tree = analysis.tree is None
    if not paper:
        plan = Plan(1000, 25, 4, 2000, 200_000) if free_tree else Plan(300, 20, 1, 600, 50_000)
    elif analysis.model.doublet:
        length = 20_000 if free_tree else 5000
        plan = Plan(1000, 50, 10, length, length)
    else:
        plan = Plan(2000, 100, 10, 20_000, 20_000)
    if generations is None:
        return plan
    if paper:
        thinning = max(1, min(plan.thinning, generations // 500))
        burnin = min(plan.burnin, generations // 2)
    else:
        thinning = max(1, generations // _SAMPLES)
        burnin = max(min(plan.burnin, generations // 2), generations // 10)
    return replace(
        plan,
        burnin=thinning * math.ceil(burnin / thinning),
        tuning_interval=max(5, min(plan.tuning_interval, burnin // 12)),
        thinning=thinning,
        first=generations,
        cap=generations,
    )


def checkpoint_interval(analysis: Analysis) -> int:
    """From the size of the data and never from a clock, so that a seed fixes the result."""
    taxa, pairs = len(analysis.alignment.taxa), len(analysis.pairs)
    patterns = np.unique(analysis.alignment.codes, axis=1).shape[1] + 8 * pairs + 50
    whole_tree = (30 if pairs or analysis.model.jump else 10) * 2 * taxa
    paths_to_root = 4 * taxa * 2 * math.sqrt(taxa) if analysis.tree is None else 0
    seconds = (whole_tree + paths_to_root) * patterns * _SECONDS_A_PATTERN_AND_NODE
    return max(10, round(_SECONDS_BETWEEN_CHECKPOINTS / seconds))


def needs_scaling(analysis: Analysis) -> bool:
    """Whether a column's likelihood could underflow. Rescaling more than doubles the run time.

    At worst every cell that lacks its column's commonest base is a change of its own, with a
    probability of a thousandth of one in all the sites: far less than any posterior gives it.
    """
    if analysis.model.doublet or analysis.tree is not None:
        return True
    alignment = analysis.alignment
    allowed = [(alignment.masks >> base & 1).sum(axis=0) for base in range(4)]
    changes = len(alignment.taxa) - np.max(allowed, axis=0).min()
    worst = changes * math.log(1000 * alignment.sites) + len(alignment.taxa) * math.log(4)
    return bool(worst > _SMALLEST_LOG)


def model_context(
    analysis: Analysis, files: InputNames, release: Release, paper: bool
) -> dict[str, Any]:
    """The variables of the template `model`."""
    columns = [column.partition("[")[0] for column in analysis.log_columns[3:]]
    return {
        "model": analysis.model,
        "priors": analysis.priors,
        "files": files,
        "paper": paper,
        # Older checkpoints may renumber the nodes, which would shuffle a vector of lengths.
        "length_vector": not paper and release >= (1, 4, 0),
        "logged": list(dict.fromkeys(columns)),
        "starting_tree": None,
    }
