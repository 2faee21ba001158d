"""Wall time, CPU time and peak memory of `check`, and how the sampler's cost grows.

python benchmarks/check_cost.py [ALIGNMENT...] [--seeds 3]
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import numpy as np
from processes import REVWRAP, measure

from revwrap.data.alignment import Alignment
from revwrap.data.parameters import Parameters
from revwrap.likelihood.starting_tree import random_tree
from revwrap.models.analysis import Analysis
from revwrap.native.engine import NativeEngine
from revwrap.native.packing import Packing
from revwrap.native.run import Run
from revwrap.runs.simulation import simulate_sites_and_pairs

EXAMPLE = Path(__file__).parent.parent / "examples" / "rna.fasta"
SIZES = ((50, 400), (50, 4000), (50, 20_000), (500, 400), (500, 4000))


def timed(title: str, arguments: list[str], **environment: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        usage = measure([*REVWRAP, *arguments], Path(folder), **environment)
    line = f"{title}: {usage}"
    if "--json" in arguments:
        result = json.loads(usage.printed[usage.printed.index("{") :])
        line += f", {result['sampling']['generations']} generations,"
        line += f" converged {result['converged']}, detected {result['detected']}"
    print(line, flush=True)


def check(path: Path, seed: int) -> list[str]:
    return ["check", str(path.resolve()), *f"--engine native --seed {seed} --json --quiet".split()]


def generation_cost(taxa: int, sites: int) -> None:
    rng = np.random.default_rng(1)
    tree = random_tree(tuple(map(str, range(taxa))), 0.04, rng)
    values = Parameters(np.array([1, 4, 1, 1, 5, 1]), np.array([3, 2, 2, 3]), alpha=0.5)
    bases = simulate_sites_and_pairs(NativeEngine(), tree, values, sites, 0, 1)
    run = Run(Packing(Analysis.of(Alignment.from_bases(tree.taxa, bases))), 1).start()
    run.start_at(tree)
    for _ in range(3):
        run.settle(4, lambda _: None)
    start = time.process_time()
    run.sample(10)
    seconds = (time.process_time() - start) / 10
    per_cell = 1e9 * seconds / run.packing.work
    print(
        f"{taxa} x {sites}: {1000 * seconds:.1f} ms a generation, {per_cell:.0f} ns a distinct cell"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("alignments", nargs="*", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    timed("--help", ["--help"])
    with tempfile.TemporaryDirectory() as cache:
        for title in ("example, compiling", "example, compiled"):
            timed(title, check(EXAMPLE, 1), NUMBA_CACHE_DIR=cache)
    for path in options.alignments:
        for seed in range(1, options.seeds + 1):
            timed(f"{path.stem}, seed {seed}", check(path, seed))
    for size in SIZES:
        generation_cost(*size)


if __name__ == "__main__":
    main()
