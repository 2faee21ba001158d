"""Statistical proof that the moves keep the posterior. A test fails for 1 seed in 1,000."""

import functools

import numpy as np
import pytest
from scipy import stats

from revwrap.data.alignment import Alignment
from revwrap.data.tree import TreeSample
from revwrap.engine import Sampling
from revwrap.likelihood.starting_tree import parsimony_sets
from revwrap.models.analysis import Priors
from revwrap.models.model import SCHEMES
from revwrap.native.chains import as_chain
from revwrap.native.clades import empty_atlas, learn_atlas
from revwrap.native.engine import NativeEngine
from revwrap.native.generation import Samples
from revwrap.native.lessons import as_lesson
from revwrap.native.scouting import held_from_first_tip
from revwrap.presets import PAPER
from revwrap.runs.rescoring import reference_score
from tests.native.prior_draws import (
    blank_analysis,
    draw_prior,
    draw_tree,
    place,
    prior_p_values,
    simulate,
    started,
)

NO_MOVES = {
    "length_chance": 0.0,
    "interchanges": False,
    "regraft_chance": 0.0,
    "reconnect_chance": 0.0,
    "parameter_effort": 0,
}
MOVES = {
    "lengths": NO_MOVES | {"length_chance": 1.0},
    "interchange": NO_MOVES | {"interchanges": True},
    "regraft": NO_MOVES | {"regraft_chance": 1.0},
    "reconnect": NO_MOVES | {"reconnect_chance": 1.0},
    "redraw": NO_MOVES | {"atlas": True},
    "deep redraw": NO_MOVES | {"atlas": "deep"},
    "fitted": NO_MOVES | {"parameter_effort": 2, "fitted_chance": 1.0},
    "joint": NO_MOVES | {"parameter_effort": 2, "fitted_chance": 0.0, "joint_chance": 1.0},
    "single": NO_MOVES | {"parameter_effort": 2, "fitted_chance": 0.0, "joint_chance": 0.0},
    "revisits": {"revisits": True, "parameter_effort": 0},
    "assigned": {"atlas": True, "assign_chance": 1.0, "parameter_effort": 0},
    "all": {"atlas": True, "revisits": True, "assign_chance": 0.5},
}
FULL = [("GTR+I+G", 12)]
THREE = [("HKY+G", 4), ("F81+I", 12), ("K80+G", 30)]


@pytest.fixture(params=[1, pytest.param(10, marks=pytest.mark.long)], ids=["quick", "long"])
def effort(request):
    return request.param


def assert_none_small(p_values):
    assert min(p_values.values()) > 0.001 / len(p_values), p_values


def misguided_run(analysis, seed):
    """Parsimony gets data that the likelihood lacks, so that no guided proposal is uniform."""
    run, taxa = started(analysis, seed), analysis.alignment.taxa
    bases = np.random.default_rng(seed).integers(2, size=(len(taxa), 12), dtype=np.uint8)
    run.state = run.state._replace(parsimony=parsimony_sets(Alignment.from_bases(taxa, bases)))
    return run


@functools.cache
def lopsided_atlas(taxa):
    """Of random trees with very unequal weights, and lengths that suit no data."""
    rng = np.random.default_rng(taxa)
    trees = [draw_tree(taxa, 0.15, rng) for _ in range(25 * taxa)]
    arrays = (np.array([getattr(tree, name) for tree in trees]) for name in ("parents", "lengths"))
    lesson = as_lesson([held_from_first_tip(TreeSample(trees[0].taxa, *arrays))])
    weights, segments = rng.lognormal(0, 2, len(trees)), rng.geometric(0.3, len(trees))
    atlas = learn_atlas([lesson._replace(weights=weights, segments=np.sort(segments))])
    divisions = np.diff(atlas.starts)
    porosity = (divisions > 0) * rng.integers(3, size=len(divisions))
    slowness = rng.choice([0.05, 0.3, 1.0], len(divisions))
    return atlas._replace(tries=2.5 * (divisions > 1), porosity=porosity, slowness=slowness)


def choose_moves(run, moves):
    taxa = len(run.analysis.alignment.taxa)
    run.use(lopsided_atlas(taxa) if moves.get("atlas") and taxa < 20 else empty_atlas(taxa))
    if moves.get("atlas") == "deep" and taxa < 20:
        # Tries further down would hide a bias in the way there.
        divisions = np.diff(run.state.atlas.starts)
        tries = 20.0 * (divisions == divisions.max())
        run.use(run.state.atlas._replace(tries=tries, porosity=2 * (divisions > 0)))
    # A few arbitrary splits get all the revisits, so the effort differs greatly between trees.
    revisits = np.random.default_rng(taxa).choice(np.uint8([0, 0, 1, 4]), 256)
    run.revisit(revisits * np.uint8(moves.get("revisits", 0)))
    for name in moves.keys() - {"atlas", "revisits"}:
        (run.blocks if name in run.blocks.dtype.names else run.status)[name] = moves[name]


def last_sample(run, draw, moves, generations):
    choose_moves(run, moves)
    place(run, draw)
    return [array[-1:] for array in run.sample(generations)]


def stacked(run, samples):
    return as_chain(run.packing, Samples(*map(np.concatenate, zip(*samples, strict=True))))


def thinned(run, count, interval):
    samples = run.sample(count * interval)
    return as_chain(run.packing, Samples(*(array[::interval] for array in samples)))


@pytest.mark.parametrize("move", MOVES)
def test_each_move_keeps_the_prior(move, effort):
    rng, analysis = np.random.default_rng(1), blank_analysis(6, FULL)
    run = misguided_run(analysis, 1)
    run.burn_in(200, lambda _: None)
    draws = [draw_prior(analysis, rng) for _ in range(1200 * effort)]
    chain = stacked(run, [last_sample(run, draw, MOVES[move], 12) for draw in draws])
    assert_none_small(prior_p_values(chain, analysis))
    # A move that never moved would pass too.
    before = np.sort([draw.tree.lengths[:6] for draw in draws])
    moved = (np.sort(chain.trees.lengths[:, :6]) != before).any(axis=1)
    shapes = (chain.trees.parents != stacked_parents(run, draws)).any(axis=1)
    assert (moved | shapes).mean() > 0.1


def stacked_parents(run, draws):
    return np.concatenate([last_sample(run, draw, NO_MOVES, 1)[3] for draw in draws])


@pytest.mark.parametrize(
    "move", [move for move in MOVES if move not in ("deep redraw", "fitted", "joint", "single")]
)
def test_each_move_keeps_the_posterior(move, effort):
    """The draw that made the data is an exact posterior draw, and must stay one when moved."""
    rng = np.random.default_rng(2)
    analysis = blank_analysis(7, [("HKY+G", 15), ("Poisson", 6)], Priors(branch_rate=8.0))
    if move == "assigned":
        models = [("HKY+I+G", 40), ("Poisson+G", 6), ("JC", 4)]
        analysis = blank_analysis(7, models, Priors(branch_rate=3.0, shape="exponential"))
    samples, gains = [], []
    for seed in range(500 * effort):
        draw = draw_prior(analysis, rng)
        run = started(simulate(analysis, draw, rng), seed)
        before = last_sample(run, draw, NO_MOVES, 1)[0]["log_likelihood"]
        everything = dict.fromkeys(NO_MOVES, 1) | MOVES[move]
        samples.append(last_sample(run, draw, everything, 25))
        gains.append((samples[-1][0]["log_likelihood"] - before).item())
    assert np.std(gains) > 0.3
    p_values = prior_p_values(stacked(run, samples), analysis)
    del p_values["topology"]  # too few replicates for 945 topologies
    assert_none_small(p_values | {"likelihood": stats.ttest_1samp(gains, 0.0).pvalue})


@pytest.mark.parametrize(
    ("count", "models", "priors", "links"),
    [
        (4, [("JC", 12)], Priors(), []),
        (5, FULL, Priors(), []),
        (6, [("TIM2+G", 12)], Priors(branch_rate=10.0, shape="exponential"), []),
        (7, [("K80+I", 12)], Priors(), []),
        (4, THREE, Priors(), []),
        (5, THREE, Priors(branch_rate=10.0), ["er", "alpha"]),
        (4, THREE, Priors(), ["rate", "pi"]),
    ],
)
def test_a_run_without_data_returns_the_prior(count, models, priors, links, effort):
    analysis = blank_analysis(count, models, priors, links)
    run = misguided_run(analysis, 4)
    run.burn_in(400, lambda _: None)
    assert_none_small(prior_p_values(thinned(run, 1500 * effort, 30), analysis))


@pytest.mark.parametrize(
    ("models", "draws"),
    [([("doublet+G", 4)], 250), ([("Poisson+F+I", 1), ("JC", 3)], 250), (THREE, 1000)],
    ids=["doublets", "amino acids", "multipliers"],
)
def test_moves_on_a_fixed_tree_keep_the_prior(models, draws, effort):
    rng = np.random.default_rng(4)
    analysis = blank_analysis(4, models, tree=draw_tree(4, 1, rng))
    run = started(analysis, 4)
    run.burn_in(200, lambda _: None)
    before = [draw_prior(analysis, rng) for _ in range(draws * effort)]
    chain = stacked(run, [last_sample(run, draw, {}, 10) for draw in before])
    assert_none_small(prior_p_values(chain, analysis))
    last = chain.values.columns[-1]
    assert np.mean(chain.values[last] != [draw.row[last] for draw in before]) > 0.5


@pytest.mark.parametrize(("others", "scope"), [([], ""), ([("RJ", 5)], "_a")])
def test_reversible_jump_without_data_returns_the_prior(others, scope, effort):
    analysis = blank_analysis(4, [("RJ+G", 12), *others])
    run = started(analysis, 5)
    run.burn_in(400, lambda _: None)
    chain = thinned(run, 1500 * effort, 20)
    values, p_values = chain.values, prior_p_values(chain, analysis)
    values = values.rename(columns=lambda name: name.replace(scope, ""))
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


def truth_ranks(blank, columns, replicates, rng):
    """Where the values that made the data fall in their posteriors, as shares."""
    ranks = []
    for seed in range(replicates):
        draw = draw_prior(blank, rng)
        analysis = simulate(blank, draw, rng)
        chain = NativeEngine().sampler(analysis, Sampling((seed,), preset=PAPER)).extend(400)[0]
        truth = {column: draw.row[column] for column in ["mu", *columns]} | {
            "TL": draw.tree.length,
            "Likelihood": reference_score(analysis, draw.tree, analysis.values(draw.row)),
        }
        below = {column: (chain.values[column][::20] < truth[column]).sum() for column in truth}
        ranks.append({column: (rank + rng.random()) / 21 for column, rank in below.items()})
    return {column: np.array([rank[column] for rank in ranks]) for column in ranks[0]}


@pytest.mark.parametrize(
    ("models", "links", "columns", "replicates"),
    [
        ([("GTR+I+G", 40)], [], ["alpha", "er[2]", "pi[4]", "p_inv"], 80),
        (
            [("HKY+G", 30), ("K80+G", 15), ("Poisson+G", 10)],
            ["er", "alpha"],
            ["alpha", "er[2]", "pi_a[4]", "rate_a", "rate_b", "rate_c"],
            40,
        ),
        pytest.param([("LG+F+G", 30)], [], ["alpha", "pi[1]", "pi[20]"], 8, marks=pytest.mark.long),
    ],
    ids=["one partition", "linked partitions", "amino acids"],
)
def test_the_whole_model_is_calibrated(models, links, columns, replicates, effort):
    blank = blank_analysis(5, models, links=links)
    ranks = truth_ranks(blank, columns, replicates * effort, np.random.default_rng(6))
    assert_none_small({name: stats.kstest(rank, "uniform").pvalue for name, rank in ranks.items()})


@pytest.mark.long
def test_intervals_for_d_cover_the_truth():
    blank = blank_analysis(5, [("doublet+G", 100)])
    ranks = truth_ranks(blank, ["alpha", "er[2]", "pi[4]", "d"], 200, np.random.default_rng(7))
    covered = int((np.abs(ranks["d"] - 0.5) < 0.475).sum())
    print(f"95% intervals covered d in {covered} of 200 fits")
    p_values = {name: stats.kstest(rank, "uniform").pvalue for name, rank in ranks.items()}
    assert_none_small(p_values | {"coverage": stats.binomtest(covered, 200, 0.95).pvalue})
