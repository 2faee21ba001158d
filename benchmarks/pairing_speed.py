"""Time the pairing test, and the whole search for pairs, against the paper's three statistics."""

import time
from collections.abc import Callable

import numpy as np

from revwrap.adequacy.pairing import pairing_test, search_pairs
from revwrap.adequacy.predictive import predictive_tests
from revwrap.adequacy.replicates import simulate_replicates
from revwrap.data.alignment import Alignment
from revwrap.data.parameters import Parameters
from revwrap.likelihood.simulation import draw_categories, simulate_sites
from revwrap.likelihood.starting_tree import random_tree
from revwrap.models.analysis import Analysis
from revwrap.native.engine import NativeEngine
from revwrap.runs.samples import Sample

PARAMETERS = Parameters(np.array([1, 3, 1, 1, 4, 1]), np.array([3, 2, 2, 3]), alpha=0.35)
SIZES = ((50, 400, 200), (20, 1500, 34), (500, 1000, 34), (50, 20_000, 34))


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def timings(taxa: int, sites: int, replicates: int) -> list[float]:
    rng = np.random.default_rng(taxa)
    tree = random_tree(tuple(f"t{n}" for n in range(taxa)), 0.047, rng)
    bases = simulate_sites(tree, PARAMETERS, draw_categories(PARAMETERS, sites, rng), rng)
    analysis = Analysis.of(Alignment.from_bases(tree.taxa, bases))
    samples = [Sample(tree, PARAMETERS, 1, 0, {})] * replicates
    plain = simulate_replicates(NativeEngine(), analysis, samples, 1)
    return [
        seconds(lambda: predictive_tests(bases, plain)),
        seconds(lambda: pairing_test(analysis, samples, 1)),
        seconds(lambda: search_pairs(analysis, samples, 1)),
    ]


if __name__ == "__main__":
    timings(10, 100, 2)  # loads the kernels
    print("CPU seconds: taxa x sites, replicates | G93 and MI | pairing test | with the lists")
    for size in SIZES:
        print("{} x {}, {} | {:.2f} | {:.2f} | {:.2f}".format(*size, *timings(*size)), flush=True)
