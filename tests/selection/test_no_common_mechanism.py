import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import expm

from revwrap.data.alignment import Alignment
from revwrap.data.newick import parse_newick
from revwrap.data.parameters import Parameters
from revwrap.models.model import Model
from revwrap.selection.no_common_mechanism import (
    OWN_MATRICES,
    SHARED_MATRIX,
    TUFFLEY_STEEL,
    fit_drawn_lengths,
    no_common_mechanism,
)

TREE = parse_newick("((a:1,b:1):1,c:1,d:1);")
RATES, SHARES, MEAN, SITES = (
    np.array([1, 5, 2, 1, 7, 1]),
    np.array([0.4, 0.1, 0.2, 0.3]),
    0.3,
    20_000,
)


def gtr(rates, shares):
    """A stack of matrices, each of mean rate 1."""
    matrix = np.zeros((len(rates), 4, 4))
    matrix[:, *np.triu_indices(4, 1)] = rates
    matrix = (matrix + matrix.swapaxes(1, 2)) * shares[:, None]
    leaving = matrix.sum(axis=2)
    return (matrix - leaving[:, None] * np.eye(4)) / (leaving * shares).sum(axis=1)[:, None, None]


def drawn_transitions(rng, own_matrices):
    """One for each site, from parameters that are drawn as the model says."""
    matrices = gtr(RATES[None], SHARES[None])
    if own_matrices:
        matrices = gtr(rng.dirichlet(np.ones(6), SITES), rng.dirichlet(np.ones(4), SITES))
    values, vectors = np.linalg.eig(matrices)
    growth = np.exp(values * rng.exponential(MEAN, (SITES, 1)))
    return ((vectors * growth[:, None]) @ np.linalg.inv(vectors)).real


def score_with(transitions, root, alignment):
    a, b, c, d = (transitions[:, bases] for bases in alignment.bases)
    return np.log(root @ (transitions @ (a * b) * c * d)).sum()


@pytest.mark.parametrize("name", [SHARED_MATRIX, OWN_MATRICES])
def test_the_integrals_are_the_averages_of_simulated_branches(name):
    rng, own = np.random.default_rng(1), name == OWN_MATRICES
    root = np.full(4, 0.25) if own else SHARES
    states, average = {5: rng.choice(4, SITES, p=root)}, 0
    for node in reversed(range(5)):
        transitions = drawn_transitions(rng, own)
        chances = transitions[np.arange(SITES), states[TREE.parents[node]]].cumsum(axis=1)
        states[node] = (rng.random((SITES, 1)) > chances).sum(axis=1)
        average += transitions.mean(axis=0) / 5
    alignment = Alignment.from_bases(TREE.taxa, np.array([states[tip] for tip in range(4)]))
    row = no_common_mechanism(alignment, TREE).loc[name]
    assert row["mean_length"] == pytest.approx(MEAN, rel=0.025)
    # The estimates gain half a chi-square, and the average has its own error.
    assert row["log_likelihood"] == pytest.approx(score_with(average, root, alignment), abs=12)


def test_the_shared_matrix_is_scored_as_quadrature_scores_it(simulated):
    even = replace(TREE, lengths=TREE.lengths * MEAN)
    alignment, _ = simulated(Parameters(RATES, SHARES), tree=even)
    score, mean, estimate = fit_drawn_lengths(alignment, TREE, Model.parse("GTR"), 0.1)
    found = estimate.parameters
    (matrix,) = gtr(found.exchangeabilities[None], found.frequencies[None])
    points = zip(*np.polynomial.laguerre.laggauss(20), strict=True)
    average = sum(weight * expm(matrix * mean * length) for length, weight in points)
    assert score == pytest.approx(score_with(average, found.frequencies, alignment), abs=1e-3)


def test_tuffley_and_steel_ignore_a_column_of_gaps():
    bases = np.array([[0, 0, 0, 4], [0, 0, 1, 4], [0, 2, 0, 4], [0, 2, 1, 4]], dtype=np.uint8)
    row = no_common_mechanism(Alignment.from_bases(TREE.taxa, bases), TREE).loc[TUFFLEY_STEEL]
    assert row["log_likelihood"] == pytest.approx(math.log(4**-1 * 4**-2 * 4**-3))
    assert row["parameters"] == 15
