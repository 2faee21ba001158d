import itertools
import math

import numpy as np
import pytest
from scipy.linalg import expm

from revwrap import reference
from revwrap.data.alignment import NO_STATE, Alignment
from revwrap.data.newick import parse_newick
from revwrap.data.parameters import Parameters
from revwrap.data.process import Process
from revwrap.data.tree import Tree
from revwrap.reference import log_likelihood, rate_categories, transition_probabilities
from revwrap.runs.any_process import simulate
from tests.data.strategies import random_tree

draw = np.random.default_rng(1).random
PARAMETERS = Parameters(draw(6), draw(4), 0.4, 0.2, draw(16), 3.0)
ONE_PAIR = np.array([[0, 1]])


def score(tree, rows, parameters=PARAMETERS, *pairs):
    bases = np.array(rows, dtype=np.uint8).reshape(len(tree.taxa), -1)
    return log_likelihood(Alignment.from_bases(tree.taxa, bases), tree, parameters, *pairs)


def test_two_taxa_under_jukes_and_cantor():
    same = 1 / 4 + 3 / 4 * math.exp(-4 / 3 * 0.3)
    expected = math.log(same / 4) + math.log((1 - same) / 12)
    tree = parse_newick("(a:0.1,b:0.2);")
    assert score(tree, [[0, 1], [0, 2]], Parameters()) == pytest.approx(expected, rel=1e-13)


@pytest.mark.parametrize("time", [1e-9, 0.3, 7.0, 1e4])
def test_transition_probabilities(time):
    rates = draw((5, 5)) * (1 - np.eye(5))
    expected = expm((rates - np.diag(rates.sum(axis=1))) * time)
    assert np.allclose(
        transition_probabilities(rates, np.array([time])), expected, rtol=1e-9, atol=0
    )


def test_gamma_rates_are_yangs():
    """The example in Yang (1994), J. Mol. Evol. 39:306."""
    rates = [rate for _, rate in rate_categories(0.5, 0)]
    assert rates == pytest.approx([0.0334, 0.2519, 0.8203, 2.8944], abs=5e-5)


def test_the_probabilities_of_all_patterns_sum_to_one():
    tree = parse_newick("(a:0.1,b:0,(c:0.3,d:2):0.1);")
    patterns = itertools.product(range(4), repeat=4)
    assert sum(math.exp(score(tree, pattern)) for pattern in patterns) == pytest.approx(1)


def test_a_half_missing_pair_sums_over_only_its_missing_base():
    tree = parse_newick("(a:0.1,b:0.2,c:0.3);")
    *known, missing = (
        math.exp(score(tree, [[0, 3], [1, 2], [2, base]], PARAMETERS, ONE_PAIR))
        for base in range(5)
    )
    assert missing == pytest.approx(sum(known), rel=1e-12)


def test_doublets_without_double_changes_are_gtr_on_each_site():
    tree = parse_newick("(a:0.1,b:0.2,c:0.3);")
    uniform = Parameters(PARAMETERS.exchangeabilities, doublet_frequencies=np.ones(16), d=0)
    rows = [[0, 3], [1, 2], [2, 2]]
    assert score(tree, rows, uniform, ONE_PAIR) == pytest.approx(score(tree, rows, uniform))


def test_a_polytomy_scores_as_its_resolution():
    rng = np.random.default_rng(3)
    tree, rows = random_tree("abcdefghijkl", rng), rng.integers(5, size=(12, 9))
    assert len(tree.binary().parents) > len(tree.parents)
    assert score(tree, rows) == pytest.approx(score(tree.binary(), rows), rel=1e-12)


def test_thousands_of_taxa_do_not_underflow():
    star = parse_newick("(" + ",".join(f"t{i}:0.1" for i in range(4000)) + ");")
    same = 1 / 4 + 3 / 4 * math.exp(-4 / 3 * 0.1)
    expected = 1000 * math.log(same) + 3000 * math.log((1 - same) / 3)
    assert score(star, np.repeat(range(4), 1000), Parameters()) == pytest.approx(expected)
    ladder = "(" * 2999 + "t0:99" + "".join(f",t{i}:99):0.1" for i in range(1, 3000))
    assert score(parse_newick(ladder), [0] * 3000, Parameters()) == pytest.approx(
        -3000 * math.log(4)
    )


def test_impossible_data():
    assert score(parse_newick("(a:0,b:0,c:1);"), [0, 1, 2]) == -math.inf


def general_process(shape, unseen=""):
    """Three irreversible states on ((a, b), c), d), where b is an ancestor of a."""
    lengths = np.array([0.3, 0, 0.8, 1.5, 0.4, 0.2, 0])
    tree = Tree(tuple("abcd"), np.array([4, 4, 5, 6, 5, 6, -1], dtype=np.int32), lengths)
    matrix = np.random.default_rng(2).random((*shape, 3, 3)) * (1 - np.eye(3))
    matrix -= matrix.sum(axis=-1, keepdims=True) * np.eye(3)
    roots = np.array([[0.1, 0.2, 0.7], [0.5, 0.5, 0]])
    return Process(tree, matrix, roots, np.array([0.2, 1.7]), np.array([0.3, 0.7]), unseen)


def summed_over_histories(process):
    """The probability of every character, with one axis for each taxon."""
    matrices, total = np.broadcast_to(process.matrix, (7, 2, 3, 3)), 0
    for k, (rate, weight) in enumerate(zip(process.rates, process.weights, strict=True)):
        steps = [expm(matrices[n, k] * rate * process.tree.lengths[n]) for n in range(6)]
        total += weight * np.einsum("xa,xb,yc,zd,yx,zy,z->abcd", *steps, process.roots[k])
    return total


@pytest.mark.parametrize("shape", [(), (2,), (7, 1), (7, 2)])
def test_any_matrices_over_branches_and_categories(shape):
    process = general_process(shape)
    chances = summed_over_histories(process)
    expected = math.log(chances[0, 1, 2, 0]) + math.log(chances[1, :, 0, 1:].sum())
    assert reference.score([[1, 2, 4, 1], [2, 7, 1, 6]], process) == pytest.approx(expected, 1e-12)


@pytest.mark.parametrize(
    ("unseen", "seen"),
    [
        ("constant", lambda states: len(set(states)) > 1),
        ("uninformative", lambda states: sum(states.count(x) > 1 for x in range(3)) > 1),
    ],
)
def test_characters_are_scored_and_simulated_given_that_they_were_seen(unseen, seen):
    process = general_process((7, 2), unseen)
    chances = summed_over_histories(process)
    chances *= np.reshape([seen(states) for states in np.ndindex(chances.shape)], chances.shape)
    chances /= chances.sum()
    assert reference.score([[1, 1, 4, 4]], process) == pytest.approx(math.log(chances[0, 0, 2, 2]))
    drawn = simulate(process, np.zeros((4, 20000), dtype=bool), np.random.default_rng(4))
    counts = np.histogramdd(drawn.T, [range(4)] * 4)[0]
    assert (abs(counts - 20000 * chances) <= 4 * np.sqrt(20000 * chances)).all()


def test_a_character_is_variable_among_the_taxa_scored_for_it():
    process = general_process((), "constant")
    chances = summed_over_histories(process).sum(axis=(0, 1))
    expected = math.log(chances[0, 2] / (1 - chances.trace()))
    assert reference.score([[7, 7, 1, 4]], process) == pytest.approx(expected)
    missing = np.repeat([[True], [True], [False], [False]], 50, axis=1)
    drawn = simulate(process, missing, np.random.default_rng(5))
    assert (drawn[:2] == NO_STATE).all()
    assert (drawn[2] != drawn[3]).all()
