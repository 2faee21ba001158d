"""Summaries of dated trees: against other programs, on a huge trace, and against the true tree.

python benchmarks/summary_trees.py write|time|agreement|large|accuracy PATH [ARGUMENT...]
"""

import sys
from pathlib import Path

import dendropy
import numpy as np
from processes import REVWRAP, measure

import revwrap
from revwrap.data.chain import Chain
from revwrap.data.splits import find_splits
from revwrap.data.tree import TreeSample
from revwrap.diagnostics.consensus import summary_tree
from revwrap.diagnostics.forest import Forest
from revwrap.likelihood.starting_tree import random_tree
from revwrap.models.analysis import Analysis, Priors
from revwrap.models.model import Model
from revwrap.native.engine import NativeEngine
from revwrap.runs.posterior import sample_posterior
from revwrap.settings import SamplingSettings

TIPS, TREES = 500, 10_000
COMMANDS = {
    "revwrap": [*REVWRAP, "diagnose", "dated.trees", "--burnin", "0", "-o", "ours"],
    "treeannotator": [
        "treeannotator",
        "-burnin",
        "0",
        "-heights",
        "mean",
        "dated.trees",
        "beast.nex",
    ],
    "revbayes": ["rb", "mcc.Rev"],
}
MCC_SCRIPT = """trace = readTreeTrace("dated.log", treetype="clock", burnin=0)
mccTree(trace, "revbayes.nex")
q()
"""


def dated_trees(count: int, seed: int) -> list[str]:
    """Single-linkage trees of noisy ages around one tree, a third of whose clades are uncertain."""
    base = np.random.default_rng(0).exponential(1, TIPS - 1) ** 2
    rng, newicks = np.random.default_rng(seed), []
    for _ in range(count):
        ages = 0.01 + base * rng.lognormal(0, 0.2, TIPS - 1)
        clades = {tip: (str(tip + 1), 0.0, tip, tip) for tip in range(TIPS)}
        for gap in ages.argsort().tolist():
            (left, left_age, start, _), (right, right_age, _, end) = clades[gap], clades[gap + 1]
            age = round(float(ages[gap]), 6)
            text = f"({left}:{age - left_age:.6f},{right}:{age - right_age:.6f})"
            clades[start] = clades[end] = text, age, start, end
        newicks.append(clades[0][0] + ";")
    return newicks


def write_nexus(path: Path, newicks: list[str], count: int) -> None:
    table = ",\n".join(f"{tip} {tip}t" for tip in range(1, TIPS + 1))
    rows = np.random.default_rng(count).integers(len(newicks), size=count)
    with path.open("w") as file:
        file.write(f"#NEXUS\nBegin trees;\nTranslate\n{table}\n;\n")
        for i, row in enumerate(range(count) if count == len(newicks) else rows):
            file.write(f"tree STATE_{i} = [&R] {newicks[row]}\n")
        file.write("End;\n")


def write(folder: Path) -> None:
    newicks = dated_trees(TREES, 1)
    write_nexus(folder / "dated.trees", newicks, TREES)
    rows = (f"{i}\t{newick}\n" for i, newick in enumerate(newicks))
    (folder / "dated.log").write_text("Iteration\tpsi\n" + "".join(rows))
    (folder / "mcc.Rev").write_text(MCC_SCRIPT)


def time(folder: Path, *programs: str) -> None:
    for program in programs or COMMANDS:
        print(f"{program}: {measure(COMMANDS[program], folder)}")


def ages(path: Path) -> dict[frozenset[str], list[float]]:
    """Each inner node's age and interval."""
    tree = dendropy.Tree.get(path=path, schema="nexus", preserve_underscores=True)
    depth = max(tree.calc_node_root_distances())
    found = {}
    for node in tree.internal_nodes():
        notes = node.annotations.values_as_dict()
        if ends := notes.get("age_95%_HPD") or notes.get("height_95%_HPD"):
            clade = frozenset((n.taxon or n).label for n in node.preorder_iter()) - {None}
            found[clade] = [depth - node.root_distance, *map(float, ends)]
    return found


def agreement(ours: Path, *others: str) -> None:
    """Of two summary files, as shares of each node's age."""
    mine = ages(ours)
    for other in others:
        theirs = ages(Path(other))
        shared = list(mine.keys() & theirs.keys())
        a, b = (np.array([side[clade] for clade in shared]) for side in (mine, theirs))
        errors = np.abs(a - b) / b[:, :1]
        print(f"{other}: {len(shared)} of {len(theirs)} clades shared")
        for name, values in (("ages", errors[:, 0]), ("HPD ends", errors[:, 1:])):
            print(f"  {name}: {(values < 1e-3).mean():.1%} within 0.1%, at most {values.max():.2g}")


def large(folder: Path) -> None:
    newicks = dated_trees(1000, 2)
    for gigabytes in (1.25, 2.5, 5):
        paths = [folder / f"large_run{run}.trees" for run in (1, 2)]
        for run, path in enumerate(paths):
            write_nexus(path, newicks, int(gigabytes * 1e9 / 2 / len(newicks[0])) + run)
        command = [*REVWRAP, "diagnose", *paths, "-o", "large", "--overwrite"]
        print(f"{gigabytes} GB: {measure(command, folder)}", flush=True)
        for path in paths:
            path.unlink()


def accuracy(folder: Path, replicates: str = "60", tips: str = "40", sites: str = "100") -> None:
    """Robinson-Foulds distances from the true tree, of simulated alignments under JC."""
    jc = revwrap.Parameters(exchangeabilities=[1] * 6, frequencies=[1] * 4)
    taxa, distances = tuple(f"t{i}" for i in range(int(tips))), []
    for seed in range(int(replicates)):
        truth = random_tree(taxa, 0.04, np.random.default_rng(seed))
        data = revwrap.simulate(
            truth, params=jc, n_iid=int(sites), engine="native", seed=seed
        ).alignment
        analysis = Analysis.of(data, Model.parse("JC"), Priors(branch_rate=25))
        settings = SamplingSettings(runs=2, generations=500, cores=1)
        chains: list[Chain] = sample_posterior(NativeEngine(), analysis, settings, seed).chains
        forest = Forest([chain.trees for chain in chains])
        known = find_splits([TreeSample(taxa, truth.parents[None], truth.lengths[None])])
        trees = (summary_tree(forest, method).tree for method in ("ccd", "mcc"))
        distances.append([2 * (known.numbers_in(tree) < 0).sum() for tree in trees])
    ccd, mcc = np.transpose(distances)
    print(f"Mean RF: CCD0-MAP {ccd.mean():.1f}, MCC {mcc.mean():.1f}")
    print(f"Nearer in {(ccd < mcc).sum()}, level in {(ccd == mcc).sum()}, of {len(ccd)}")


if __name__ == "__main__":
    task, place, *more = sys.argv[1:]
    globals()[task](Path(place), *more)
