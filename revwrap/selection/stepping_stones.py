"""Marginal likelihoods by stepping-stone sampling (Xie et al. 2011)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from revwrap.data.arrays import Floats
from revwrap.diagnostics.ess import effective_sizes
from revwrap.engine import Engine, Sampling
from revwrap.errors import RevwrapError
from revwrap.models.analysis import Analysis

LARGEST_ERROR = 1.0

# A stone whose ratio is less certain than this rests on a few samples, and is biased low.
_LARGEST_STONE_ERROR = 0.33


@dataclass(frozen=True, eq=False)
class MarginalLikelihood:
    """In natural logs. `stones` has each power below 1, its log ratio and that ratio's error."""

    estimate: float
    standard_error: float
    by_run: list[float]
    stones: pd.DataFrame

    @property
    def reliable(self) -> bool:
        precise = (self.stones["standard_error"] <= _LARGEST_STONE_ERROR).all()
        return bool(precise and self.standard_error <= LARGEST_ERROR)


def stone_powers(stones: int) -> list[float]:
    """From 1 to 0, at evenly spaced quantiles of Beta(0.3, 1)."""
    return (np.linspace(1, 0, stones + 1) ** (1 / 0.3)).tolist()


def marginal_likelihood(
    engine: Engine, analysis: Analysis, sampling: Sampling, stones: int
) -> MarginalLikelihood:
    powers = stone_powers(stones)
    return stepping_stone(powers, engine.power_posteriors(analysis, sampling, powers))


def stepping_stone(powers: Sequence[float], runs: Sequence[Sequence[Floats]]) -> MarginalLikelihood:
    """From log-likelihoods as [run][power], with the powers falling from 1 to 0.

    The standard error is the larger of that from the stones' effective sample sizes and that from
    the spread of the runs, which also sees a run that was stuck throughout.
    """
    log_likelihoods = np.array(runs).swapaxes(0, 1)[1:]
    exponents = -np.diff(powers)[:, None, None] * log_likelihoods
    largest = exponents.max(axis=2, keepdims=True)
    if not np.isfinite(largest).all():
        raise RevwrapError("A power posterior gave log-likelihoods that are not finite.")
    by_run = (largest[:, :, 0] + np.log(np.exp(exponents - largest).mean(axis=2))).sum(axis=0)
    scales = largest.max(axis=1, keepdims=True)
    weights = np.exp(exponents - scales)
    means = weights.mean(axis=(1, 2))
    sizes = np.fmin(effective_sizes(weights)[0], weights[0].size)
    errors = weights.std(axis=(1, 2)) / means / np.sqrt(sizes)
    between = by_run.std(ddof=1) / math.sqrt(len(runs)) if len(runs) > 1 else 0.0
    table = pd.DataFrame(
        {
            "power": powers[1:],
            "mean_log_likelihood": log_likelihoods.mean(axis=(1, 2)),
            "log_ratio": scales.ravel() + np.log(means),
            "standard_error": errors,
        }
    )
    error = float(max(np.linalg.norm(errors), between))
    return MarginalLikelihood(float(table["log_ratio"].sum()), error, by_run.tolist(), table)
