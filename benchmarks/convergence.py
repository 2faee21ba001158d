"""CPU seconds until a default `infer --engine native` converges, and whether seeds then agree.

    python benchmarks/convergence.py FOLDER ALIGNMENT... [--seeds 1 2 3] [--other PATH/TO/revwrap]

Each analysis has one core, and is stopped after `--limit` CPU seconds. A repeated command skips
those that have a result in the folder.
"""

import argparse
import itertools
import json
import resource
import shutil
import subprocess
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas as pd
from processes import REVWRAP


def timed(program: tuple[str, ...], alignment: Path, seed: int, folder: Path, limit: int) -> dict:
    """It must have a process of its own, which it limits and whose children it counts."""
    result = folder.with_suffix(".json")
    if not result.exists():
        shutil.rmtree(folder, ignore_errors=True)
        resource.setrlimit(resource.RLIMIT_CPU, (limit, limit))
        options = f"--engine native --cores 1 --seed {seed}".split()
        with folder.with_suffix(".txt").open("w") as log:
            command = [*program, "infer", alignment, *options, "-o", folder]
            status = subprocess.run(command, stdout=log, stderr=log, check=False).returncode
        seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        result.write_text(json.dumps({"converged": status == 0, "CPU s": round(seconds)}))
    return {"alignment": alignment.stem, "seed": seed} | json.loads(result.read_text())


def widest_difference(folders: list[Path]) -> float:
    tables = (pd.read_csv(folder / "splits.csv", index_col=0) for folder in folders)
    frequencies = pd.concat([table["frequency"] for table in tables], axis=1).fillna(0.0)
    return (frequencies.max(axis=1) - frequencies.min(axis=1)).max()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("alignments", type=Path, nargs="+")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--other", help="another revwrap to time as well")
    parser.add_argument("--limit", type=int, default=1500)
    parser.add_argument("--jobs", type=int, default=1, help="analyses at once")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    programs = {"this": REVWRAP} | ({"other": (options.other,)} if options.other else {})
    with ProcessPoolExecutor(options.jobs, max_tasks_per_child=1) as pool:
        jobs = {}
        for alignment, name, seed in itertools.product(options.alignments, programs, options.seeds):
            folder = options.folder / f"{alignment.stem}_{name}_{seed}".replace(".", "_")
            job = pool.submit(timed, programs[name], alignment, seed, folder, options.limit)
            jobs[job] = {"program": name, "folder": folder}
        table = pd.DataFrame([job.result() | labels for job, labels in jobs.items()])
    print(table.drop(columns="folder").to_string(index=False))
    for name, rows in table[table["converged"]].groupby("alignment"):
        if len(rows) > 1:
            print(f"{name}: splits differ by at most {widest_difference([*rows['folder']]):.3f}")


if __name__ == "__main__":
    main()
