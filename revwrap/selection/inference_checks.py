"""Brown's (2014) checks: is what the data imply about the tree typical of the model?"""

import zlib
from dataclasses import replace

import numpy as np

from revwrap.adequacy.fitted import Fitted, States
from revwrap.adequacy.predictive import PredictiveTest, predictive_tests
from revwrap.adequacy.replicates import simulate_replicates
from revwrap.data.alignment import Alignment
from revwrap.data.splits import find_splits
from revwrap.data.tree import TreeSample
from revwrap.diagnostics.tree_space import rf_distances
from revwrap.native.engine import NativeEngine
from revwrap.native.packing import Packing
from revwrap.native.run import Run, Samples
from revwrap.native.sampler import burnin_for
from revwrap.progress import progress
from revwrap.runs.posterior import Posterior
from revwrap.runs.samples import spaced_samples

GENERATIONS = 1000

_QUANTILES = {"rf_q25": 0.25, "rf_median": 0.5, "rf_q75": 0.75, "rf_q99": 0.99}
_COMPARED_TREES = 250


def posterior_statistics(trees: TreeSample) -> dict[str, float]:
    """The tree length, the RF distances between pairs of trees, and the entropy of topologies."""
    splits = find_splits([trees])
    numbers, lengths = splits.numbers[0], trees.lengths.sum(axis=1)
    shares = np.unique(np.sort(numbers, axis=1), axis=0, return_counts=True)[1] / len(trees)
    spacing = -(-len(trees) // _COMPARED_TREES)
    between = rf_distances(numbers[::spacing])
    distances = between[np.triu_indices_from(between, 1)]
    return {
        "tree_length_mean": float(lengths.mean()),
        "tree_length_variance": float(lengths.var(ddof=1)),
        **{name: float(np.quantile(distances, share)) for name, share in _QUANTILES.items()},
        "entropy": float(shares @ np.log(1 / shares)),
    }


def inference_checks(
    posterior: Posterior, replicates: int, generations: int, seed: int, cores: int
) -> dict[str, PredictiveTest]:
    """The data get the same run as each replicate, so that Monte Carlo error favours neither."""
    analysis = posterior.analysis
    taxa, protein = analysis.alignment.taxa, analysis.alignment.protein
    burnin = burnin_for(analysis)

    def infer(states: States) -> dict[str, float]:
        replicate = replace(analysis, alignment=Alignment.from_states(taxa, states, protein))
        run = Run(Packing(replicate), zlib.crc32(states.tobytes(), seed)).start()
        run.burn_in(burnin, advance)
        samples = Samples(
            *map(np.concatenate, zip(*run.batches(generations, advance), strict=True))
        )
        return posterior_statistics(TreeSample(taxa, samples.parents, samples.lengths))

    draws = spaced_samples(posterior.analysis, posterior.chains, replicates)
    simulated = simulate_replicates(NativeEngine(), Fitted.of(analysis, draws), seed)
    work = (replicates + 1) * (burnin + generations)
    with progress("Inferring trees from the replicates", work) as advance:
        return predictive_tests(analysis.alignment.states, simulated, [infer], cores)
