"""The time of `revwrap select` against IQ-TREE's, and how it grows with the number of subsets.

    python benchmarks/schemes.py [--patience 4] grasses turtle loci simulated
    python benchmarks/schemes.py --patience 2 M126 ovomucoids papilloma
    python benchmarks/schemes.py 250 1000

Needs iqtree2 on the PATH, two cores, and the folder in REVWRAP_TEST_DATA. The whole commands run
side by side on one thread each. IQ-TREE is stopped once it has had `--patience` times as long as
revwrap, which skips its tests of fit. A number is that many simulated subsets, for revwrap alone.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from processes import REVWRAP, measure

from revwrap.data.alignment import Alignment
from revwrap.data.alignment_files import write_fasta
from revwrap.data.dataset import Part
from revwrap.data.parameters import Parameters
from revwrap.data.partition_files import format_partitions
from revwrap.likelihood.simulation import draw_categories, simulate_characters
from revwrap.likelihood.starting_tree import random_tree
from revwrap.models.amino_acids import TABLES
from revwrap.models.rates import process_of
from revwrap.settings import PartitionSettings
from revwrap.workflows.datasets import load_dataset

PROTEINS = {
    "M126": "M126.phy",
    "ovomucoids": "avian_ovomucoids.nex",
    "papilloma": "papilloma140.phy",
}


def simulated(subsets: int, taxa: int, sites: int) -> tuple[Alignment, list[Part]]:
    """Each subset has one of eight random processes, at about that process's rate."""
    rng = np.random.default_rng(subsets)
    tree = random_tree(tuple(f"t{n}" for n in range(taxa)), 0.08, rng)
    kinds = [
        Parameters(rng.dirichlet([2, 8, 2, 2, 8, 2]), rng.dirichlet([8] * 4), rng.uniform(0.3, 2))
        for _ in range(8)
    ]
    rates, blocks = rng.lognormal(0, 0.8, 8), []
    for kind in rng.integers(8, size=subsets):
        process = process_of(tree, replace(kinds[kind], rate=rates[kind] * rng.lognormal(0, 0.1)))
        blocks.append(simulate_characters(process, draw_categories(process, sites, rng), rng))
    parts = [Part(f"s{n}", np.arange(sites) + n * sites) for n in range(subsets)]
    return Alignment.from_bases(tree.taxa, np.hstack(blocks)), parts


def load(case: str) -> tuple[Alignment, list[Part]]:
    if case == "simulated" or case.isdigit():
        return simulated(int(case), 12, 150) if case.isdigit() else simulated(24, 30, 400)
    data = Path(os.environ["REVWRAP_TEST_DATA"])
    genes = data / "multigene"
    source, options = {
        "grasses": (genes / "grasses59.phy", {"partitions": genes / "grasses59.part"}),
        "turtle": (genes / "turtle.fa", {"partitions": genes / "turtle.nex", "by_codon": True}),
        "loci": (sorted(data.glob("loci/*.phy")), {}),
    }.get(case) or (data / "protein" / PROTEINS[case], {})
    dataset = load_dataset(source, PartitionSettings(**options))
    return dataset.alignment, [Part(f"s{n}", part.sites) for n, part in enumerate(dataset.parts)]


def compare(case: str, patience: float, folder: Path) -> str:
    alignment, parts = load(case)
    write_fasta(alignment, folder / "data.fasta")
    ours = "select data.fasta --cores 1 --seed 1 --replicates 0 -o ours"
    theirs = "iqtree2 -s data.fasta -nt 1 -seed 1 -keep-ident -quiet -m TEST"
    if len(parts) > 1:
        charsets = format_partitions(parts).partition("  charpartition")[0]
        (folder / "parts.nex").write_text(f"{charsets}end;\n")
        ours, theirs = f"{ours} --partitions parts.nex", f"{theirs}MERGE -p parts.nex"
    else:
        theirs += f" -mset {','.join(TABLES)} -mfreq FU,F -mrate E,I,G,I+G"
    start = time.perf_counter()
    peer = None if case.isdigit() else subprocess.Popen(theirs.split(), cwd=folder)
    try:
        usage = measure([*REVWRAP, *ours.split()], folder)
        result = json.loads((folder / "ours" / "select.json").read_text())
        kept = len(result.get("partitions", parts))
        found = f"{case}: {usage}, {len(parts)} subsets to {kept}, BIC {result['bic']:.1f}"
        if peer is None:
            return found
        status = peer.wait(max(0.0, start + patience * usage.seconds - time.perf_counter()))
        return f"{found}; IQ-TREE ended with status {status} by {time.perf_counter() - start:.1f} s"
    except subprocess.TimeoutExpired:
        return f"{found}; IQ-TREE had not finished after {time.perf_counter() - start:.1f} s"
    finally:
        if peer:
            peer.kill()
            peer.wait()


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("cases", nargs="+")
    parser.add_argument("--patience", type=float, default=4.0)
    arguments = parser.parse_args()
    for case in arguments.cases:
        with tempfile.TemporaryDirectory() as folder:
            print(compare(case, arguments.patience, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
