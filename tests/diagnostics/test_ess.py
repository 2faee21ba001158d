import numpy as np
import pytest
from arviz_stats.base import array_stats

from revwrap.diagnostics import ess
from tests.diagnostics.synthetic import autoregressive


@pytest.mark.parametrize(("runs", "samples", "rho"), [(4, 500, 0), (2, 301, 0.9), (4, 400, -0.3)])
def test_ess_and_rhat_are_those_of_arviz(runs, samples, rho):
    draws = np.exp(autoregressive(np.random.default_rng(1), (5, runs, samples), rho))
    draws[1] = draws[1].round(1)
    draws[2, 0] *= 1.3
    sizes, rhat = ess.rank_diagnostics(draws)
    assert sizes == pytest.approx(array_stats.ess(draws, method="bulk"), rel=0.01)
    assert rhat == pytest.approx(array_stats.rhat(draws, method="rank"), rel=1e-9)
    events = draws > 1.5
    expected = array_stats.ess(events.astype(float), method="mean")
    assert ess.effective_sizes(ess.halves(events))[0] == pytest.approx(expected, rel=0.01)


def test_ess_recovers_a_known_autocorrelation_time():
    pooled, within = ess.effective_sizes(
        autoregressive(np.random.default_rng(2), (40, 4, 2000), 0.8)
    )
    assert (pooled.mean(), within.mean()) == pytest.approx((8000 / 9, 8000 / 9), rel=0.04)


def test_only_the_pooled_ess_sees_runs_apart():
    draws = np.random.default_rng(3).normal(size=(1, 2, 500)) + np.array([[0], [5]])
    (pooled,), (within,) = ess.effective_sizes(draws)
    assert pooled < 3
    assert within > 800


def test_a_constant_has_no_ess():
    draws = np.full((1, 2, 50), 0.1)
    assert np.isnan([*ess.effective_sizes(draws), ess.rank_diagnostics(draws)[0]]).all()


def test_hpd_of_an_exponential_starts_at_zero():
    low, high = ess.hpd(-np.log(np.linspace(1, 0, 10_000, endpoint=False))[None])
    assert (low[0], high[0]) == pytest.approx((0, np.log(20)), abs=1e-3)
