"""Alignments simulated from the posterior, with the observed missing cells."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from revwrap.data.alignment import MISSING
from revwrap.data.arrays import Floats
from revwrap.engine import Draw, Engine
from revwrap.models.analysis import Analysis
from revwrap.models.rates import process_of
from revwrap.runs.samples import Sample
from revwrap.runs.seeds import derive_seeds
from revwrap.runs.simulation import simulate_states

_EM_STEPS = 60  # the slow categories are hard to tell apart: 20 steps left G93 with false alarms


def simulate_replicates(
    engine: Engine,
    analysis: Analysis,
    samples: Sequence[Sample],
    seed: int,
    folder: Path | None = None,
) -> Iterator[NDArray[np.uint8]]:
    """One array like the alignment's `bases` for each sample, with pairs in their own columns."""
    layout = [partition.characters for partition in analysis.partitions]
    missing = analysis.alignment.bases == MISSING
    category_seed, engine_seed = derive_seeds(seed, "replicates", 2)
    categories: Sequence[Sequence[NDArray[np.int64] | None]] = [[None] * len(layout)] * len(samples)
    if missing.any():
        categories = _posterior_categories(analysis, samples, np.random.default_rng(category_seed))
    draws = [
        [
            Draw(process_of(sample.tree, values), len(characters), own)
            for values, characters, own in zip(sample.values, layout, chosen, strict=True)
        ]
        for sample, chosen in zip(samples, categories, strict=True)
    ]
    for bases in simulate_states(engine, layout, draws, engine_seed, folder):
        bases[missing] = MISSING
        yield bases


def _posterior_categories(
    analysis: Analysis, samples: Sequence[Sample], rng: np.random.Generator
) -> list[list[NDArray[np.int64]]]:
    """For each sample, a rate category for each unpaired site and for each pair, given its data.

    Real gaps favour fast columns. Laid over columns of any rate, they break up too many constant
    patterns, and G93 then rejects a true model most of the time.
    """
    from revwrap.likelihood.tree_likelihood import TreeLikelihood

    layout = [partition.characters for partition in analysis.partitions]
    likelihood = TreeLikelihood(analysis.alignment, layout, np.float32)
    missing = (analysis.alignment.bases == MISSING).sum(axis=0)
    counts = (
        missing[analysis.alignment.unpaired(analysis.pairs)],
        missing[analysis.pairs].sum(axis=1),
    )

    def draw(log_joint: Floats, missing: NDArray[np.int64]) -> NDArray[np.int64]:
        cumulative = category_posteriors(log_joint, missing).cumsum(axis=1)[:, :-1]
        chosen = (rng.random((len(missing), 1)) > cumulative).sum(axis=1)
        return np.where(chosen == log_joint.shape[1] - 1, -1, chosen)

    return [
        list(map(draw, likelihood.category_log_likelihoods(sample.tree, *sample.values), counts))
        for sample in samples
    ]


def category_posteriors(log_joint: Floats, missing: NDArray[np.int64]) -> Floats:
    """P(category | a column's bases and its number of missing cells), as (columns, categories).

    `log_joint` is log P(bases, category). Where gaps favour fast columns, they are evidence of the
    rate too. So columns are binned by their `missing` counts (0, 1, 2-3, 4-7, ...), and the chance
    of each bin in each category is estimated by EM. If gaps are random, that changes little.
    """
    from_bases = np.exp(log_joint.T - log_joint.max(axis=1), order="C")
    _, bins = np.frexp(missing)
    membership = np.eye(bins.max(initial=0) + 1)[bins]
    pseudocounts = membership.sum(axis=0) / max(1, len(bins))
    posteriors = from_bases / from_bases.sum(axis=0)
    for _ in range(_EM_STEPS):
        chances = posteriors @ membership + pseudocounts
        posteriors = from_bases * (chances / chances.sum(axis=1, keepdims=True)).take(bins, axis=1)
        posteriors /= posteriors.sum(axis=0)
    return posteriors.T
