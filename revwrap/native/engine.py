"""The native engine."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import revwrap
from revwrap.data.alignment import Alignment, Pairs
from revwrap.data.arrays import Floats
from revwrap.data.parameters import Parameters
from revwrap.data.tree import Tree
from revwrap.engine import Draw, Sampling
from revwrap.likelihood.simulation import draw_categories, simulate_pairs, simulate_sites
from revwrap.likelihood.tree_likelihood import TreeLikelihood
from revwrap.models.analysis import Analysis
from revwrap.native.run import Report, Run
from revwrap.native.sampler import NativeSampler, burnin_for, in_parallel


class NativeEngine:
    """Implements `revwrap.engine.Engine`."""

    name = "native"
    version = revwrap.__version__

    def sampler(self, analysis: Analysis, sampling: Sampling) -> NativeSampler:
        return NativeSampler(analysis, sampling)

    def power_posteriors(
        self, analysis: Analysis, sampling: Sampling, powers: Sequence[float]
    ) -> list[list[Floats]]:
        assert sampling.generations is not None
        generations, burnin = sampling.generations, burnin_for(analysis)
        settling = max(20, generations // 5)

        def descend(seed: int, report: Report) -> list[Floats]:
            run = Run(analysis, seed)
            run.burn_in(burnin, report)
            stones = []
            for power in powers:
                run.status["power"] = power
                run.settle(settling, report)
                batches = run.batches(generations, report)
                stones.append(
                    np.concatenate([batch.records["log_likelihood"] for batch in batches])
                )
            return stones

        jobs = [functools.partial(descend, seed) for seed in sampling.seeds]
        total = len(jobs) * (burnin + len(powers) * (settling + generations))
        return in_parallel(jobs, sampling.cores, "Sampling power posteriors", total)

    def simulate(
        self, draws: Sequence[Draw], seed: int, folder: Path | None = None
    ) -> Iterator[NDArray[np.uint8]]:
        rng = np.random.default_rng(seed)
        for draw in draws:
            parts = [np.empty((len(draw.tree.taxa), 0), dtype=np.uint8)]
            for simulate, count, categories in (
                (simulate_sites, draw.sites, draw.site_categories),
                (simulate_pairs, draw.pairs, draw.pair_categories),
            ):
                if count:
                    if categories is None:
                        categories = draw_categories(draw.parameters, count, rng)
                    parts.append(simulate(draw.tree, draw.parameters, categories, rng))
            yield np.hstack(parts)

    def log_likelihood(
        self, alignment: Alignment, tree: Tree, parameters: Parameters, pairs: Pairs
    ) -> float:
        return TreeLikelihood(alignment, pairs).log_likelihood(tree, parameters)
