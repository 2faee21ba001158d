"""The paper's fixed-tree doublet fit of the tunicates: effective samples of d per CPU second.

    python benchmarks/doublet_fit.py CLONE_OF_THE_AUTHORS_REPOSITORY [--generations 400]

Our `--preset paper` template makes the authors' moves on their posterior, so it mixes as their
script does, generation for generation. So their script is only timed, over a few generations.
"""

import argparse
import re
import tempfile
from pathlib import Path

import pandas as pd
from effective_rates import parameter_sizes
from processes import REVWRAP, measure

from revwrap.runs.record import load_finished_run

TIMED_GENERATIONS = 15


def ours(clone: Path, engine: str, generations: int, folder: Path) -> tuple[float, float, int]:
    """The ESS of d, the CPU seconds of the whole command, and the generations of all runs."""
    data, tree = clone / "data", clone / "output/RAxML/RAxML_bestTree.tunicate50"
    files = [data / "loop_50.nex", "--structure", data / "pair_50.nex", "--tree", tree]
    options = f"--model doublet+G --preset paper --engine {engine} --generations {generations}"
    command = [*REVWRAP, "infer", *files, *options.split()]
    seconds = measure([*command, "--seed", "1", "--cores", "1", "-o", engine], folder).cpu_seconds
    record, _, chains = load_finished_run(folder / engine)
    made = len(chains) * (record["sampling"]["burnin"] + generations)
    return parameter_sizes(chains, ["d"]).item(), seconds, made


def authors_seconds_a_generation(clone: Path, folder: Path) -> float:
    script = (clone / "src/analyze_tunicates_fixed_tree.Rev").read_text()
    script = re.sub(r"mymcmc.burnin.*", "", script).replace("nruns=2", "nruns=1")
    script = re.sub(r'filename="[^"]*"', f'filename="{folder / "authors.log"}"', script)
    seconds = []
    for generations in (1, 1 + TIMED_GENERATIONS):
        (folder / "authors.Rev").write_text(script.replace("=5000", f"={generations}"))
        seconds.append(measure(["rb", folder / "authors.Rev"], clone.parent).cpu_seconds)
    return (seconds[1] - seconds[0]) / TIMED_GENERATIONS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--generations", type=int, default=400)
    options = parser.parse_args()
    clone = options.clone.resolve() / "empirical_analysis"
    with tempfile.TemporaryDirectory() as name:
        size, seconds, made = ours(clone, "revbayes", options.generations, Path(name))
        rows = {
            "authors' script": (size, made * authors_seconds_a_generation(clone, Path(name))),
            "our template": (size, seconds),
            "native": ours(clone, "native", 1000, Path(name))[:2],
        }
    table = pd.DataFrame(rows, index=["ESS of d", "CPU s"]).T
    table["ESS a second"] = table["ESS of d"] / table["CPU s"]
    print(table.assign(ratio=table["ESS a second"] / table["ESS a second"].iloc[0]).round(2))


if __name__ == "__main__":
    main()
