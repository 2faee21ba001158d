"""CPU time to fit the 88 standard models on a fixed topology, against IQ-TREE.

    python benchmarks/selection.py [DS5 tunicates primates]

Needs iqtree2 on the PATH, and the folder in REVWRAP_TEST_DATA. Both programs use one core and ML
base frequencies, and refit the branch lengths for every model. "88 fits" is the fitting alone;
"command" is all of `revwrap select`, with Python's start-up and the report.
"""

import os
import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from processes import REVWRAP, measure

from revwrap.data.alignment_files import read_alignment, write_fasta
from revwrap.data.newick import format_newick, read_tree
from revwrap.models.model import NAMED_SCHEMES
from revwrap.selection.candidates import candidate_models, fit_models
from revwrap.selection.fitter_pool import FitterPool

CASES = {
    "DS5": ("benchmarks/DS5.fasta", "oracles/model_selection/DS5.fixed.nwk"),
    "tunicates": ("paper/unpartitioned_50.fasta", "paper/simulation_tree_tunicates.tre"),
    "primates": ("benchmarks/primate-mtDNA.nex", "oracles/model_selection/primate-mtDNA.fixed.nwk"),
}


def command_seconds(folder: Path) -> float:
    options = "select data.fasta --tree fixed.tre --replicates 0 --cores 1"
    return measure([*REVWRAP, *options.split()], folder).cpu_seconds


def run_iqtree(folder: Path) -> tuple[float, list[float]]:
    """One ModelFinder run, told to skip no model. It lists them in our order."""
    options = (
        f"-s data.fasta -te fixed.tre -m TESTONLY -mset {','.join(NAMED_SCHEMES)} -mfreq FQ,FO "
        "-mrate E,I,G,I+G --score-diff ALL -keep-ident -seed 1 -nt 1"
    )
    _, seconds, _, printed = measure(["iqtree2", *options.split()], folder)
    rows = re.findall(r"^ *\d+ +(\d{6})\S* +(\d+\.\d+) ", printed, re.MULTILINE)
    assert [scheme for scheme, _ in rows] == [model.scheme for model in candidate_models()]
    return seconds, [-float(score) for _, score in rows]


def compare(name: str, folder: Path) -> dict[str, float]:
    alignment_file, tree_file = (Path(os.environ["REVWRAP_TEST_DATA"], f) for f in CASES[name])
    alignment = read_alignment(alignment_file)
    tree = read_tree(tree_file, alignment.taxa)
    write_fasta(alignment, folder / "data.fasta")
    (folder / "fixed.tre").write_text(format_newick(tree))
    fit_models(FitterPool(alignment), tree, candidate_models()[:1])  # loads the kernels
    start = time.process_time()
    fits = fit_models(FitterPool(alignment), tree, candidate_models())
    fitting, command = time.process_time() - start, command_seconds(folder)
    theirs, scores = run_iqtree(folder)
    lead = np.array([fit.log_likelihood for fit in fits.values()]) - scores
    return {
        "IQ-TREE s": theirs,
        "88 fits s": fitting,
        "fits / IQ-TREE": fitting / theirs,
        "command s": command,
        "command / IQ-TREE": command / theirs,
        "least lnL lead": lead.min(),
        "most lnL lead": lead.max(),
    }


def main() -> None:
    rows = {}
    for name in sys.argv[1:] or ["DS5", "tunicates"]:
        with tempfile.TemporaryDirectory() as folder:
            rows[name] = compare(name, Path(folder))
    print(pd.DataFrame(rows).round(3))


if __name__ == "__main__":
    main()
