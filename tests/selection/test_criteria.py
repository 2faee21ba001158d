import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from revwrap.data.parameters import Parameters
from revwrap.data.tree import Tree
from revwrap.models.model import Model
from revwrap.selection.averaging import FREQUENCIES, RATES, average_parameters
from revwrap.selection.candidates import candidate_models
from revwrap.selection.coordinates import Estimate
from revwrap.selection.criteria import CRITERIA, ranking, score_models
from revwrap.selection.fitting import Fit
from revwrap.selection.ratio_tests import ratio_paths

SITES = {"primate-mtDNA": 898, "DS5": 378}
PATHS = {
    "hLRT_forward": "bottom-up",
    "hLRT_backward": "top-down",
    "hLRT_forward_gamma_first": "bottom-up, gamma first",
    "dLRT_forward": "bottom-up, dynamic",
}


def fit_with(name, log_likelihood, lengths, parameters=None):
    tree = Tree((), np.empty(0), np.append(lengths, 0))
    return Fit((Estimate(Model.parse(name), parameters or Parameters()),), tree, log_likelihood)


def test_criteria_of_two_models_by_hand():
    fits = [fit_with("JC", -100, [0.1] * 5), fit_with("F81", -96, [0.4, 0.5, 0.1, 0.1, 0.1])]
    scores = score_models(fits, 20)
    assert list(scores["aic"]) == [210, 208]
    assert list(scores["aicc"]) == pytest.approx([210 + 60 / 14, 208 + 144 / 11])
    odds = math.exp(4) / 20**1.5
    assert list(scores["bic_weight"]) == pytest.approx([1 / (1 + odds), odds / (1 + odds)])
    assert list(scores["dt"]) == pytest.approx([0.5 * odds / (1 + odds), 0.5 / (1 + odds)])
    assert list(ranking(scores, "aicc")["support"]) == ["substantial", "weak"]
    assert list(ranking(scores, "aicc")["credible"]) == [True, False]
    assert score_models(fits, 9)["aicc"].isna().all()


def test_of_equal_risks_the_smaller_model_wins():
    fits = [fit_with(name, -100, [0.1] * 5) for name in ("JC+G", "JC")]
    ranked = ranking(score_models(fits, 50), "dt")
    assert list(ranked.index) == ["JC", "JC+G"]
    assert list(ranked["weight"]) == [0.5, 0.5]


@pytest.mark.parametrize(("gain", "end"), [(100, "GTR+I+G"), (0, "JC")])
def test_paths_run_to_either_end(gain, end):
    paths = ratio_paths({model: gain * model.free_parameters for model in candidate_models()})
    assert {path.choice.name for path in paths.values()} == {end}
    longest = paths["bottom-up" if gain else "top-down"]
    assert [len(longest.tests), sum(test.df for test in longest.tests)] == [7, 10]


def test_a_boundary_halves_the_p_value():
    scores = {model: 3.0 * model.gamma for model in candidate_models()}
    gamma, invariant = ratio_paths(scores)["bottom-up, gamma first"].tests
    assert gamma.p_value == pytest.approx(stats.chi2.sf(6, 1) / 2)
    assert gamma.rejected
    assert invariant.p_value == 1


@pytest.fixture(params=SITES)
def jmodeltest(request, oracles):
    """jModelTest's own fits, and a reader of its tables on the same data."""
    data = request.param
    table = pd.read_table(oracles / f"{data}.jmodeltest.tsv", index_col="model")
    lengths = pd.read_table(oracles / f"{data}.jmodeltest_branch_lengths.tsv", index_col="model")
    fits = [
        fit_with(
            name,
            row["lnL"],
            lengths.loc[name],
            Parameters(row[RATES], row[FREQUENCIES], row["alpha"], row["pinv"]),
        )
        for name, row in table.iterrows()
    ]

    def read(name):
        rows = pd.read_table(oracles / name, keep_default_na=False)
        return rows[rows["data"] == data]

    return fits, score_models(fits, SITES[data]), table, read


def test_scores_weights_and_winners_are_jmodeltests(jmodeltest):
    _, scores, table, read = jmodeltest
    winners = read("winners.tsv").query("likelihoods == 'jmodeltest'").set_index("criterion")
    assert list(table.index) == [model.name for model in candidate_models()]
    for name, title in CRITERIA.items():
        theirs = table["DT_risk" if name == "dt" else title]
        assert list(scores[name]) == pytest.approx(list(theirs), abs=2e-6)
        assert list(scores[f"{name}_weight"]) == pytest.approx(
            list(table[f"{title}_weight"]), abs=2e-6
        )
        assert list(ranking(scores, name).index[:2]) == list(winners.loc[title].iloc[2:4])


@pytest.mark.parametrize("name", CRITERIA)
def test_averages_are_jmodeltests(jmodeltest, name):
    fits, scores, table, read = jmodeltest
    theirs = (
        read("parameter_averages.tsv").set_index(["criterion", "parameter"]).loc[CRITERIA[name]]
    )
    ours = average_parameters(fits, scores[f"{name}_weight"].to_numpy()).loc[theirs.index]
    assert ours["importance"].to_dict() == pytest.approx(theirs["importance"].to_dict(), abs=1e-4)
    if scores.loc[table["rGT"] != 1, f"{name}_weight"].sum() > 1e-6:
        # In its failed fits PhyML did not leave the rates relative to GT.
        ours, theirs = ours.drop(RATES), theirs.drop(RATES)
    assert ours["average"].to_dict() == pytest.approx(theirs["average"].to_dict(), 1e-3, 6e-4)


def test_paths_are_jmodeltests(jmodeltest):
    fits, _, _, read = jmodeltest
    paths = ratio_paths({fit.model: fit.log_likelihood for fit in fits})
    winners = read("winners.tsv").set_index("criterion")["winner"]
    for procedure, theirs in read("lrt_paths.tsv").groupby("procedure"):
        ours = paths[PATHS[procedure]].table()
        same = ["hypothesis", "null", "alternative", "df"]
        assert ours[same].to_numpy().tolist() == theirs[same].to_numpy().tolist()
        assert list(ours["statistic"]) == pytest.approx(list(theirs["statistic"]), abs=1e-4)
        printed = theirs["p_printed"].str.lstrip("<").astype(float)
        assert list(ours["p_value"]) == pytest.approx(list(printed), abs=1e-4)
        assert paths[PATHS[procedure]].choice.name == winners[procedure]
