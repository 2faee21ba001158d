"""False alarms of the paper's three tests on GTR+G data with missing cells.

Replicates are drawn at the true tree and parameters, so that no MCMC is needed.
"""

import dataclasses
from pathlib import Path

import numpy as np
import pandas as pd

from revwrap.adequacy.fitted import Fitted
from revwrap.adequacy.predictive import predictive_tests
from revwrap.adequacy.replicates import simulate_replicates
from revwrap.data.alignment import NO_STATE, Alignment
from revwrap.data.newick import read_tree
from revwrap.data.parameters import Parameters
from revwrap.likelihood.simulation import simulate_characters
from revwrap.models.analysis import Analysis
from revwrap.models.rates import process_of
from revwrap.native.engine import NativeEngine

ALIGNMENTS, REPLICATES, SITES = 200, 39, 300
# The chance that a cell is missing, from the slowest rate category to the fastest: 15% in all.
GAPS = {"random": [0.15] * 4, "rising": [0, 0.1, 0.2, 0.3], "fast only": [0, 0, 0.1, 0.5]}


def main() -> None:
    tree = read_tree(Path(__file__).parent.parent / "examples/tree.tre")
    tree = dataclasses.replace(tree, lengths=tree.lengths / 3)
    parameters, rng = Parameters([1, 3, 1, 1, 4, 1], [3, 2, 2, 3], 0.35), np.random.default_rng(7)
    rows = []
    for name, chances in GAPS.items():
        for seed in range(ALIGNMENTS):
            categories = rng.integers(4, size=SITES)
            complete = simulate_characters(process_of(tree, parameters), categories, rng)
            gaps = rng.random(complete.shape) < np.array(chances)[categories]
            gappy = np.where(gaps, np.uint8(NO_STATE), complete)
            for treatment, seen in (("gaps copied only", complete), ("revwrap", gappy)):
                analysis = Analysis.of(Alignment.from_states(tree.taxa, seen, False))
                fitted = Fitted.at(analysis, tree, [parameters], REPLICATES)
                replicates = simulate_replicates(NativeEngine(), fitted, seed)
                masked = (np.where(gaps, np.uint8(NO_STATE), bases) for bases in replicates)
                tests = predictive_tests(gappy, masked)
                alarms = {statistic: test.p_value <= 0.05 for statistic, test in tests.items()}
                rows.append({"gaps": name, "treatment": treatment, **alarms})
    print(pd.DataFrame(rows).groupby(["gaps", "treatment"], sort=False).mean())


if __name__ == "__main__":
    main()
