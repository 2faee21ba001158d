"""Reading tree traces into splits, against dendropy; and `diagnose` on two long runs."""

import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import dendropy
import numpy as np
from processes import REVWRAP, measure

from revwrap.data.logs import read_chains
from revwrap.data.newick import format_newick
from revwrap.data.splits import find_splits
from revwrap.likelihood.starting_tree import random_tree

DISTINCT_TREES = 1_000


def write_run(stem: Path, taxa: int, samples: int, seed: int) -> Path:
    """A log and a tree file as RevBayes's GTR tutorial writes them, with many uncertain splits."""
    rng = np.random.default_rng(seed)
    base = random_tree(
        tuple(f"Genus_species_{i}" for i in range(taxa)), 0.1, np.random.default_rng(0)
    )
    neighbours = np.argsort(base.parents[:taxa], kind="stable")
    indices = {node: f"[&index={node + 1}]" for node in range(len(base.parents))}
    newicks = []
    for _ in range(DISTINCT_TREES):
        parents = base.parents.copy()
        for i in rng.integers(taxa - 2, size=taxa // 10):
            parents[neighbours[[i, i + 2]]] = parents[neighbours[[i + 2, i]]]
        newicks.append(format_newick(replace(base, parents=parents), labels=indices, digits=6))
    sizes = {"bl": 2 * taxa - 3, "er": 6, "pi": 4}
    columns = ["Posterior", "Likelihood", "Prior", "alpha", "TL"]
    columns += [f"{name}[{i + 1}]" for name, size in sizes.items() for i in range(size)]
    values = np.column_stack([np.arange(samples), rng.gamma(9, 0.01, (samples, len(columns)))])
    header = "\t".join(["Iteration", *columns])
    np.savetxt(stem.with_suffix(".log"), values, "%.7g", "\t", header=header, comments="")
    rows = (f"{i}\t{newicks[n]}\n" for i, n in enumerate(rng.integers(len(newicks), size=samples)))
    stem.with_suffix(".trees").write_text("Iteration\tpsi\n" + "".join(rows))
    return stem.with_suffix(".trees")


def our_counts(path: Path) -> list[int]:
    return sorted(find_splits([read_chains(path)[0].trees]).counts[0].tolist())


def dendropy_counts(path: Path) -> list[int]:
    newicks = "".join(line.split("\t")[1] for line in path.read_text().splitlines()[1:])
    trees = dendropy.TreeList.get(data=newicks, schema="newick", extract_comment_metadata=False)
    splits = (split for tree in trees for split in tree.encode_bipartitions())
    return sorted(Counter(s.split_bitmask for s in splits if not s.is_trivial()).values())


def against_dendropy(folder: Path) -> None:
    our_counts(write_run(folder / "warm_up", 10, 2, 0))
    path = write_run(folder / "fifty", 50, 4_000, 1)
    start = time.process_time()
    ours = our_counts(path)
    middle = time.process_time()
    theirs = dendropy_counts(path)
    ours_took, theirs_took = middle - start, time.process_time() - middle
    assert ours == theirs
    print(
        f"4,000 trees of 50 taxa into {len(ours)} splits: revwrap {ours_took:.2f} CPU s, "
        f"dendropy {theirs_took:.1f} CPU s, {theirs_took / ours_took:.0f}x"
    )


def diagnose_long_runs(folder: Path) -> None:
    paths = [write_run(folder / f"long_run_{run}", 100, 10_000, run) for run in (1, 2)]
    logs = [path.with_suffix(".log") for path in paths]
    usage = measure([*REVWRAP, "diagnose", *logs, *paths], folder)
    print(f"diagnose, 2 runs of 10,000 trees of 100 taxa: {usage}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        # First, because a child's peak memory starts from its parent's.
        diagnose_long_runs(Path(scratch))
        against_dendropy(Path(scratch))
