"""Both engines' simulators against exact pattern probabilities from the reference likelihood."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from revwrap import reference
from revwrap.data.alignment import NO_PAIRS, Alignment
from revwrap.data.newick import parse_newick
from revwrap.engine import Draw
from revwrap.runs.engines import choose_engine
from revwrap.settings import EngineSettings
from tests.revbayes.cases import some_parameters

QUARTET = parse_newick("((d:0.05,b:0.6):0.3,c:0.2,a:0.4);")
TWO_TAXA = parse_newick("(b:0.1,a:0.5);")
TRIPLET = parse_newick("(b:0.1,a:0.5,c:0.2);")
COLUMNS = 20_000


@pytest.fixture
def simulate(engine):
    chosen = choose_engine(EngineSettings(engine=engine))
    return lambda *draws, seed=1: list(chosen.simulate(draws, seed))


def fit(bases, tree, parameters, width):
    """The chi-square p-value of sites (`width` 1) or of adjacent pairs (2)."""
    taxa = len(tree.taxa)
    pairs = np.array([[0, 1]]) if width == 2 else NO_PAIRS
    patterns = np.array(list(itertools.product(range(4), repeat=taxa * width)), dtype=np.uint8)
    alignments = (Alignment.from_bases(tree.taxa, cells.reshape(taxa, width)) for cells in patterns)
    exact = np.exp([reference.log_likelihood(a, tree, parameters, pairs) for a in alignments])
    assert exact.sum() == pytest.approx(1)
    cells = bases.reshape(taxa, -1, width).swapaxes(1, 2).reshape(taxa * width, -1)
    seen = np.bincount(np.ravel_multi_index(cells, [4] * len(cells)), minlength=len(exact))
    expected = exact * seen.sum()
    bins = np.where(expected < 5, expected.argmin(), np.arange(len(exact)))
    seen, expected = (np.bincount(bins, counts)[np.unique(bins)] for counts in (seen, expected))
    return stats.chisquare(seen, expected).pvalue


def test_each_draw_has_its_own_tree_and_parameters(simulate):
    draws = [
        Draw(QUARTET, some_parameters(1), COLUMNS),
        Draw(TRIPLET, some_parameters(2, alpha=None, p_invariant=0.0), COLUMNS),
        Draw(TWO_TAXA, some_parameters(3), COLUMNS, pairs=COLUMNS),
        Draw(TWO_TAXA, some_parameters(4, d=0.0, p_invariant=0.0), 0, pairs=COLUMNS),
    ]
    results = simulate(*draws)
    for draw, bases in zip(draws, results, strict=True):
        assert bases.shape == (len(draw.tree.taxa), draw.sites + 2 * draw.pairs)
        for width, part in enumerate(np.split(bases, [draw.sites], axis=1), 1):
            assert not part.size or fit(part, draw.tree, draw.parameters, width) > 1e-3

    assert fit(results[0], QUARTET, some_parameters(1, alpha=1.0), 1) < 1e-6
    assert fit(results[2][:, COLUMNS:], TWO_TAXA, some_parameters(3, d=10.0), 2) < 1e-6


def test_columns_take_the_rate_category_that_they_are_given(simulate):
    parameters = some_parameters()
    categories = np.resize([3, -1, 1], COLUMNS)
    (bases,) = simulate(Draw(TWO_TAXA, parameters, COLUMNS, COLUMNS, categories, categories))
    edges = stats.gamma.ppf([0, 0.25, 0.5, 0.75, 1], parameters.alpha)
    rates = 4 * np.diff(stats.gamma.cdf(edges, parameters.alpha + 1))
    one_rate = replace(parameters, alpha=None, p_invariant=0.0)
    for width, part in enumerate(np.split(bases, [COLUMNS], axis=1), 1):
        for category in (1, 3):
            rate = rates[category] / (1 - parameters.p_invariant)
            tree = replace(TWO_TAXA, lengths=TWO_TAXA.lengths * rate)
            chosen = part[:, np.repeat(categories == category, width)]
            assert fit(chosen, tree, one_rate, width) > 1e-3
        invariant = part[:, np.repeat(categories < 0, width)]
        assert (invariant == invariant[0]).all()
    shares = np.bincount(bases[0, :COLUMNS][categories < 0]) / (categories < 0).sum()
    assert shares == pytest.approx(parameters.frequencies, abs=0.025)


def test_a_seed_fixes_the_draws_and_no_two_are_alike(simulate):
    draws = [Draw(QUARTET, some_parameters(), 50, pairs=10)] * 2
    first, again, other = (simulate(*draws, seed=seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert len({bases.tobytes() for bases in first + other}) == 4
