from dataclasses import replace

import numpy as np
import pytest

from revwrap.data.alignment import Alignment
from revwrap.models.analysis import Analysis
from revwrap.models.model import Model
from revwrap.presets import DEFAULT, PAPER
from revwrap.revbayes.plan import needs_scaling, plan_runs
from tests.revbayes.cases import small_analysis, small_tree


@pytest.mark.parametrize("generations", [10, 137, 3999, 4001, 123_457, 10**9])
def test_a_fixed_length_gives_enough_samples_and_a_burnin_in_proportion(generations):
    plan = plan_runs(small_analysis(), generations, DEFAULT)
    assert min(generations, 2000) <= generations // plan.thinning < 4000
    assert generations // 10 <= plan.burnin <= generations / 2
    assert plan.burnin % plan.thinning == 0


def test_the_papers_run_lengths():
    cell = plan_runs(small_analysis(), None, PAPER)
    fit = plan_runs(small_analysis("doublet+G", tree=small_tree()), None, PAPER)
    assert (cell.burnin, cell.tuning_interval, cell.cap, cell.thinning) == (2000, 100, 20_000, 10)
    assert (fit.burnin, fit.tuning_interval, fit.cap, fit.thinning) == (1000, 50, 5000, 10)


def noise(taxa):
    bases = np.random.default_rng(1).integers(4, size=(taxa, 20), dtype=np.uint8)
    return Alignment.from_bases(tuple(f"s{i}" for i in range(taxa)), bases)


def test_scaling_is_off_only_where_nothing_can_underflow():
    few, many = noise(50), noise(500)
    tree = small_tree(few.taxa)
    assert not needs_scaling(Analysis.of(few))
    assert not needs_scaling(Analysis.of(few, tree=tree))
    assert needs_scaling(Analysis.of(many))
    assert needs_scaling(Analysis.of(many, tree=small_tree(many.taxa)))
    assert needs_scaling(Analysis.of(few, Model.parse("doublet"), pairs=np.array([[0, 1]])))
    assert needs_scaling(Analysis.of(few, tree=replace(tree, lengths=tree.lengths * 1e-8)))
