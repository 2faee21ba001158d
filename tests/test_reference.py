import itertools
import math

import numpy as np
import pytest
from scipy.linalg import expm

from revwrap.data.alignment import Alignment
from revwrap.data.newick import parse_newick
from revwrap.data.parameters import Parameters
from revwrap.reference import log_likelihood, rate_categories, transition_probabilities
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
    assert np.allclose(transition_probabilities(rates.tolist())(time), expected, rtol=1e-9, atol=0)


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
