"""Both engines' simulators against exact pattern probabilities from the reference likelihood."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from revwrap import reference
from revwrap.data.newick import parse_newick
from revwrap.engine import Draw
from revwrap.models.amino_acids import TABLES
from revwrap.models.rates import process_of
from revwrap.runs.engines import choose_engine
from revwrap.settings import EngineSettings
from tests.revbayes.cases import some_parameters

QUARTET = parse_newick("((d:0.05,b:0.6):0.3,c:0.2,a:0.4);")
TWO_TAXA = parse_newick("(b:0.1,a:0.5);")
TRIPLET = parse_newick("(b:0.1,a:0.5,c:0.2);")
COLUMNS = 10_000
LG = {"exchangeabilities": TABLES["LG"].exchangeabilities, "frequencies": TABLES["LG"].frequencies}


@pytest.fixture
def simulate(engine):
    chosen = choose_engine(EngineSettings(engine=engine))
    return lambda *draws, seed=1: list(chosen.simulate(draws, seed))


def fit(states, tree, values):
    """The chi-square p-value of the patterns."""
    process, shape = reference.process_of(tree, values), [len(values.frequencies)] * len(states)
    patterns = [tuple(1 << state for state in p) for p in itertools.product(*map(range, shape))]
    exact = np.exp(reference.category_log_likelihoods(patterns, process)).sum(axis=1)
    assert exact.sum() == pytest.approx(1)
    seen = np.bincount(np.ravel_multi_index(states, shape), minlength=len(exact))
    expected = exact * seen.sum()
    bins = np.where(expected < 5, expected.argmin(), np.arange(len(exact)))
    seen, expected = (np.bincount(bins, counts)[np.unique(bins)] for counts in (seen, expected))
    return stats.chisquare(seen, expected).pvalue


def test_each_draw_has_its_own_tree_and_parameters(simulate):
    cases = [
        (QUARTET, some_parameters(1)),
        (QUARTET, some_parameters(5, rate=2.5)),
        (TRIPLET, some_parameters(2, alpha=None, p_invariant=0.0)),
        (TWO_TAXA, some_parameters(3).of_stems()),
        (TWO_TAXA, some_parameters(4, d=0.0, p_invariant=0.0).of_stems()),
        (TWO_TAXA, some_parameters(**LG, rate=0.5)),
    ]
    results = simulate(*(Draw(process_of(*case), COLUMNS) for case in cases))
    for (tree, values), states in zip(cases, results, strict=True):
        assert states.shape == (len(tree.taxa), COLUMNS)
        assert fit(states, tree, values) > 1e-3

    assert fit(results[0], QUARTET, some_parameters(1, alpha=1.2)) < 1e-6
    assert fit(results[1], QUARTET, some_parameters(5)) < 1e-6
    assert fit(results[3], TWO_TAXA, some_parameters(3, d=5.0).of_stems()) < 1e-6


@pytest.mark.parametrize("values", [some_parameters(), some_parameters().of_stems()])
def test_columns_take_the_rate_category_that_they_are_given(simulate, values):
    categories = np.resize([3, -1, 1], COLUMNS)
    (states,) = simulate(Draw(process_of(TWO_TAXA, values), COLUMNS, categories))
    edges = stats.gamma.ppf([0, 0.25, 0.5, 0.75, 1], values.alpha)
    rates = 4 * np.diff(stats.gamma.cdf(edges, values.alpha + 1)) / (1 - values.p_invariant)
    for category in (1, 3):
        one_rate = replace(values, alpha=None, p_invariant=0.0, rate=rates[category])
        assert fit(states[:, categories == category], TWO_TAXA, one_rate) > 1e-3
    invariant = states[:, categories < 0]
    assert (invariant == invariant[0]).all()
    shares = np.bincount(invariant[0], minlength=len(values.frequencies)) / invariant.shape[1]
    assert shares == pytest.approx(values.frequencies, abs=0.03)


def test_a_seed_fixes_the_draws_and_no_two_are_alike(simulate):
    draws = [Draw(process_of(QUARTET, some_parameters()), 50)] * 2
    first, again, other = (simulate(*draws, seed=seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert len({states.tobytes() for states in first + other}) == 4
