"""Statistical proof that the moves keep the posterior. A test fails for 1 seed in 1,000."""

import numpy as np
import pytest
from scipy import stats

from revwrap.data.alignment import NO_PAIRS, Alignment
from revwrap.engine import Sampling
from revwrap.likelihood.starting_tree import parsimony_sets
from revwrap.models.analysis import Analysis, Priors
from revwrap.models.model import SCHEMES, Model
from revwrap.native.chains import as_chain
from revwrap.native.engine import NativeEngine
from revwrap.native.run import Run, Samples
from tests.native.prior_draws import (
    draw_prior,
    draw_tree,
    place,
    prior_p_values,
    simulate,
    taxon_names,
)

NO_MOVES = {
    "length_updates": False,
    "interchanges": False,
    "regraft_chance": 0.0,
    "reconnect_chance": 0.0,
    "parameter_updates": 0,
}
MOVES = {
    "lengths": NO_MOVES | {"length_updates": True},
    "interchange": NO_MOVES | {"interchanges": True},
    "regraft": NO_MOVES | {"regraft_chance": 1.0},
    "reconnect": NO_MOVES | {"reconnect_chance": 1.0},
    "independent": NO_MOVES | {"parameter_updates": 6, "independent_chance": 1.0},
    "joint": NO_MOVES | {"parameter_updates": 6, "independent_chance": 0.0, "joint_chance": 1.0},
    "single": NO_MOVES | {"parameter_updates": 6, "independent_chance": 0.0, "joint_chance": 0.0},
    "all": {},
}
FULL = Model.parse("GTR+I+G")


@pytest.fixture(params=[1, pytest.param(10, marks=pytest.mark.long)], ids=["quick", "long"])
def effort(request):
    return request.param


def assert_none_small(p_values):
    assert min(p_values.values()) > 0.001 / len(p_values), p_values


def without_data(count, model=FULL, priors=Priors()):  # noqa: B008
    blank = Alignment.from_bases(taxon_names(count), np.full((count, 12), 4, dtype=np.uint8))
    return Analysis.of(blank, model, priors, np.array([[0, 1]]) if model.doublet else NO_PAIRS)


def misguided_run(analysis, seed):
    """Parsimony gets data that the likelihood lacks, so that no guided proposal is uniform."""
    run, taxa = Run(analysis, seed), analysis.alignment.taxa
    bases = np.random.default_rng(seed).integers(2, size=(len(taxa), 12), dtype=np.uint8)
    run.state = run.state._replace(parsimony=parsimony_sets(Alignment.from_bases(taxa, bases)))
    return run


def last_sample(run, draw, moves, generations):
    for name, value in moves.items():
        run.status[name] = value
    place(run, draw)
    return [array[-1:] for array in run.sample(generations)]


def stacked(analysis, samples):
    return as_chain(analysis, Samples(*map(np.concatenate, zip(*samples, strict=True))))


def thinned(run, count, interval):
    samples = run.sample(count * interval)
    return as_chain(run.analysis, Samples(*(array[::interval] for array in samples)))


@pytest.mark.parametrize("move", MOVES)
def test_each_move_keeps_the_prior(move, effort):
    rng, analysis = np.random.default_rng(1), without_data(6)
    run = misguided_run(analysis, 1)
    run.burn_in(200, lambda _: None)
    draws = [draw_prior(6, FULL, analysis.priors, rng) for _ in range(1200 * effort)]
    chain = stacked(analysis, [last_sample(run, draw, MOVES[move], 12) for draw in draws])
    assert_none_small(prior_p_values(chain, analysis))
    # A move that never moved would pass too.
    before = np.sort([draw.tree.lengths[:6] for draw in draws])
    moved = (np.sort(chain.trees.lengths[:, :6]) != before).any(axis=1)
    shapes = (chain.trees.parents != stacked_parents(run, draws)).any(axis=1)
    assert (moved | shapes).mean() > 0.1


def stacked_parents(run, draws):
    return np.concatenate([last_sample(run, draw, NO_MOVES, 1)[1] for draw in draws])


@pytest.mark.parametrize("move", ["lengths", "interchange", "regraft", "reconnect", "all"])
def test_each_move_keeps_the_posterior(move, effort):
    """The draw that made the data is an exact posterior draw, and must stay one when moved."""
    rng, model, priors = np.random.default_rng(2), Model.parse("HKY+G"), Priors(branch_rate=8.0)
    samples, gains = [], []
    for seed in range(500 * effort):
        draw = draw_prior(7, model, priors, rng)
        analysis = Analysis.of(simulate(draw, 25, rng), model, priors)
        run = Run(analysis, seed)
        before = last_sample(run, draw, NO_MOVES, 1)[0]["log_likelihood"]
        everything = dict.fromkeys(NO_MOVES, 1) | MOVES[move]
        samples.append(last_sample(run, draw, everything, 25))
        gains.append((samples[-1][0]["log_likelihood"] - before).item())
    assert np.std(gains) > 0.3
    p_values = prior_p_values(stacked(analysis, samples), analysis)
    del p_values["topology"]  # too few replicates for 945 topologies
    assert_none_small(p_values | {"likelihood": stats.ttest_1samp(gains, 0.0).pvalue})


@pytest.mark.parametrize(
    ("count", "name", "priors"),
    [
        (4, "JC", Priors()),
        (5, "GTR+I+G", Priors()),
        (6, "TIM2+G", Priors(branch_rate=10.0, shape="exponential")),
        (7, "K80+I", Priors()),
    ],
)
def test_a_run_without_data_returns_the_prior(count, name, priors, effort):
    analysis = without_data(count, Model.parse(name), priors)
    run = misguided_run(analysis, 3)
    run.burn_in(400, lambda _: None)
    assert_none_small(prior_p_values(thinned(run, 2000 * effort, 30), analysis))


def test_a_doublet_run_without_data_returns_the_prior(effort):
    rng, blank = np.random.default_rng(4), without_data(4, Model.parse("doublet+G"))
    analysis = Analysis.of(
        blank.alignment, blank.model, blank.priors, blank.pairs, draw_tree(4, 1, rng)
    )
    run = Run(analysis, 4)
    run.burn_in(400, lambda _: None)
    draws = [draw_prior(4, analysis.model, analysis.priors, rng) for _ in range(250 * effort)]
    chain = stacked(analysis, [last_sample(run, draw, {}, 20) for draw in draws])
    assert_none_small(prior_p_values(chain, analysis))


def test_reversible_jump_without_data_returns_the_prior(effort):
    analysis = without_data(4, Model.parse("RJ+G"))
    run = Run(analysis, 5)
    run.burn_in(400, lambda _: None)
    chain = thinned(run, 1500 * effort, 20)
    values, p_values = chain.values, prior_p_values(chain, analysis)
    submodels = values["submodel"].to_numpy(dtype=int) - 1
    p_values["submodel"] = stats.chisquare(np.bincount(submodels, minlength=203)).pvalue
    for switch in ("free_frequencies", "use_gamma"):
        p_values[switch] = stats.binomtest(int(values[switch].sum()), len(values)).pvalue
    free = values[values["free_frequencies"] == 1]
    p_values["pi"] = stats.kstest(free["pi[1]"], stats.beta(1, 3).cdf).pvalue
    sizes = np.array([SCHEMES[submodel].count("0") for submodel in submodels])
    totals, sizes = (values["er[1]"] * sizes)[sizes < 6], sizes[sizes < 6]
    p_values["er"] = stats.kstest(stats.beta.cdf(totals, sizes, 6 - sizes), "uniform").pvalue
    assert_none_small(p_values)


def truth_ranks(name, count, sites, pairs, replicates, rng):
    """Where the values that made the data fall in their posteriors, as shares."""
    model, priors, ranks = Model.parse(name), Priors(), []
    paired = np.arange(sites, sites + 2 * pairs).reshape(-1, 2)
    for seed in range(replicates):
        draw = draw_prior(count, model, priors, rng)
        analysis = Analysis.of(simulate(draw, sites, rng, pairs), model, priors, paired)
        chain = NativeEngine().sampler(analysis, Sampling((seed,), paper=True)).extend(400)[0]
        values = draw.parameters
        truth = {
            "TL": draw.tree.length,
            "mu": draw.mu,
            "alpha": values.alpha,
            "er[2]": values.exchangeabilities[1],
            "pi[4]": values.frequencies[3],
            "Likelihood": NativeEngine().log_likelihood(
                analysis.alignment, draw.tree, values, paired
            ),
        } | ({"d": values.d} if pairs else {"p_inv": values.p_invariant})
        below = {column: (chain.values[column][::20] < truth[column]).sum() for column in truth}
        ranks.append({column: (rank + rng.random()) / 21 for column, rank in below.items()})
    return {column: np.array([rank[column] for rank in ranks]) for column in ranks[0]}


def test_the_whole_model_is_calibrated(effort):
    ranks = truth_ranks("GTR+I+G", 5, 40, 0, 80 * effort, np.random.default_rng(6))
    assert_none_small({name: stats.kstest(rank, "uniform").pvalue for name, rank in ranks.items()})


@pytest.mark.long
def test_intervals_for_d_cover_the_truth():
    ranks = truth_ranks("doublet+G", 5, 30, 30, 200, np.random.default_rng(7))
    covered = int((np.abs(ranks["d"] - 0.5) < 0.475).sum())
    print(f"95% intervals covered d in {covered} of 200 fits")
    p_values = {name: stats.kstest(rank, "uniform").pvalue for name, rank in ranks.items()}
    assert_none_small(p_values | {"coverage": stats.binomtest(covered, 200, 0.95).pvalue})
