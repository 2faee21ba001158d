"""Long alignments are cut into parts, which threads share."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from revwrap.engine import Sampling
from revwrap.likelihood import helpers
from revwrap.native.engine import NativeEngine
from revwrap.presets import DEFAULT
from revwrap.runs.rescoring import reference_score
from tests.native.prior_draws import blank_analysis, draw_prior, simulate

BRIEF = replace(DEFAULT, native_burnin=0.1)


@pytest.fixture(scope="module")
def long_analysis():
    rng, blank = np.random.default_rng(1), blank_analysis(12, [("GTR+I+G", 6000), ("HKY+G", 90)])
    draw = draw_prior(blank, rng)
    draw.tree.lengths[:-1] = 0.2
    draw.row |= {"p_inv_a": 0.1, "alpha_a": 1.0, "rate_a": 1.0, "rate_b": 1.0}
    return simulate(blank, draw, rng)


def sampled(analysis, cores):
    return NativeEngine().sampler(analysis, Sampling((1,), None, BRIEF, cores)).extend(20)[0]


def test_threads_do_some_of_the_work_and_change_nothing(long_analysis, monkeypatch):
    monkeypatch.setattr("revwrap.native.tuning._assign_chance", lambda *_: 0.5)
    alone, shares, help_out = sampled(long_analysis, 1), set(), helpers.help_out

    def watched(pruning, own):
        shares.add(tuple(own))
        help_out(pruning, own)

    monkeypatch.setattr(helpers, "help_out", watched)
    shared = sampled(long_analysis, 3)
    assert len(shares) == 2
    pd.testing.assert_frame_equal(alone.values, shared.values, check_exact=True)
    np.testing.assert_array_equal(alone.trees.lengths, shared.trees.lengths)
    row = shared.values.iloc[-1]
    expected = reference_score(long_analysis, shared.trees[-1], long_analysis.values(row))
    assert row["Likelihood"] == pytest.approx(expected, abs=0.01)
