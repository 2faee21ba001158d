import dataclasses
import itertools

import numpy as np
import pytest
from scipy.linalg import expm

from revwrap import reference
from revwrap.data.alignment import MISSING, Alignment
from revwrap.data.parameters import Parameters
from revwrap.likelihood.column_kernels import BATCH, screen_pairs
from revwrap.likelihood.column_scorer import ColumnScorer
from revwrap.likelihood.starting_tree import random_tree
from revwrap.models.rates import gamma_rates, rate_matrix


def case(taxa, sites):
    rng = np.random.default_rng(taxa)
    tree = random_tree(tuple(f"t{n}" for n in range(taxa)), 0.2, rng)
    parameters = Parameters(*(rng.gamma(3, size=size) for size in (6, 4)), alpha=0.6)
    return tree, parameters, rng.integers(5, size=(taxa, sites), dtype=np.uint8), rng


@pytest.mark.parametrize("taxa", [4, 9, 80])
@pytest.mark.parametrize("paired", [False, True])
def test_each_item_scores_as_in_the_reference(taxa, paired):
    tree, parameters, bases, rng = case(taxa, 40)
    parameters = dataclasses.replace(parameters, doublet_frequencies=rng.gamma(2, size=16), d=1.5)
    members = rng.integers(40, size=(BATCH + 21, 1 + paired))
    scorer = ColumnScorer(tree, paired)
    scorer.set_process(parameters, gamma_rates(0.6))
    found = scorer.log_likelihoods(bases, members)
    for item in (0, BATCH - 1, BATCH + 20):
        alignment = Alignment.from_bases(tree.taxa, bases[:, members[item]])
        pairs = np.array([[0, 1]])[: int(paired)]
        expected = reference.log_likelihood(alignment, tree, parameters, pairs)
        assert found[item] == pytest.approx(expected, rel=1e-5, abs=1e-5)


def test_branch_posteriors_match_a_sum_over_all_histories():
    tree, parameters, bases, _ = case(4, BATCH + 3)
    rates, nodes = [0.3, 2.0], len(tree.parents)
    scorer = ColumnScorer(tree)
    scorer.set_process(parameters, np.array(rates))
    found = scorer.branch_ends(bases, np.arange(BATCH + 3)).reshape(BATCH + 3, -1, 16)
    matrix = rate_matrix(parameters.exchangeabilities, parameters.frequencies, 0.0)
    histories = np.array(list(itertools.product(range(4), repeat=nodes)))
    ends = 4 * histories[:, tree.parents[:-1]] + histories[:, :-1]
    chances = 0.0
    for rate in rates:
        steps = np.array([expm(matrix * rate * length).ravel() for length in tree.lengths[:-1]])
        chances += steps[range(nodes - 1), ends].prod(axis=1)
    chances *= parameters.frequencies[histories[:, -1]]
    for posterior, column in zip(found, bases.T, strict=True):
        weights = chances * ((histories[:, :4] == column) | (column == MISSING)).all(axis=1)
        expected = [np.bincount(branch, weights / weights.sum()) for branch in ends.T]
        np.testing.assert_allclose(posterior, expected, atol=1e-5)


@pytest.mark.parametrize("taxa", [5, 200])
def test_the_screen_finds_the_largest_product(taxa):
    tree, parameters, bases, rng = case(taxa, 37)
    scorer = ColumnScorer(tree)
    scorer.set_process(parameters, gamma_rates(0.6))
    posteriors = scorer.branch_posteriors(bases, np.arange(37))
    ratios = rng.lognormal(size=(2 * taxa - 3, 16, 16)).astype(np.float32)
    ratios += ratios.swapaxes(1, 2)
    best, partners = np.full(37, -np.inf, np.float32), np.zeros(37, dtype=np.int64)
    screen_pairs(posteriors, ratios, best, partners)
    columns = scorer.branch_ends(bases, np.arange(37)).reshape(37, -1, 16).swapaxes(0, 1)
    columns = columns.astype(float)
    expected = np.log2(columns @ ratios @ columns.swapaxes(1, 2)).sum(axis=0)
    np.fill_diagonal(expected, -np.inf)
    # The kernel's logarithm is linear between powers of two, and 1 too large.
    np.testing.assert_allclose(best - 1, expected.max(axis=1), atol=0.09)
    np.testing.assert_allclose(expected[range(37), partners], expected.max(axis=1), atol=1e-3)
