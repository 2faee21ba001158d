"""Time every command and its Python function on three simulated alignments.

    python benchmarks/every_command.py [--sizes small usual large]

Each runs on the native engine and all cores. A function is timed in a process that has already
run it on a tiny input, as in a notebook. `run` is left out, since its time is RevBayes's, and
`effective-length` stands for `study run`, which does its work.
"""

import argparse
import contextlib
import random
import re
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from processes import REVWRAP, measure

import revwrap

PARAMETERS = Path(__file__).parent.parent / "examples" / "parameters.toml"
SIZES = {"tiny": (6, 80), "small": (12, 200), "usual": (30, 600), "large": (75, 2400)}

Call = tuple[str, list[str], dict[str, Any]]


def calls(size: str) -> Iterator[Call]:
    """Each command's name, subjects and options. Later ones read what earlier ones wrote."""
    sites, data = SIZES[size][1], ["data.fasta"]
    native, seed = {"engine": "native"}, {"seed": 1}
    counts = {"params": PARAMETERS, "n_iid": sites // 2, "n_epi": sites // 2, "d": 1}
    yield "simulate", ["tree.tre"], counts | native | seed | {"output": "data.fasta"}
    yield "stats", data, {}
    yield "loglik", data, native | {"tree": "tree.tre", "params": PARAMETERS}
    yield "script", data, {}
    yield "check", data, native | seed | {"output": "checked"}
    yield "validate", ["checked"], {}
    yield "diagnose", ["checked"], {}
    yield "infer", data, native | {"seed": 2, "output": "second"}
    yield "compare", ["checked", "second"], {}
    yield "search", data, seed
    yield "select", data, seed
    yield "absolute-fit", data, seed | {"replicates": 39}
    stones = {"models": ["HKY+G"], "stones": 10, "generations": 40, "runs": 2}
    yield "bayes-factor", data, native | seed | stones
    doublets = {"model": "doublet+G", "structure": "data.pairs.tsv", "tree": "tree.tre"}
    yield "infer", data, native | seed | doublets | {"generations": 100, "output": "doublet"}
    yield "effective-length", ["doublet"], seed | {"replicates": 1, "output": "length"}
    yield "study status", ["length/study"], {}
    yield "worth", ["length/study"], {"knots": 2}
    yield "study report", ["length/study"], {}


def command_line(name: str, subjects: list[str], options: dict[str, Any]) -> list[str]:
    words = [*REVWRAP, *name.split(), *(["--tree"] if name == "simulate" else []), *subjects]
    for key, value in options.items():
        words += [f"--{key.replace('_', '-')}", str(value[0] if key == "models" else value)]
    return words


@contextlib.contextmanager
def folder_with_tree(size: str) -> Iterator[Path]:
    rng, clades = random.Random(size), [f"t{n}" for n in range(SIZES[size][0])]
    while len(clades) > 1:
        rng.shuffle(clades)
        joined = (clades.pop() for _ in range(3 if len(clades) == 3 else 2))
        clades.append(f"({','.join(f'{clade}:{rng.expovariate(20)}' for clade in joined)})")
    with tempfile.TemporaryDirectory() as name, contextlib.chdir(name):
        Path("tree.tre").write_text(clades[0] + ";")
        yield Path(name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=["small", "usual", "large"])
    sizes = ["tiny", *parser.parse_args().sizes]
    # Commands come first, while this process is small.
    for size in sizes:
        with folder_with_tree(size) as folder:
            for call in calls(size):
                print(f"{size} command {call[0]}: {measure(command_line(*call), folder)}")
    for size in sizes:
        with folder_with_tree(size):
            for name, subjects, options in calls(size):
                start = time.perf_counter()
                getattr(revwrap, re.sub("[- ]", "_", name))(*subjects, **options)
                print(f"{size} function {name}: {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    main()
