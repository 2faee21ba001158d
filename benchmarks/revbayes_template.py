"""Our RevBayes template against the authors' own script: effective samples per CPU second.

    python benchmarks/revbayes_template.py ALIGNMENT [--share 0.1] [--seed 1]

The baseline is `--preset paper` with RevBayes's default rescaling, which is the authors' model,
moves and run length. Each side makes two runs, of `--share` times 20,000 generations. Burn-in is
counted. A small share is quick, but overstates the effective samples of slow splits on both sides.
"""

import argparse
import os
from unittest import mock

import numpy as np
import pandas as pd

from revwrap.data.alignment_files import read_alignment
from revwrap.data.splits import find_splits
from revwrap.diagnostics.ess import effective_sizes
from revwrap.engine import Sampling
from revwrap.models.analysis import Analysis
from revwrap.revbayes import sampler
from revwrap.revbayes.engine import RevBayesEngine


def child_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def measure(analysis: Analysis, sampling: Sampling, generations: int) -> dict[str, float]:
    before = child_seconds()
    chains = RevBayesEngine().sampler(analysis, sampling).extend(generations)
    seconds = child_seconds() - before
    names = analysis.log_columns[3:]
    parameters = effective_sizes(np.stack([chain.values[names].T for chain in chains], axis=1))[0]
    splits = find_splits([chain.trees for chain in chains])
    uncertain = np.flatnonzero((splits.pooled > 0.1) & (splits.pooled < 0.9))
    sizes = effective_sizes(np.stack(splits.indicators(uncertain), axis=1).astype(float))[0]
    return {
        "CPU s": seconds,
        "parameter": parameters.min() / seconds,
        "median split": np.median(sizes) / seconds,
        "slow split": np.quantile(sizes, 0.1) / seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("alignment")
    parser.add_argument("--share", type=float, default=0.1)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    analysis = Analysis(read_alignment(arguments.alignment))
    generations, seeds = round(20_000 * arguments.share), (arguments.seed, arguments.seed + 1000)
    ours = measure(analysis, Sampling(seeds, generations, cores=2), generations)
    with mock.patch.object(sampler, "needs_scaling", return_value=True):
        theirs = measure(analysis, Sampling(seeds, generations, paper=True, cores=2), generations)
    table = pd.DataFrame({"ours": ours, "authors'": theirs})
    print(table.assign(ratio=table["ours"] / table["authors'"]).round(2))


if __name__ == "__main__":
    main()
