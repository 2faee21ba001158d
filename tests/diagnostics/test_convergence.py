import math
from dataclasses import replace

import numpy as np
import pytest

from revwrap.data.chain import Chain, elements
from revwrap.diagnostics.burnin import choose_burnin
from revwrap.diagnostics.convergence import RULES, assess
from tests.diagnostics.synthetic import make_chain, make_runs, some_probabilities, sticky_states

PROBABILITIES = some_probabilities(10)


@pytest.fixture
def rng():
    return np.random.default_rng(5)


@pytest.fixture
def runs(rng):
    return make_runs(rng, PROBABILITIES)


def changed(chain, **columns):
    return replace(chain, values=chain.values.assign(**columns))


def test_well_mixed_runs_converge(runs):
    result = assess(runs)
    assert (result.converged, result.growth, result.advice) == (True, 1, "")
    assert result.parameters.loc["alpha", "ess"] == pytest.approx(4000 / 3, rel=0.2)
    assert result.splits.loc["t000, t001", "frequency"] == pytest.approx(
        PROBABILITIES[0, 2], abs=0.04
    )
    assert assess(runs, "paper").converged


def test_strict_wants_the_ess_in_every_run(rng, runs):
    assert "ESS is below 625 per run" in assess(runs, "strict").verdict
    assert assess(make_runs(rng, PROBABILITIES, samples=3000), "strict").converged


def test_strict_compares_whole_distributions(rng):
    first, second = make_runs(rng, PROBABILITIES, runs=2, samples=3000)
    two_points = changed(second, alpha=rng.choice([-1, 1], 3000) + rng.normal(0, 0.01, 3000))
    assert "distributions of alpha differ" in assess([first, two_points], "strict").verdict


@pytest.mark.parametrize("seeds", [40, pytest.param(1000, marks=pytest.mark.long)])
def test_many_splits_seldom_raise_a_false_alarm(seeds):
    probabilities = some_probabilities(40)
    sets = (make_runs(np.random.default_rng(s), probabilities, rho=0.65) for s in range(seeds))
    alarms = sum("disagree" in assess(runs).verdict for runs in sets)
    assert alarms <= 2 + 0.015 * seeds


def test_the_growth_estimate_is_about_right(rng):
    result = assess(make_runs(rng, PROBABILITIES, rho=0.9))
    assert "ESS is below 400" in result.verdict
    assert 400 / (4000 / 19) < result.growth < 5


@pytest.mark.parametrize("visit", [slice(None), slice(700, None), slice(400, 550)])
def test_a_peak_that_one_run_alone_stays_on_is_caught(rng, visit):
    """The shorter visits leave the pooled frequency under 0.1, where no ESS is required."""
    states = [sticky_states(rng, 1000, PROBABILITIES, 0.5) for _ in range(4)]
    for run in states:
        run[:, 0] = 0
    states[2][visit, 0] = 1
    result = assess([make_chain(rng, run) for run in states])
    assert "the runs disagree on 2 splits, most on {t00" in result.verdict
    assert result.asdsf < 0.05


@pytest.mark.parametrize("rule", RULES)
def test_identical_stuck_and_lone_runs_never_converge(runs, rule):
    frozen = runs[0].take(np.zeros(1000, dtype=int))
    cases = {
        "runs 1 and 3 are identical": [*runs[:2], runs[0]],
        "runs 1 and 2 are identical": [runs[0], runs[0].take(slice(100, 900))],
        "run 1 never moved": [frozen, frozen],
        "one run cannot": runs[:1],
    }
    for finding, chains in cases.items():
        result = assess(chains, rule)
        assert finding in result.verdict
        assert math.isinf(result.growth)
    assert "alpha never moved" in assess([changed(runs[0], alpha=0.0), *runs[1:]], rule).verdict


@pytest.mark.parametrize("rule", ["default", "paper"])
def test_runs_on_a_fixed_tree_are_judged_by_their_parameters(runs, rule):
    fixed = [Chain(run.values.drop(columns="TL").assign(held=0.3)) for run in runs]
    result = assess(fixed, rule)
    assert result.converged
    assert (result.asdsf, result.psrf_tree_length, len(result.splits)) == (None, None, 0)
    apart = changed(fixed[0], alpha=fixed[0].values["alpha"] + 2)
    assert "for alpha" in assess([apart, *fixed[1:]], rule).verdict


def test_one_certain_topology_is_no_obstacle(rng):
    assert assess(make_runs(rng, np.tile([1, 0, 0], (5, 1)))).converged


def test_model_choices_are_judged_as_events(rng, runs):
    def with_choices(run, shares):
        submodel = rng.choice([1.0, 50.0, 99.0], 1000, p=shares)
        return changed(run, submodel=submodel, use_gamma=1.0 * (rng.random(1000) < 0.999))

    jumping = [with_choices(run, [0.25, 0.5, 0.25]) for run in runs]
    assert assess(jumping).converged
    same_mean = with_choices(runs[0], [0.4, 0.2, 0.4])
    assert "most on {submodel = 50}" in assess([same_mean, *jumping[1:]]).verdict


def test_a_parameter_that_is_seldom_switched_on_is_not_stuck(rng, runs):
    free = np.zeros((4, 1000))
    free[0, 300:310] = 1
    frequency = 0.25 + free * rng.normal(0, 0.01, 1000)
    jumping = [
        changed(run, free_frequencies=free[i], pi=frequency[i]) for i, run in enumerate(runs)
    ]
    assert assess(jumping).converged


def test_branches_that_no_tree_numbers_are_judged_whatever_their_order(rng, runs):
    def with_lengths(run, means):
        lengths = rng.normal(rng.permutation(means), 1, (1000, len(means)))
        return changed(run, **dict(zip(elements("bl", len(means)), lengths.T, strict=True)))

    labelled = [with_lengths(run, range(57)) for run in runs]
    assert "converged, by the default rule. Not judged in full: bl (" in assess(labelled).verdict
    other = with_lengths(runs[0], [*range(56), 80])
    assert "for bl (max)" in assess([other, *labelled[1:]]).verdict


@pytest.mark.parametrize("samples", [1, 2, 7, 19])
def test_a_handful_of_samples_is_too_few(runs, samples):
    result = assess([run.take(slice(samples)) for run in runs])
    assert "too few" in result.as_dict()["problems"][0]


def test_burnin_covers_the_climb_and_little_more(runs):
    assert choose_burnin(runs) == 0
    climb = -50 * np.clip(1 - np.arange(1000) / 110, 0, 1)
    slow = changed(runs[1], Likelihood=runs[1].values["Likelihood"] + climb)
    assert choose_burnin([runs[0], slow]) == 0.25
