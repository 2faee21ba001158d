import itertools
import logging
from dataclasses import replace

import numpy as np
import pytest

from revwrap import reference
from revwrap.data.alignment import MISSING, Alignment
from revwrap.data.alignment_files import read_alignment
from revwrap.data.newick import parse_newick
from revwrap.data.parameters import Parameters
from revwrap.likelihood.starting_tree import parsimony_sets, random_tree
from revwrap.likelihood.topology import export_tree
from revwrap.likelihood.tree_likelihood import TreeLikelihood
from revwrap.models.model import Model
from revwrap.selection import fitter_pool
from revwrap.selection.averaging import split_support
from revwrap.selection.candidates import candidate_models, fit_model
from revwrap.selection.choice import choose_with_search
from revwrap.selection.climbing import sweep
from revwrap.selection.distances import (
    logdet_distances,
    logdet_tree,
    neighbour_joining,
    path_lengths,
)
from revwrap.selection.fitter_pool import FitterPool
from revwrap.selection.tree_search import search_tree

RICH = Parameters([1, 5, 2, 0.5, 7, 1], [4, 1, 2, 3], alpha=0.6, p_invariant=0.2)


def edges_between(tree):
    """Equal for two trees only if their topologies are."""
    return path_lengths(replace(tree, lengths=np.ones(len(tree.lengths)))).tolist()


def test_path_lengths():
    apart = path_lengths(parse_newick("((a:1,b:2):4,c:8,d:16);"))
    assert apart[np.triu_indices(4, 1)].tolist() == [3, 13, 21, 14, 22, 24]


@pytest.mark.parametrize("taxa", [4, 5, 30])
def test_neighbour_joining_recovers_a_tree_from_its_distances(taxa):
    tree = random_tree(tuple(map(str, range(taxa))), 0.1, np.random.default_rng(taxa))
    apart = path_lengths(tree)
    assert path_lengths(neighbour_joining(tree.taxa, apart)) == pytest.approx(apart)


def test_logdet_is_the_jc_distance_when_all_changes_are_equally_common():
    pairs = [*itertools.product(range(4), repeat=2), *[(base, base) for base in range(4)] * 6]
    alignment = Alignment.from_bases(("a", "b"), np.array(pairs, dtype=np.uint8).T)
    assert logdet_distances(alignment)[0, 1] == pytest.approx(-0.75 * np.log(1 - 4 / 3 * 0.3))


def test_taxa_that_share_no_site_are_placed_through_others(simulated, caplog):
    alignment, tree = simulated(Parameters(), sites=4000)
    bases = alignment.bases
    bases[0, :2000] = bases[1, 2000:] = MISSING
    with caplog.at_level(logging.WARNING):
        first = logdet_tree(Alignment.from_bases(alignment.taxa, bases))
    assert "undefined for 1 of the pairs" in caplog.text
    assert first.length == pytest.approx(tree.length, rel=0.3)


@pytest.mark.parametrize("places", [-1, 0, 6])
def test_a_sweep_never_falls_and_reports_its_trees_likelihood(simulated, places):
    alignment, _ = simulated(RICH, taxa=25, sites=80, mean_length=0.04)
    rng, likelihood = np.random.default_rng(0), TreeLikelihood(alignment, precision=np.float32)
    for _ in range(5):
        tree = random_tree(alignment.taxa, 0.1, rng)
        scores = [likelihood.log_likelihood(tree, RICH)]
        for _ in range(3):
            scores.append(sweep(likelihood.pruning, parsimony_sets(alignment), places, rng))
        export_tree(likelihood.pruning.tree, tree.parents, tree.lengths)
        assert scores[0] + 50 < scores[1] < scores[2] + 1e-3 < scores[3] + 2e-3
        assert scores[-1] == pytest.approx(
            reference.log_likelihood(alignment, tree, RICH), abs=1e-3
        )


@pytest.mark.parametrize("seed", range(4))
def test_search_finds_the_best_of_all_fifteen_trees(simulated, seed):
    alignment, _ = simulated(RICH, taxa=5, sites=60, seed=seed)
    pool, model = FitterPool(alignment), Model.parse("HKY")
    fits = [
        fit_model(
            pool, parse_newick(f"(({a},{b}),({c},{d}),{e});").with_taxa(alignment.taxa), model
        )
        for a, b, c, d, e in itertools.permutations(alignment.taxa)
        if a < b and c < d and a < c
    ]
    worst, *_, best = sorted(fits, key=lambda fit: fit.log_likelihood)
    assert len(fits) == 15
    found = search_tree(pool, worst, 4, seed).fit
    assert found.log_likelihood == pytest.approx(best.log_likelihood, abs=0.05)


def test_iteration_recovers_the_model_and_tree_whatever_the_cores(simulated, monkeypatch):
    monkeypatch.setattr(fitter_pool, "_WORTH_THREADS", 0)
    truth = Parameters([1, 6, 1, 1, 6, 1], [4, 1, 2, 3], alpha=0.4)
    alignment, tree = simulated(truth, taxa=10, sites=1500)
    one, three = (
        choose_with_search(FitterPool(alignment, cores), candidate_models(), "bic", 1)[-1]
        for cores in (1, 3)
    )
    assert one.winner.model.name == "HKY+G"
    assert edges_between(one.winner.tree) == edges_between(tree)
    assert one.table().equals(three.table())


def test_split_support_is_the_weight_of_the_models_that_find_it(simulated):
    """Long branches a and c attract each other unless rates vary among sites."""
    tree, truth = parse_newick("((a:1,b:0.03):0.03,c:1,d:0.03);"), Parameters(alpha=0.3)
    pool = FitterPool(simulated(truth, sites=20_000, tree=tree)[0])
    fits = [fit_model(pool, tree, Model.parse(name)) for name in ("JC+G", "JC")]
    table = split_support(pool, fits, np.array([0.6, 0.2]), seed=1)
    assert table.to_numpy().tolist() == [[0.75, True, "c, d"], [0.25, False, "b, d"]]


def test_search_reaches_the_published_tunicate_tree(real_data):
    alignment = read_alignment(real_data / "paper" / "unpartitioned_50.fasta")
    pool = FitterPool(alignment)
    first = fit_model(pool, logdet_tree(alignment), Model.parse("GTR+G"))
    assert search_tree(pool, first, 4, seed=1).fit.log_likelihood > -17456.09 - 0.5
