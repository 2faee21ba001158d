"""Time the MI statistics against a table of counts for each pair, as the paper computes them."""

import itertools
import time
import tracemalloc
from collections.abc import Callable

import numpy as np

from revwrap.adequacy.epistasis import mutual_information_summary
from revwrap.data.alignment import NO_STATE
from revwrap.data.arrays import Bases


def simulated(taxa: int, sites: int, rng: np.random.Generator) -> Bases:
    """Each taxon is a mutated copy of an earlier one: a tree of length 5, with gamma rates."""
    change = -np.expm1(-rng.gamma(0.35, 1 / 0.35, sites) * 5 / taxa * 4 / 3)
    bases = rng.integers(4, size=(taxa, sites), dtype=np.uint8)
    for taxon in range(1, taxa):
        kept = rng.random(sites) > change
        bases[taxon, kept] = bases[rng.integers(taxon), kept]
    return bases


def pair_by_pair(bases: Bases) -> float:
    largest = 0.0
    for first, second in itertools.combinations(bases.T, 2):
        joint = np.bincount(4 * first + second, minlength=16).reshape(4, 4) / len(first)
        seen = joint > 0
        independent = np.outer(joint.sum(axis=1), joint.sum(axis=0))
        largest = max(largest, joint[seen] @ np.log(joint[seen] / independent[seen]))
    return largest


def milliseconds(function: Callable[[Bases], object], bases: Bases) -> float:
    start, calls = time.process_time(), 0
    while time.process_time() < start + 0.5:
        function(bases)
        calls += 1
    return 1000 * (time.process_time() - start) / calls


def main() -> None:
    rng = np.random.default_rng(1)
    cell = simulated(50, 400, rng)
    assert np.isclose(mutual_information_summary(cell)[0], pair_by_pair(cell))
    ours, plain = milliseconds(mutual_information_summary, cell), milliseconds(pair_by_pair, cell)
    print(f"50 x 400: {ours:.2f} ms, {plain / ours:,.0f} times as fast as NumPy pair by pair")
    print("taxa   sites  missing    CPU ms  peak MB")
    sizes = [(50, 400), (50, 4000), (50, 20_000), (500, 4000)]
    for (taxa, sites), missing in itertools.product(sizes, (0, 0.1)):
        bases = simulated(taxa, sites, rng)
        bases[rng.random(bases.shape) < missing] = NO_STATE
        spent = milliseconds(mutual_information_summary, bases)
        tracemalloc.start()
        mutual_information_summary(bases)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        print(f"{taxa:4} {sites:7,} {missing:8.0%} {spent:9.2f} {peak:8.1f}")


if __name__ == "__main__":
    main()
