import dataclasses

import numpy as np
import pytest

from revwrap import reference
from revwrap.adequacy.column_null import column_replicates
from revwrap.adequacy.pair_scores import GENERIC_STEMS, PairScorer
from revwrap.adequacy.pairing import pairing_test, search_pairs
from revwrap.data.alignment import MISSING, NO_PAIRS, Alignment
from revwrap.data.newick import parse_newick
from revwrap.data.parameters import Parameters
from revwrap.likelihood.simulation import evolve, simulate_pairs, simulate_sites
from revwrap.likelihood.starting_tree import random_tree
from revwrap.models.analysis import Analysis
from revwrap.models.model import Model
from revwrap.models.rates import rate_matrix, transition_matrices
from revwrap.runs.samples import Sample

TREE = random_tree(tuple(f"t{n}" for n in range(30)), 0.1, np.random.default_rng(0))
GTR = Parameters(np.array([1, 3, 1, 1, 4, 1]), np.array([3, 2, 2, 3]), alpha=2.0)
PLANTED = np.arange(60, 80).reshape(-1, 2)


def analysis_of(bases, tree=TREE):
    return Analysis.of(Alignment.from_bases(tree.taxa, bases))


def samples(count, tree=TREE, parameters=GTR):
    return [Sample(tree, parameters, 1, 0, {})] * count


def listed(table):
    return set(zip(table["i"] - 1, table["j"] - 1, strict=True))


@pytest.fixture(scope="module")
def planted():
    """Sixty free columns, then ten fast base pairs, with a twentieth of the cells missing."""
    rng = np.random.default_rng(1)
    stems = np.eye(4)[::-1].ravel() + 0.02
    doublets = dataclasses.replace(GTR, doublet_frequencies=stems, d=2.0)
    free = simulate_sites(TREE, GTR, rng.integers(4, size=60), rng)
    bases = np.hstack([free, simulate_pairs(TREE, doublets, np.full(10, 3), rng)])
    bases[rng.random(bases.shape) < 0.05] = MISSING
    return analysis_of(bases)


def test_the_score_is_the_reference_likelihood_ratio(planted):
    bases, model = planted.alignment.bases, GENERIC_STEMS.on(GTR)

    def log_likelihood(first, second):
        alignment = Alignment.from_bases(TREE.taxa, np.column_stack([first, second]))
        return reference.log_likelihood(alignment, TREE, model, np.array([[0, 1]]))

    pairs, nothing = np.array([[60, 61], [3, 61], [5, 9]]), np.full(30, MISSING)
    expected = [
        log_likelihood(i, j) - log_likelihood(i, nothing) - log_likelihood(nothing, j)
        for i, j in bases.T[pairs]
    ]
    np.testing.assert_allclose(PairScorer(TREE, GTR).log_ratios(bases, pairs), expected, atol=1e-3)


def test_planted_pairs_are_detected_listed_and_marked(planted):
    found = search_pairs(planted, samples(60), 1, known=PLANTED[:7])
    assert found.test.p_value == found.known_test.p_value == 1 / 61
    assert listed(found.pairs[:10]) == set(map(tuple, PLANTED))
    assert len(found.pairs) <= 11
    assert listed(found.pairs[found.pairs["in_structure"]]) == set(map(tuple, PLANTED[:7]))
    assert found.dot_bracket[60:] == "()" * 10
    assert found.pairs["score"].is_monotonic_decreasing


def test_a_wrong_structure_is_not_supported(planted):
    wrong = np.arange(59, 79).reshape(-1, 2)
    assert search_pairs(planted, samples(40), 1, known=wrong).known_test.p_value > 0.05


def test_the_seed_alone_decides_the_result(planted):
    one, two = (search_pairs(planted, samples(70), 5, cores=cores) for cores in (1, 2))
    assert one.pairs.equals(two.pairs)
    for test in (two.test, pairing_test(planted, samples(70), 5)):
        assert test.observed == one.test.observed
        np.testing.assert_array_equal(test.simulated, one.test.simulated)


def test_under_a_doublet_model_only_further_pairs_count(planted):
    def search(pairs):
        analysis = dataclasses.replace(planted, model=Model(doublet=True), pairs=pairs)
        return search_pairs(analysis, samples(60), 1)

    assert listed(search(PLANTED[:7]).pairs[:3]) == set(map(tuple, PLANTED[7:]))
    assert search(PLANTED).test.p_value > 0.05
    assert np.isnan(search(np.arange(80).reshape(-1, 2)).test.p_value)


def test_mutual_information_finds_dependence_that_is_not_base_pairing():
    rng = np.random.default_rng(2)
    bases = simulate_sites(TREE, GTR, rng.integers(4, size=60), rng)
    bases[:, 7] = bases[:, 31] = rng.integers(4, size=30)
    found = search_pairs(analysis_of(bases), samples(60), 1)
    assert listed(found.mi_pairs) == {(7, 31)}
    assert found.pairs.empty


def test_substitutions_count_the_changes_on_a_short_tree():
    tree = parse_newick("(a:1,b:1,((c:1,d:1):1,(e:1,f:1):1):1);")
    tree = dataclasses.replace(tree, lengths=tree.lengths / 1000)
    bases = np.array([[0] * 6, [0, 0, 1, 1, 0, 0], [2, 0, 1, 1, 0, 3]], dtype=np.uint8).T.copy()
    found = PairScorer(tree, GTR).substitutions(bases, np.array([2, 0, 1]))
    np.testing.assert_allclose(found, [3, 0, 1], atol=0.05)


def test_branches_to_taxa_with_gaps_count_no_substitutions():
    tree = parse_newick("(a:0.001,b:0.001,(c:5,d:5):5);")
    bases = np.array([[0], [1], [MISSING], [MISSING]], dtype=np.uint8)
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
    bases[:3, 5] = MISSING
    replicates = np.array(list(column_replicates(bases, TREE, GTR, 20, rng)))
    assert ((replicates == MISSING) == (bases == MISSING)).all()
    assert (replicates[:, :, :100] % 2 == np.arange(100) % 2).mean() > 0.85
    constant = (replicates == replicates[:, :1]).all(axis=1)
    assert constant[:, :100].mean() < 0.15 < 0.85 < constant[:, 100:].mean()


def test_base_preferences_raise_no_alarm():
    rng = np.random.default_rng(4)
    analyses = [analysis_of(with_preferences(60, rng)) for _ in range(30)]
    p = np.array([pairing_test(a, samples(19), n).p_value for n, a in enumerate(analyses)])
    assert (p <= 0.05).sum() <= 4
    assert 0.37 < p.mean() < 0.7


def test_branch_lengths_that_a_prior_has_evened_out_raise_no_alarm():
    rng = np.random.default_rng(6)
    true = dataclasses.replace(TREE, lengths=np.where(np.arange(58) % 6 == 0, 0.3, 0.01))
    evened = dataclasses.replace(TREE, lengths=true.lengths / 2 + 0.03)
    data = [simulate_sites(true, GTR, rng.integers(4, size=100), rng) for _ in range(20)]
    tests = [pairing_test(analysis_of(b), samples(19, evened), n) for n, b in enumerate(data)]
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

    replicates = list(column_replicates(bases, tree, GTR, 5, rng))
    assert excess_gc(bases) > 0.1
    assert excess_gc(np.hstack(replicates)) == pytest.approx(excess_gc(bases), rel=0.4)


@pytest.mark.parametrize("rows", [["AA"] * 5, ["A", "A", "C", "C", "G"], ["A-", "C-"] + ["--"] * 3])
def test_with_too_few_variable_columns_the_test_is_undefined(rows):
    tree = parse_newick("(a:1,b:1,c:1,d:1,e:1);")
    bases = np.array([["ACGT-".index(symbol) for symbol in row] for row in rows], dtype=np.uint8)
    found = search_pairs(analysis_of(bases, tree), samples(5, tree), 1, NO_PAIRS)
    assert np.isnan(found.test.p_value)
    assert found.as_dict()["pairs"] == found.as_dict()["mi_pairs"] == []


@pytest.mark.parametrize(
    "parameters", [Parameters(), dataclasses.replace(GTR, alpha=0.02, p_invariant=0.6)]
)
def test_any_model_and_branches_of_no_length_give_finite_scores(planted, parameters):
    tree = dataclasses.replace(TREE, lengths=TREE.lengths * (np.arange(58) % 5 > 0))
    test = pairing_test(planted, samples(20, tree, parameters), 1)
    assert np.isfinite(test.simulated).all()
    assert test.p_value == 1 / 21
