import dataclasses

import numpy as np
import pytest

from revwrap import reference
from revwrap.adequacy.assessment import assess
from revwrap.adequacy.causes import gather
from revwrap.adequacy.column_null import ColumnNull
from revwrap.adequacy.fitted import Fitted
from revwrap.adequacy.pair_scores import GENERIC_STEMS, PairScorer
from revwrap.adequacy.pairing import pairing_test
from revwrap.data.alignment import NO_PAIRS, NO_STATE, Alignment
from revwrap.data.newick import parse_newick
from revwrap.data.parameters import Parameters
from revwrap.likelihood.simulation import evolve
from revwrap.likelihood.starting_tree import random_tree
from revwrap.models.analysis import Analysis
from revwrap.models.model import Model
from revwrap.models.partition import Subset
from revwrap.models.rates import rate_matrix, transition_matrices
from revwrap.native.engine import NativeEngine

TREE = random_tree(tuple(f"t{n}" for n in range(30)), 0.1, np.random.default_rng(0))
GTR = Parameters(np.array([1, 3, 1, 1, 4, 1]), np.array([3, 2, 2, 3]), alpha=2.0)
PLANTED = np.arange(60, 80).reshape(-1, 2)


def fitted(bases, count, tree=TREE, values=GTR, pairs=NO_PAIRS):
    alignment, model = Alignment.from_states(tree.taxa, bases, False), Model(doublet=len(pairs) > 0)
    analysis = Analysis.of(alignment, model, pairs=pairs)
    return Fitted.at(analysis, tree, [values, GENERIC_STEMS.on(values)], count)


def search(fitted, seed=1, **options):
    return assess(fitted, NativeEngine(), seed, **options).evidence.pairing


def listed(table):
    return set(zip(table["i"] - 1, table["j"] - 1, strict=True))


@pytest.fixture(scope="module")
def planted(simulated):
    """Sixty free columns, then ten fast base pairs, with a twentieth of the cells missing."""
    rng = np.random.default_rng(1)
    stems = np.eye(4)[::-1].ravel() + 0.005
    doublets = dataclasses.replace(GTR, frequencies=stems, d=2.0)
    free = simulated(TREE, GTR, rng.integers(4, size=60), rng)
    bases = np.hstack([free, simulated(TREE, doublets, np.full(10, 3), rng)])
    bases[rng.random(bases.shape) < 0.05] = NO_STATE
    return bases


def test_the_score_is_the_reference_likelihood_ratio(planted):
    bases, stems = planted, GENERIC_STEMS.on(GTR)
    model = dataclasses.replace(GTR, doublet_frequencies=stems.frequencies, d=stems.d)

    def log_likelihood(first, second):
        alignment = Alignment.from_states(TREE.taxa, np.column_stack([first, second]), False)
        return reference.log_likelihood(alignment, TREE, model, np.array([[0, 1]]))

    pairs, nothing = np.array([[60, 61], [3, 61], [5, 9]]), np.full(30, NO_STATE, np.uint8)
    expected = [
        log_likelihood(i, j) - log_likelihood(i, nothing) - log_likelihood(nothing, j)
        for i, j in bases.T[pairs]
    ]
    np.testing.assert_allclose(PairScorer(TREE, GTR).log_ratios(bases, pairs), expected, atol=1e-3)


def test_planted_pairs_are_detected_listed_and_marked(planted):
    found = search(fitted(planted, 60), known=PLANTED[:7])
    assert found.test.p_value == found.known_test.p_value == 1 / 61
    assert listed(found.pairs[:10]) == set(map(tuple, PLANTED))
    assert len(found.pairs) <= 11
    assert listed(found.pairs[found.pairs["in_structure"]]) == set(map(tuple, PLANTED[:7]))
    assert found.dot_bracket[60:] == "()" * 10
    assert found.pairs["score"].is_monotonic_decreasing


def test_a_wrong_structure_is_not_supported(planted):
    wrong = np.arange(59, 79).reshape(-1, 2)
    assert search(fitted(planted, 40), known=wrong).known_test.p_value > 0.05


def test_the_seed_alone_decides_the_result(planted):
    one, two = (search(fitted(planted, 70), 5, cores=cores) for cores in (1, 2))
    assert one.pairs.equals(two.pairs)
    for test in (two.test, pairing_test(fitted(planted, 70), 5)):
        assert test.observed == one.test.observed
        np.testing.assert_array_equal(test.simulated, one.test.simulated)


def test_under_a_doublet_model_only_further_pairs_count(planted):
    some, every, all_columns = (
        search(fitted(planted, 60, pairs=pairs))
        for pairs in (PLANTED[:7], PLANTED, np.arange(80).reshape(-1, 2))
    )
    assert listed(some.pairs[:3]) == set(map(tuple, PLANTED[7:]))
    assert every.test.p_value > 0.05
    assert np.isnan(all_columns.test.p_value)


def test_pairs_are_found_across_partitions_and_beside_protein(planted, simulated):
    residues = Parameters(np.ones(190), np.ones(20), alpha=1.0)
    states = np.hstack([planted, simulated(TREE, residues, 40, np.random.default_rng(1))])
    alignment = Alignment.from_states(TREE.taxa, states, np.arange(120) >= 80)
    subsets = (
        Subset("even", np.arange(0, 80, 2), Model()),
        Subset("odd", np.arange(1, 80, 2), Model()),
        Subset("protein", np.arange(80, 120), Model(table="Poisson")),
    )
    found = search(Fitted.at(Analysis(alignment, subsets), TREE, [GTR, GTR, residues], 60))
    assert listed(found.pairs[:10]) == set(map(tuple, PLANTED))


def test_a_long_alignment_is_searched_to_its_end(planted, simulated):
    fast = simulated(TREE, GTR, np.full(2500, 3), np.random.default_rng(7))
    pairs = PairScorer(TREE, GTR).candidates(np.hstack([fast, planted]), np.arange(2580))
    assert set(map(tuple, PLANTED + 2500)) <= set(map(tuple, pairs))


def test_mutual_information_finds_dependence_that_is_not_base_pairing(simulated):
    rng = np.random.default_rng(2)
    bases = simulated(TREE, GTR, rng.integers(4, size=60), rng)
    bases[:, 7] = bases[:, 31] = rng.integers(4, size=30)
    found = gather(fitted(bases, 80), NativeEngine(), 1)
    assert listed(found.covariation.pairs) == {(7, 31)}
    assert found.pairing.pairs.empty


def test_substitutions_count_the_changes_on_a_short_tree():
    tree = parse_newick("(a:1,b:1,((c:1,d:1):1,(e:1,f:1):1):1);")
    tree = dataclasses.replace(tree, lengths=tree.lengths / 1000)
    bases = np.array([[0] * 6, [0, 0, 1, 1, 0, 0], [2, 0, 1, 1, 0, 3]], dtype=np.uint8).T.copy()
    found = PairScorer(tree, GTR).substitutions(bases, np.array([2, 0, 1]))
    np.testing.assert_allclose(found, [3, 0, 1], atol=0.05)


def test_branches_to_taxa_with_gaps_count_no_substitutions():
    tree = parse_newick("(a:0.001,b:0.001,(c:5,d:5):5);")
    bases = np.array([[0], [1], [NO_STATE], [NO_STATE]], dtype=np.uint8)
    assert PairScorer(tree, GTR).substitutions(bases, np.array([0])) == pytest.approx(1, abs=0.01)


def with_preferences(sites, rng):
    """Independent columns, of purines and of pyrimidines by turns."""
    profiles = np.array([[0.49, 0.01, 0.49, 0.01], [0.01, 0.49, 0.01, 0.49]])
    steps = [
        transition_matrices(rate_matrix(GTR.exchangeabilities, profile, 0.0), profile, TREE.lengths)
        for profile in profiles
    ]
    return evolve(TREE, np.stack(steps, axis=1), profiles, np.arange(sites) % 2, rng)


def test_replicates_keep_each_columns_preference_rate_and_gaps():
    rng = np.random.default_rng(3)
    bases = with_preferences(120, rng)
    bases[:, 100:] = 2
    bases[:3, 5] = NO_STATE
    replicates = np.array(list(ColumnNull(fitted(bases, 20), 1).replicates(0)))
    assert ((replicates == NO_STATE) == (bases == NO_STATE)).all()
    assert (replicates[:, :, :100] % 2 == np.arange(100) % 2).mean() > 0.85
    constant = (replicates == replicates[:, :1]).all(axis=1)
    assert constant[:, :100].mean() < 0.15 < 0.85 < constant[:, 100:].mean()


def test_base_preferences_raise_no_alarm():
    rng = np.random.default_rng(4)
    analyses = [fitted(with_preferences(60, rng), 19) for _ in range(30)]
    p = np.array([pairing_test(a, n).p_value for n, a in enumerate(analyses)])
    assert (p <= 0.05).sum() <= 4
    assert 0.37 < p.mean() < 0.7


def test_branch_lengths_that_a_prior_has_evened_out_raise_no_alarm(simulated):
    rng = np.random.default_rng(6)
    true = dataclasses.replace(TREE, lengths=np.where(np.arange(58) % 6 == 0, 0.3, 0.01))
    evened = dataclasses.replace(TREE, lengths=true.lengths / 2 + 0.03)
    data = [simulated(true, GTR, rng.integers(4, size=100), rng) for _ in range(20)]
    tests = [pairing_test(fitted(b, 19, evened), n) for n, b in enumerate(data)]
    assert 0.4 < np.mean([test.p_value for test in tests]) < 0.8


def test_replicates_follow_a_drift_in_composition():
    rng = np.random.default_rng(5)
    tree = parse_newick("(x:0.1,(a:0.3,(b:0.3,c:0.3):0.2):0.2,(d:0.3,(e:0.3,f:0.3):0.2):0.2);")
    rich = np.array([0.05, 0.45, 0.45, 0.05])
    profiles = [rich if node in (1, 2, 3) else GTR.frequencies for node in range(12)]
    steps = [
        transition_matrices(rate_matrix(GTR.exchangeabilities, profile, 0.0), profile, length[None])
        for profile, length in zip(profiles, tree.lengths[:, None], strict=True)
    ]
    bases = evolve(tree, np.vstack(steps), GTR.frequencies, np.zeros(2000, dtype=int), rng)

    def excess_gc(bases):
        gc = np.isin(bases, (1, 2))
        return gc[1:4].mean() - gc[4:].mean()

    replicates = list(ColumnNull(fitted(bases, 5, tree), 1).replicates(0))
    assert excess_gc(bases) > 0.1
    assert excess_gc(np.hstack(replicates)) == pytest.approx(excess_gc(bases), rel=0.4)


@pytest.mark.parametrize("rows", [["AA"] * 5, ["A", "A", "C", "C", "G"], ["A-", "C-"] + ["--"] * 3])
def test_with_too_few_variable_columns_the_test_is_undefined(rows):
    tree = parse_newick("(a:1,b:1,c:1,d:1,e:1);")
    bases = np.array(
        [["ACGT".find(symbol) % 256 for symbol in row] for row in rows], dtype=np.uint8
    )
    found = assess(fitted(bases, 5, tree), NativeEngine(), 1)
    assert np.isnan(found.dependence.tests["pairing"].p_value)
    assert found.as_dict()["pairs"] == found.as_dict()["mi_pairs"] == []


@pytest.mark.parametrize(
    "parameters", [Parameters(), dataclasses.replace(GTR, alpha=0.02, p_invariant=0.6)]
)
def test_any_model_and_branches_of_no_length_give_finite_scores(planted, parameters):
    tree = dataclasses.replace(TREE, lengths=TREE.lengths * (np.arange(58) % 5 > 0))
    test = pairing_test(fitted(planted, 20, tree, parameters), 1)
    assert np.isfinite(test.simulated).all()
    assert test.p_value == 1 / 21
