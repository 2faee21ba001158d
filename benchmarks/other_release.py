"""This revwrap against another: effective samples per CPU second of the whole `infer` command.

python benchmarks/other_release.py PATH/TO/revwrap "ALIGNMENT [OPTION...]"...
"""

import argparse
import shlex
import tempfile
from pathlib import Path

import pandas as pd
from processes import REVWRAP, measure


def rates(program: tuple[str, ...], arguments: list[str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        options = ["--engine", "native", "--seed", "1", "--cores", "1", "-o", folder]
        seconds = measure([*program, "infer", *arguments, *options], Path.cwd()).cpu_seconds
        parameters = pd.read_csv(Path(folder, "parameters.csv"), index_col=0)["ess"]
        splits = pd.read_csv(Path(folder, "splits.csv"))
    sizes = splits["ess"][splits["frequency"].between(0.1, 0.9)]
    found = {"parameter": parameters.drop(["Posterior", "Likelihood", "Prior"]).min()}
    found |= {"median": sizes.median(), "slow": sizes.quantile(0.1)}
    return {"CPU s": seconds} | {name: size / seconds for name, size in found.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other")
    parser.add_argument("analyses", nargs="+")
    options = parser.parse_args()
    for arguments in map(shlex.split, options.analyses):
        programs = {"this": REVWRAP, "other": (options.other,)}
        table = pd.DataFrame({name: rates(own, arguments) for name, own in programs.items()})
        table["ratio"] = table["this"] / table["other"]
        print(Path(arguments[0]).stem, table.T.round(2), sep="\n", flush=True)


if __name__ == "__main__":
    main()
