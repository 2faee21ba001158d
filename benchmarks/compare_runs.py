"""How often `compare` separates converged native runs: of one analysis, and of different ones."""

from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np

from revwrap.data.alignment_files import read_alignment
from revwrap.data.chain import Chain
from revwrap.diagnostics.comparison import compare_chains
from revwrap.models.analysis import Analysis, Priors
from revwrap.native.engine import NativeEngine
from revwrap.runs.posterior import sample_posterior
from revwrap.settings import SamplingSettings

SEEDS = 20


def sample(analysis: Analysis, seed: int) -> list[Chain]:
    return sample_posterior(NativeEngine(), analysis, SamplingSettings(cores=1), seed).chains


def main() -> None:
    alignment = read_alignment(Path(__file__).parent.parent / "examples/rna.fasta")
    analysis = Analysis.of(alignment)
    runs = [sample(analysis, seed) for seed in range(SEEDS)]
    same = [compare_chains(a, b) for a, b in combinations(runs, 2)]
    print(f"Same analysis: {sum(not c.agrees for c in same)} of {len(same)} pairs disagree")
    for table in ("parameters", "splits"):
        z = np.concatenate([getattr(comparison, table)["z"] for comparison in same])
        print(f"  sd of z for {table}: {z.std():.2f}")

    fewer = replace(alignment, codes=alignment.codes[:, 5:], columns=alignment.columns[5:])
    others = {
        "Exponential(10) branch lengths": replace(analysis, priors=Priors(branch_rate=10)),
        "Exponential(1) gamma shape": replace(analysis, priors=Priors(shape="exponential")),
        "Five columns fewer": replace(analysis, alignment=fewer),
    }
    for name, other in others.items():
        chains = sample(other, SEEDS)
        found = sum(not compare_chains(run, chains).agrees for run in runs)
        print(f"{name}: {found} of {SEEDS} pairs disagree")


if __name__ == "__main__":
    main()
