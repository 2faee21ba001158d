"""The cost of a native generation, as an alignment's columns are cut into more partitions.

python benchmarks/generation_cost.py ALIGNMENT [--partitions 1 20 200]
"""

import argparse
import time
from pathlib import Path

import numpy as np

from revwrap.data.alignment_files import read_alignment
from revwrap.models.analysis import Analysis
from revwrap.models.model import Model
from revwrap.models.partition import Subset
from revwrap.native.packing import Packing
from revwrap.native.run import Run

BURNIN, TIMED = 200, 50


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("alignment", type=Path)
    parser.add_argument("--partitions", type=int, nargs="+", default=[20, 200])
    options = parser.parse_args()
    alignment = read_alignment(options.alignment)
    for count in options.partitions:
        pieces = enumerate(np.array_split(np.arange(alignment.sites), count))
        subsets = tuple(Subset(str(number), sites, Model()) for number, sites in pieces)
        run = Run(Packing(Analysis(alignment, subsets)), 1).start()
        run.burn_in(BURNIN, lambda _: None)
        start = time.process_time()
        run.sample(TIMED)
        milliseconds = 1000 * (time.process_time() - start) / TIMED
        patterns = sum(len(own.counts) for own in run.packing.patterns)
        print(
            f"{count} partitions, {patterns:,} patterns, {run.blocks['updates'].mean():.1f} "
            f"updates of each: {milliseconds:.1f} ms a generation",
            flush=True,
        )


if __name__ == "__main__":
    main()
