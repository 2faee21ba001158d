"""Estimates of the relative worth r of a paired site, with their bootstraps."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from revwrap.data.arrays import Floats
from revwrap.progress import progress
from revwrap.study.responses import RESPONSES, Transform, transformed
from revwrap.study.spline import HIGHEST_R, LOWEST_R, Spline, fit_worth

BOOTSTRAPS = 100


@dataclass(frozen=True, eq=False)
class Estimate:
    """`r` is NaN if it cannot be estimated, and then `note` says why."""

    d: float
    cells: int
    r: float
    bootstrap: Floats
    note: str = ""

    @property
    def interval(self) -> tuple[float, float]:
        return percentile_interval(self.bootstrap)

    def as_dict(self) -> dict[str, float | str]:
        lower, upper = self.interval
        fit = {"r": self.r, "lower": lower, "upper": upper}
        return {"d": self.d, "cells": self.cells, **fit, "note": self.note}


def percentile_interval(bootstrap: Floats) -> tuple[float, float]:
    if not len(bootstrap):
        return math.nan, math.nan
    lower, upper = np.quantile(bootstrap, [0.025, 0.975]).tolist()
    return lower, upper


def estimate_worth(
    cells: pd.DataFrame,
    response: str,
    *,
    transform: Transform | None = None,
    spline: Spline = Spline(),  # noqa: B008 (it is frozen)
    bootstraps: int = BOOTSTRAPS,
    seed: int = 1,
) -> list[Estimate]:
    """One estimate for each d. With one seed, every response gets the same resamples of cells."""
    transform = transform or RESPONSES.get(response, ("", "none"))[1]
    cells = cells.reindex(columns=["d", "n_i", "n_e"]).assign(
        y=transformed(cells[response], transform)
    )
    groups = [group for _, group in cells.groupby("d", dropna=False)]
    estimates = []
    with progress(f"Fitting {response}", len(groups)) as advance:
        for number, group in enumerate(groups):
            rng = np.random.default_rng([seed, number])
            rows = group[["n_i", "n_e", "y"]].dropna().sort_values(["n_i", "n_e"], kind="stable")
            d = float(group["d"].iloc[0])
            estimates.append(_estimate(d, rows.to_numpy(float), spline, bootstraps, rng))
            advance(1)
    return estimates


def _estimate(
    d: float, rows: Floats, spline: Spline, bootstraps: int, rng: np.random.Generator
) -> Estimate:
    def impossible(note: str) -> Estimate:
        return Estimate(d, len(rows), math.nan, np.empty(0), note)

    if len(rows) < (fewest := 2 * (spline.coefficients + 2)):
        return impossible(f"{fewest} cells are needed")
    design = np.column_stack([rows[:, :2], np.ones(len(rows))])
    slopes, _, rank, _ = np.linalg.lstsq(design, rows[:, 2])
    if rank < 3:
        return impossible("n_i and n_e must vary independently")
    if np.ptp(rows[:, 2]) == 0:
        return impossible("the response never varies")
    # g rises, so a measure of error is negated.
    n_i, n_e, y = (rows * [1, 1, math.copysign(1, slopes[0])]).T
    r = fit_worth(n_i, n_e, y, spline)
    resamples = (rng.integers(len(rows), size=len(rows)) for _ in range(bootstraps))
    bootstrap = np.array([fit_worth(n_i[i], n_e[i], y[i], spline, near=r) for i in resamples])
    reported = (r, *percentile_interval(bootstrap))
    at_edge = any(min(value - LOWEST_R, HIGHEST_R - value) < 0.01 for value in reported)
    note = f"reaches the end of the range searched, {LOWEST_R:g} to {HIGHEST_R:g}" * at_edge
    return Estimate(d, len(rows), r, bootstrap, note)
