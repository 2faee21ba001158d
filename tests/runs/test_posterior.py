import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from revwrap.data.chain import Chain
from revwrap.engine import Schedule
from revwrap.runs.posterior import sample_posterior
from revwrap.runs.samples import spaced_samples
from revwrap.settings import SamplingSettings
from tests.native.prior_draws import blank_analysis

FIXED_TREE = blank_analysis(4, [("JC+G", 4)], tree="a fixed tree")


class Autoregression:
    """An engine whose mixing is known. Its first run starts with `offset` added for 300 samples."""

    name = version = "autoregression"
    schedule = Schedule(burnin=0, first=1000, cap=20_000)

    def __init__(self, correlation, offset=0.0):
        self.correlation, self.offset = correlation, offset

    def sampler(self, analysis, sampling):
        self.seeds = sampling.seeds
        return self

    def relearn(self, generations, growth, missed):
        return False

    def extend(self, generations):
        noise = [np.random.default_rng(seed).normal(size=generations) for seed in self.seeds]
        traces = lfilter([1], [1, -self.correlation], noise)
        traces[0, :300] += self.offset
        index = pd.RangeIndex(1, generations + 1)
        return [Chain(pd.DataFrame({"Likelihood": trace}, index)) for trace in traces]


def sample(engine, **settings):
    return sample_posterior(engine, FIXED_TREE, SamplingSettings(**settings), seed=1)


def test_runs_grow_to_about_the_length_that_their_mixing_needs():
    posterior = sample(Autoregression(0.95))
    needed = 400 / 4 * (1 + 0.95) / (1 - 0.95)
    assert posterior.convergence.converged
    assert 0.6 * needed < posterior.history.generations < 3 * needed
    assert (len(posterior.chains), posterior.history.dropped) == (4, 0)


@pytest.mark.parametrize("limit", [{"generations": 1500}, {"max_generations": 1500}])
def test_runs_stop_unconverged_at_their_limit(limit):
    posterior = sample(Autoregression(0.99), **limit)
    assert not posterior.convergence.converged
    assert [len(chain) for chain in posterior.chains] == [1500] * 4


def test_runs_that_come_no_closer_stop_unless_a_cap_is_given():
    class Apart(Autoregression):
        def extend(self, generations):
            chains = super().extend(generations)
            return [Chain(chain.values + 5 * run) for run, chain in enumerate(chains)]

    stopped = sample(Apart(0.0))
    assert stopped.history.generations == 9000
    assert "came no closer" in stopped.convergence.verdict
    assert sample(Apart(0.0), max_generations=12_000).history.generations == 12_000


def test_a_late_climb_is_dropped_but_an_ordinary_excursion_is_not():
    climbing = sample(Autoregression(0.0, offset=-20))
    assert climbing.convergence.converged
    assert 300 <= climbing.history.dropped <= climbing.history.generations / 2
    assert min(chain.values["Likelihood"].min() for chain in climbing.chains) > -10
    assert sample(Autoregression(0.0, offset=-1)).history.dropped == 0


def test_the_paper_preset_takes_every_fortieth_row_of_two_runs():
    chain = Chain(pd.DataFrame({"alpha": 1.0}, pd.RangeIndex(2001)))
    found = [(s.run, s.iteration) for s in spaced_samples(FIXED_TREE, [chain, chain], 102)]
    assert found == [(run, row) for run in (1, 2) for row in range(0, 2001, 40)]
    assert len(sample(Autoregression(0.0), preset="paper").chains) == 2
