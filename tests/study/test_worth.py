import itertools
import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import revwrap
from revwrap.cli.app import main
from revwrap.errors import InputError
from revwrap.study.power import detection_rate, power_curve
from revwrap.study.responses import transformed
from revwrap.study.spline import Spline, basis, fit_worth, residual_sum

WORTH = {0: 0.7, 0.5: 0.9, 2: 0.5, 8: 0.2, 1000: -0.2}


def invented_cells(step=80, noise=0.0, seed=0, worths=WORTH):
    sizes = range(0, 401, step)
    cells = pd.DataFrame(itertools.product(worths, sizes, sizes), columns=["d", "n_i", "n_e"])
    cells = cells[cells["n_i"] + cells["n_e"] > 0].reset_index(drop=True)
    y = 3 * -np.expm1(-(cells["n_i"] + cells["d"].map(worths) * cells["n_e"]) / 200)
    y += np.random.default_rng(seed).normal(0, noise, len(y))
    return cells.assign(rf_mean=60 * np.exp(-y), resolved=1 / (1 + np.exp(-y)), converged=True)


@pytest.mark.parametrize("response", ["rf_mean", "resolved"])
def test_a_known_worth_is_recovered_from_the_converged_cells(response):
    cells = invented_cells()
    cells = pd.concat([cells, cells.assign(n_e=cells["n_e"] * 3, converged=False)])
    result = revwrap.worth(cells, response=response, bootstraps=0)
    assert result.table["r"].tolist() == pytest.approx(list(WORTH.values()), abs=1e-3)
    assert result.left_out == len(cells) / 2


@pytest.mark.long
def test_the_interval_covers_the_truth():
    covered = 0
    for seed in range(100):
        lower, upper = revwrap.worth(invented_cells(40, 0.15, seed, {0: 0.6})).estimates[0].interval
        covered += lower <= 0.6 <= upper
    assert 87 <= covered <= 99


def test_zeros_and_ones_move_half_way_to_the_nearest_value():
    assert np.exp(transformed(pd.Series([0, 4.0, 2]), "log")).tolist() == pytest.approx([1, 4, 2])
    odds = np.exp(transformed(pd.Series([0, 0.2, 0.6, 1, np.nan]), "logit"))
    assert odds.tolist() == pytest.approx([1 / 9, 1 / 4, 3 / 2, 4, np.nan], nan_ok=True)


def test_the_command_reads_a_spreadsheets_table(tmp_path, capsys):
    cells = invented_cells(40, 0.05, worths={0: 0.6}).rename(columns={"rf_mean": "Error"})
    text = cells[["Error", "n_e", "n_i"]].to_csv(sep=";", decimal=",", index=False)
    (tmp_path / "table.csv").write_text("My results\n\n" + text, "utf-8-sig")
    options = ["--response", "Error", "--transform", "log", "--bootstraps", "20", "--json"]
    assert main(["worth", str(tmp_path / "table.csv"), *options]) == 0
    (estimate,) = json.loads(capsys.readouterr().out)["estimates"]
    assert 0.55 < estimate["lower"] < estimate["r"] < estimate["upper"] < 0.65


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda cells: cells.drop(columns="rf_mean"), "no column 'rf_mean', only d, n_i"),
        (lambda cells: cells.drop(columns="n_e"), "headings with n_i and n_e"),
        (lambda cells: cells.head(9), "22 cells are needed"),
        (lambda cells: cells.head(0), "no rows"),
        (lambda cells: cells.assign(n_e=400 - cells["n_i"]), "vary independently"),
        (lambda cells: cells.assign(rf_mean=3), "never varies"),
        (lambda cells: cells.assign(rf_mean=-3), "has no log"),
        (lambda cells: cells.assign(rf_mean=np.inf), "line 2 needs a finite number"),
        (lambda cells: cells.assign(n_i=None), "line 2 needs a number of 0 or more under n_i"),
        (lambda cells: cells.assign(converged="maybe"), "true or false"),
        (lambda cells: cells.assign(converged=False), "no cell converged"),
    ],
)
def test_bad_tables(tmp_path, change, message):
    change(invented_cells()).to_csv(tmp_path / "cells.csv", index=False)
    with pytest.raises(InputError, match=message):
        revwrap.worth(tmp_path)


def test_the_fits_are_those_of_r(real_data):
    folder = real_data / "oracles/relative_worth"

    def read(name):
        return pd.read_csv(folder / name, sep="\t")

    expected = read("ispline_basis.tsv")
    knots = np.array([0, 1, 2.5, 4, 6, 8.5, 10])
    assert np.allclose(basis(expected.pop("x").to_numpy(), knots, 3), expected, atol=1e-12)
    splines = {"quantile5": Spline(), "even5": Spline(even=True), "quantile3": Spline(knots=3)}
    fits = read("fitted_r.tsv").query("method == 'ispline_nnls' and basis_intercept == True")
    assert len(fits) == 9
    for fit in fits.itertuples():
        n_i, n_e, y = read(fit.table).to_numpy().T
        assert fit_worth(n_i, n_e, y, splines[fit.knots]) == pytest.approx(fit.r, abs=5e-4)
        assert residual_sum(n_i + fit.r * n_e, y, splines[fit.knots]) == pytest.approx(fit.rss)


def test_detection_rates():
    p_values = [0.01, 0.049, 0.05, 0.7, np.nan]
    cells = pd.DataFrame({"p_g93": p_values, "n_i": [0, 1, 7, 7, 9], "n_e": [8, 9, 3, 3, 0]})
    assert detection_rate(cells, "g93") == pytest.approx((0.4, *binomtest(2, 5).proportion_ci()))
    assert power_curve(cells, "g93").to_dict() == {0.05: 0, 0.35: 0, 0.95: 1}


def test_a_report_is_rebuilt_from_the_table_alone(tmp_path):
    cells = invented_cells(noise=0.01)
    detected = (cells["d"] > 1) & (cells["n_e"] > 0)
    cells = cells.assign(g93=-cells["n_i"] - cells["n_e"], p_mi_max=np.where(detected, 0.01, 0.5))
    cells.to_csv(tmp_path / "cells.csv", index=False)
    result = revwrap.study_report(tmp_path, bootstraps=3)
    assert result.power["mi_max"].tolist() == [0, 0, 0, 1, 1, 1]
    beside = result.comparison.set_index("quantity")
    ours = {
        "MI max: power at d = 8": 30 / 35,
        "MI max: false positives": 0,
        "G93: correlation with length": -1,
        "r by accuracy at d = 1000": -0.2,
        "r by precision, least for realistic d": 0.2,
        "r by accuracy: r(0.5) - r(0)": 0.2,
    }
    assert beside["ours"][list(ours)].tolist() == pytest.approx(list(ours.values()), abs=0.02)
    assert beside["agrees"][list(ours)].tolist() == ["yes", "yes", "no", "no", "no", "yes"]
    assert len(list(tmp_path.glob("report/figures/*.svg"))) == 6
