import dataclasses
import math

import numpy as np
import pytest

from revwrap.adequacy.epistasis import g93
from revwrap.adequacy.fitted import Fitted
from revwrap.adequacy.predictive import PredictiveTest, predictive_tests
from revwrap.adequacy.replicates import simulate_replicates
from revwrap.adequacy.verdict import Dependence, holm
from revwrap.data.alignment import NO_STATE, Alignment
from revwrap.data.newick import read_tree
from revwrap.data.parameters import Parameters
from revwrap.models.analysis import Analysis
from revwrap.models.model import Model
from revwrap.native.engine import NativeEngine
from revwrap.runs.engines import choose_engine
from revwrap.settings import EngineSettings


@pytest.fixture
def tree(examples):
    return read_tree(examples / "tree.tre")


def test_the_gap_treatment_restores_the_false_alarm_rate_of_g93(tree, simulated):
    tree = dataclasses.replace(tree, lengths=tree.lengths / 3)
    parameters, rng = Parameters(alpha=0.35), np.random.default_rng(1)
    statistics = [lambda bases: {"g93": g93(bases)}]
    treated, masked_only = [], []
    for seed in range(30):
        categories = rng.integers(4, size=200)
        bases = simulated(tree, parameters, categories, rng)
        gaps = rng.random(bases.shape) < np.array([0, 0, 0.1, 0.5])[categories]
        complete = Analysis.of(Alignment.from_states(tree.taxa, bases, False))
        bases[gaps] = NO_STATE
        gappy = Analysis.of(Alignment.from_states(tree.taxa, bases, False))
        for analysis, p_values in ((gappy, treated), (complete, masked_only)):
            fitted = Fitted.at(analysis, tree, [parameters], 39)
            replicates = simulate_replicates(NativeEngine(), fitted, seed)
            masked = (np.where(gaps, np.uint8(NO_STATE), replicate) for replicate in replicates)
            p_values.append(predictive_tests(bases, masked, statistics)["g93"].p_value)
    assert np.mean(np.array(masked_only) <= 0.05) > 0.7
    assert np.mean(np.array(treated) <= 0.05) <= 0.1
    assert 0.25 < np.mean(treated) < 0.75


def test_replicates_keep_gaps_pairs_and_rates_in_their_columns(tree, engine):
    watson_crick = np.fliplr(np.eye(4)).ravel() + 1e-9
    parameters = Parameters(alpha=2.0, p_invariant=0.5, doublet_frequencies=watson_crick, d=50.0)
    pairs = np.array([[0, 7], [5, 6], [1, 3]])
    bases = np.zeros((20, 8), dtype=np.uint8)
    bases[:, [0, 2, 5]] = np.arange(20)[:, None] % 4
    bases[:, pairs[:, 1]] = 3 - bases[:, pairs[:, 0]]
    bases[3, 2] = NO_STATE
    analysis = Analysis.of(
        Alignment.from_states(tree.taxa, bases, False), Model(doublet=True), pairs=pairs
    )
    chosen = choose_engine(EngineSettings(engine=engine))
    fitted = Fitted.at(analysis, tree, [parameters, parameters.of_stems()], 20)
    found = np.array(list(simulate_replicates(chosen, fitted, 1)))
    assert ((found == NO_STATE) == (bases == NO_STATE)).all()
    assert (found[:, :, pairs].sum(axis=3) == 3).all()
    varies = (np.ptp(found[:, 4:], axis=1) > 0).mean(axis=0)
    assert (varies[[0, 2, 5]] > 0.8).all()
    assert (varies[[1, 4]] < 0.3).all()


def test_holm_matches_a_worked_example_and_skips_undefined_tests():
    adjusted = holm({"a": 0.01, "b": 0.04, "c": 0.03, "d": 0.005, "e": math.nan})
    expected = {"a": 0.03, "b": 0.06, "c": 0.06, "d": 0.02, "e": math.nan}
    assert adjusted == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(("observed", "detected"), [(98.5, True), (96.5, False)])
def test_the_verdict_allows_for_several_tests(observed, detected):
    replicates = np.arange(99.0)
    tests = {name: PredictiveTest(50.0, replicates) for name in ("g93", "mi_kurtosis")}
    dependence = Dependence(tests | {"mi_max": PredictiveTest(observed, replicates)})
    assert dependence.tests["mi_max"].p_value < 0.05
    assert dependence.detected == detected
