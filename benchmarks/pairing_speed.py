"""Time everything that `check` does after sampling, and the search for causes alone."""

import argparse
import time

import numpy as np

from revwrap.adequacy.assessment import assess
from revwrap.adequacy.causes import gather
from revwrap.adequacy.fitted import Fitted
from revwrap.data.alignment import Alignment
from revwrap.data.parameters import Parameters
from revwrap.likelihood.starting_tree import random_tree
from revwrap.models.analysis import Analysis
from revwrap.native.engine import NativeEngine
from revwrap.runs.simulation import simulate_sites_and_pairs

VALUES = Parameters(np.array([1, 3, 1, 1, 4, 1]), np.array([3, 2, 2, 3]), alpha=0.35)
SIZES = ((50, 400, 200), (128, 3000, 200), (500, 1000, 34), (50, 20_000, 34))


def timings(taxa: int, sites: int, replicates: int) -> list[float]:
    tree = random_tree(tuple(f"t{n}" for n in range(taxa)), 0.047, np.random.default_rng(taxa))
    bases = simulate_sites_and_pairs(NativeEngine(), tree, VALUES, sites, 0, 1)
    analysis = Analysis.of(Alignment.from_bases(tree.taxa, bases))
    fitted, seconds = Fitted.at(analysis, tree, [VALUES], replicates), []
    for work in (assess, gather):
        start = time.process_time()
        work(fitted, NativeEngine(), 1)
        seconds.append(time.process_time() - start)
    return seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, nargs=3, metavar=("TAXA", "SITES", "REPLICATES"))
    size = parser.parse_args().size
    timings(10, 100, 2)  # loads the kernels
    print("CPU seconds: taxa x sites, replicates | all the tests | without G93 and MI")
    for own in [size] if size else SIZES:
        print("{} x {}, {} | {:.2f} | {:.2f}".format(*own, *timings(*own)), flush=True)
