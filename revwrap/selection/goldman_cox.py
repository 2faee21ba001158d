"""Goldman's (1993) parametric bootstrap: does a model fit at all?"""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from revwrap.adequacy.predictive import PredictiveTest, predictive_tests
from revwrap.adequacy.replicates import simulate_replicates
from revwrap.data.alignment import MISSING, Alignment
from revwrap.models.analysis import Analysis
from revwrap.native.engine import NativeEngine
from revwrap.progress import progress
from revwrap.runs.samples import Sample
from revwrap.selection.fitter_pool import FitterPool
from revwrap.selection.fitting import Fit, Fitter
from revwrap.selection.tree_search import INTERCHANGES_ONLY, climb

FEWEST_REPLICATES = 20  # with fewer, p cannot fall below 0.05


def unconstrained_log_likelihood(bases: NDArray[np.uint8]) -> float:
    """The most that any model could reach: each pattern has its share of the columns that are
    missing the same cells."""

    def sum_c_ln_c(cells: NDArray[np.generic]) -> float:
        columns = np.ascontiguousarray(cells.T).view(f"V{len(cells)}")
        counts = np.unique(columns, return_counts=True)[1]
        return float(counts @ np.log(counts))

    return sum_c_ln_c(bases) - sum_c_ln_c(bases == MISSING)


def goldman_cox(
    pool: FitterPool, fit: Fit, replicates: int, seed: int, searched: bool
) -> PredictiveTest:
    """How far the model falls short of the unconstrained likelihood, on the data and replicates.

    Each is refitted, and so is its topology if the data's was `searched` for. Replicates have no
    ambiguity codes, so the data's count as missing.
    """
    alignment = pool.alignment
    start = pool.first.fit(fit.model, replace(fit, log_likelihood=-math.inf))
    start = replace(start, log_likelihood=-math.inf)

    def shortfall(bases: NDArray[np.uint8]) -> dict[str, float]:
        fitter = Fitter(Alignment.from_bases(alignment.taxa, bases))
        refit = fitter.fit(fit.model, start)
        if searched:
            refit = climb(fitter, refit, np.random.default_rng(seed), INTERCHANGES_ONLY)
        advance(1)
        return {"delta": unconstrained_log_likelihood(bases) - refit.log_likelihood}

    estimates = [Sample(fit.tree, fit.parameters, run=0, iteration=0, logged={})] * replicates
    simulated = simulate_replicates(NativeEngine(), Analysis(alignment, fit.model), estimates, seed)
    with progress(f"Testing the fit of {fit.model.name}", replicates + 1) as advance:
        return predictive_tests(alignment.bases, simulated, [shortfall], pool.threads)["delta"]
