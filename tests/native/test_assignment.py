import numpy as np
import pytest
from scipy import special

from revwrap import reference
from revwrap.likelihood.lanes import WIDTH
from revwrap.native.tuning import tune_tours
from tests.native.prior_draws import blank_analysis, draw_prior, place, simulate, started
from tests.native.test_target import NO_MOVES, choose_moves

DRAWS = 2000


def placed(taxa, model, sites, length):
    rng, blank = np.random.default_rng(1), blank_analysis(taxa, [(model, sites)])
    draw = draw_prior(blank, rng)
    draw.tree.lengths[:-1] = length
    draw.row |= {"alpha": 0.7, "p_inv": 0.4}
    run = started(simulate(blank, draw, rng), 1)
    place(run, draw)
    return run, draw


@pytest.mark.parametrize("model", ["GTR+I+G", "Poisson+G"])
def test_categories_are_drawn_from_the_reference_posterior(model):
    run, draw = placed(6, model, 80, 0.2)
    choose_moves(run, NO_MOVES | {"assign_chance": 1.0})
    (part,), (patterns,), totals = run.state.pruning.parts, run.packing.patterns, 0
    drawn = run.state.pruning.values[part["drawn"] :][: 4 * WIDTH * part["blocks"]].reshape(4, -1)
    for _ in range(DRAWS):
        run.sample(1)
        totals = totals + drawn.T[: len(patterns.counts)]

    process = reference.process_of(draw.tree, *run.analysis.values(draw.row))
    logs = reference.category_log_likelihoods(patterns.masks.T.tolist(), process)
    chances = special.softmax(logs, axis=1)
    invariant = chances[:, 4:].sum(axis=1, keepdims=True)
    chances = chances[:, :4] + invariant / 4  # a site of any category may be invariant
    sites = DRAWS * patterns.counts[:, None]
    errors = (totals - sites * chances) / np.sqrt(sites * chances * (1 - chances) + 1)
    assert np.abs(errors).max() < 4.5


@pytest.mark.parametrize(
    ("taxa", "model", "sites", "assigned"),
    [(60, "JC+G", 600, True), (60, "JC", 600, False), (8, "JC+G", 20_000, False)],
)
def test_categories_are_assigned_only_where_that_pays(taxa, model, sites, assigned):
    run = placed(taxa, model, sites, 0.05)[0]
    run.sample(1)
    tune_tours(run.state, 1, leaping=True)
    assert run.status["assign_chance"] == pytest.approx(0.9 * assigned, abs=0.02)
