"""One cell of a study: simulate, infer, diagnose, check, and compare with the true tree."""

import dataclasses
import functools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from revwrap.adequacy.fitted import Fitted
from revwrap.adequacy.pairing import pairing_test
from revwrap.adequacy.predictive import predictive_tests
from revwrap.adequacy.replicates import simulate_replicates
from revwrap.data.alignment import NO_PAIRS, Alignment, Pairs
from revwrap.data.chain import Chain
from revwrap.diagnostics.accuracy import tree_accuracy
from revwrap.models.analysis import Analysis
from revwrap.native.engine import NativeEngine
from revwrap.runs.engines import choose_engine
from revwrap.runs.posterior import Posterior, sample_posterior
from revwrap.runs.samples import spaced_samples
from revwrap.runs.seeds import derive_seeds
from revwrap.runs.simulation import simulate_sites_and_pairs
from revwrap.study.grid import Cell
from revwrap.study.study_file import Design

_engine = functools.cache(choose_engine)


@dataclass(frozen=True, eq=False)
class Outcome:
    """`row` is the cell's row of the table. `traces` are sent back only on request."""

    row: dict[str, Any]
    cpu_seconds: dict[str, float]
    traces: tuple[Alignment, Pairs, list[Chain]] | None


def run_cell(design: Design, keep_traces: bool, cell: Cell) -> Outcome:
    cpu_seconds: dict[str, float] = {}
    engine = _engine(design.sampling)
    data_seed, seed = derive_seeds(design.sampling.seed or 0, cell.name, 2)
    with _timed(cpu_seconds, "simulation"):
        alignment, pairs = simulate_cell(design, cell, data_seed)
    fitted_pairs = pairs if design.model.doublet else NO_PAIRS
    analysis = Analysis.of(alignment, design.model, design.priors, fitted_pairs)
    with _timed(cpu_seconds, "inference"):
        posterior = sample_posterior(engine, analysis, design.sampling, seed)
    with _timed(cpu_seconds, "summaries"):
        row = {**dataclasses.asdict(cell), "seed": seed, **_summaries(posterior, design)}
    if design.predictive_replicates:
        with _timed(cpu_seconds, "predictive tests"):
            samples = spaced_samples(analysis, posterior.chains, design.predictive_replicates)
            fitted = Fitted.of(analysis, samples)
            tests = predictive_tests(fitted.states, simulate_replicates(engine, fitted, seed))
        if design.pairing:
            with _timed(cpu_seconds, "pairing"):
                tests["pairing"] = pairing_test(fitted, seed)
        row |= {name: test.observed for name, test in tests.items()}
        row |= {f"p_{name}": test.p_value for name, test in tests.items()}
    return Outcome(row, cpu_seconds, (alignment, pairs, posterior.chains) if keep_traces else None)


def simulate_cell(design: Design, cell: Cell, seed: int) -> tuple[Alignment, Pairs]:
    """Always by the native engine, so that both engines analyse the same alignment."""
    parameters = dataclasses.replace(design.parameters, d=cell.d)
    bases = simulate_sites_and_pairs(
        NativeEngine(), design.tree, parameters, cell.n_i, cell.n_e // 2, seed
    )
    pairs = np.arange(cell.n_i, cell.n_i + cell.n_e).reshape(-1, 2)
    return Alignment.from_bases(design.tree.taxa, bases), pairs


def _summaries(posterior: Posterior, design: Design) -> dict[str, Any]:
    convergence, history = posterior.convergence, posterior.history
    accuracy = tree_accuracy(posterior.chains, design.tree)
    rf = accuracy.as_dict()["rf"]
    return {
        "converged": convergence.converged,
        "generations": history and history.generations,
        "asdsf": convergence.asdsf,
        "psrf": convergence.psrf_tree_length,
        "tree_length": np.mean([chain.values["TL"].mean() for chain in posterior.chains]),
        **{f"rf_{name}": rf[name] for name in ("mean", "median", "min", "max")},
        "rf_width": rf["q975"] - rf["q025"],
        "branch_score": accuracy.branch_score.mean(),
        "resolved": accuracy.resolved,
        "wrong": accuracy.wrong,
    }


@contextmanager
def _timed(cpu_seconds: dict[str, float], stage: str) -> Iterator[None]:
    """The time of child processes counts, as RevBayes is one."""
    start = sum(os.times()[:4])
    yield
    cpu_seconds[stage] = round(sum(os.times()[:4]) - start, 3)
