"""Measure the power and the false alarms of the tests of dependence: docs/pairing.md's tables.

Set REVWRAP_TEST_DATA to the folder of real alignments. Each result is appended to the output file
as it comes, and a rerun continues from there.
"""

import argparse
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from generic_stems import FAMILIES, data_folder, fit_stems, sampled_family
from scenarios import DEPENDENT, INDEPENDENT
from threadpoolctl import threadpool_limits

from revwrap.adequacy.pair_scores import GENERIC_STEMS
from revwrap.adequacy.pairing import pairing_test, search_pairs
from revwrap.adequacy.predictive import predictive_tests
from revwrap.adequacy.replicates import simulate_replicates
from revwrap.adequacy.verdict import LEVEL, TITLES, Dependence
from revwrap.data.alignment import Alignment
from revwrap.data.newick import read_tree
from revwrap.data.parameter_files import read_parameters
from revwrap.data.structure_files import read_structure
from revwrap.engine import Sampling
from revwrap.models.analysis import Analysis
from revwrap.native.engine import NativeEngine
from revwrap.runs.samples import spaced_samples

SCENARIOS = DEPENDENT | INDEPENDENT
GENERATIONS = 50
REPLICATES = 80
LISTED = 60  # how many alignments of a row also have their pairs listed

Record = dict[str, Any]


def simulated_record(row: str, index: int, seed: int) -> Record:
    paper, rng = (
        data_folder() / "paper",
        np.random.default_rng([seed, zlib.crc32(row.encode()), index]),
    )
    tree = read_tree(paper / "simulation_tree_tunicates.tre")
    bases, truth = SCENARIOS[row](tree, read_parameters(paper / "parameters.toml"), rng)
    analysis = Analysis.of(Alignment.from_bases(tuple(f"t{n}" for n in range(len(bases))), bases))
    run_seed, test_seed = rng.integers(2**30, size=2).tolist()
    engine = NativeEngine()
    sampler = engine.sampler(analysis, Sampling((run_seed,), GENERATIONS, paper=True))
    samples = spaced_samples(sampler.extend(GENERATIONS), REPLICATES, None)
    pairing = search_pairs(analysis, samples, test_seed) if index < LISTED else None
    tests = predictive_tests(bases, simulate_replicates(engine, analysis, samples, test_seed))
    tests["pairing"] = pairing.test if pairing else pairing_test(analysis, samples, test_seed)
    record = {name: test.p_value for name, test in tests.items()}
    record |= {"verdict": Dependence(tests).detected, "true_pairs": len(truth)}
    if pairing is None:
        return record
    true = set(map(tuple, (truth + 1).tolist()))
    for name, table in (("listed", pairing.pairs), ("mi_listed", pairing.mi_pairs)):
        found = set(zip(table["i"], table["j"], strict=True))
        record |= {name: len(found), f"{name}_false": len(found - true)}
    return record


def real_records(seed: int) -> Iterator[Record]:
    """An Rfam family is scored with a generic model fitted to the other four."""
    data = data_folder()
    rfam = {name: sampled_family(data / "rna" / name, seed) for name in FAMILIES}
    tunicates = sampled_family(data / "paper" / "tunicate50.fasta", seed)
    stems = read_structure(data / "paper" / "tunicate50.pairs.tsv", tunicates.analysis.alignment)
    others = {
        "tunicate50.fasta": tunicates._replace(structure=stems),
        "primates_cytb.nex": sampled_family(data / "benchmarks" / "primates_cytb.nex", seed),
    }
    for name, (analysis, samples, structure) in (rfam | others).items():
        rest = [family for other, family in rfam.items() if other != name]
        model = fit_stems(rest) if name in rfam else GENERIC_STEMS
        pairing = search_pairs(analysis, samples, seed, structure, stems=model)
        record = {"file": name, "p": pairing.test.p_value, "structure": len(structure)}
        for prefix, table in (("", pairing.pairs), ("MI ", pairing.mi_pairs)):
            held = int(table["in_structure"].sum()) if len(structure) else 0
            record |= {f"{prefix}inside": held, f"{prefix}outside": len(table) - held}
        yield record


def measure(output: Path, seed: int, alignments: int, rows: list[str]) -> pd.DataFrame:
    """Rows advance together, so that an unfinished file gives a smaller table of them all."""
    # What follows the last newline is a record that was cut short.
    lines = output.read_text().split("\n")[:-1] if output.exists() else []
    records = [json.loads(line) for line in lines]
    done = {(record["seed"], record["row"], record["index"]) for record in records}
    with output.open("a", buffering=1) as file:
        file.truncate(sum(len(line) + 1 for line in lines))
        for index in range(alignments):
            for row in rows:
                if (seed, row, index) in done or (row == "real" and index):
                    continue
                found = (
                    {"files": list(real_records(seed))}
                    if row == "real"
                    else simulated_record(row, index, seed)
                )
                records.append({"seed": seed, "row": row, "index": index} | found)
                file.write(json.dumps(records[-1]) + "\n")
    table = pd.DataFrame(records)
    return table[(table["seed"] == seed) & (table["index"] < alignments) & table["row"].isin(rows)]


def rates(cells: pd.DataFrame) -> Record:
    """With no true pair, the false discovery rate is the share of lists that are not empty."""
    found: Record = {"alignments": len(cells)}
    found |= {title: (cells[name] < LEVEL).mean() for name, title in TITLES.items()}
    found["verdict"] = cells["verdict"].astype(bool).mean()
    cells = cells[cells["index"] < LISTED]
    for name, title in (("listed", "pairs"), ("mi_listed", "MI pairs")):
        listed, false = cells[name], cells[f"{name}_false"]
        if cells["true_pairs"].any():
            found[f"{title} found"] = (listed - false).sum() / cells["true_pairs"].sum()
        found[f"{title} FDR"] = (false / listed.clip(lower=1)).mean()
    return found


def show(rows: list[Record]) -> None:
    def cell(value: object) -> str:
        return f"{value:.3f}" if isinstance(value, float) else str(value)

    for line in (rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)):
        print("|", " | ".join(map(cell, line)), "|")
    print()


def report(table: pd.DataFrame) -> None:
    for group, pooled in ((DEPENDENT, []), (INDEPENDENT, ["all"])):
        cells = table[table["row"].isin(group)]
        parts = [*cells.groupby("row", sort=False), *((name, cells) for name in pooled)]
        if len(cells):
            show([{"data": name} | rates(part) for name, part in parts])
    rscape = pd.read_csv(data_folder() / "oracles" / "rscape.tsv", sep="\t", index_col="file")
    for files in table.get("files", pd.Series()).dropna():
        for record in files:
            for theirs, ours in (("true", "inside"), ("false", "outside")):
                record[f"R-scape {ours}"] = rscape[theirs].get(record["file"], "")
        show(files)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="a file of JSON lines")
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--alignments", type=int, default=200, help="for each simulated row")
    parser.add_argument("--rows", nargs="+", choices=["real", *SCENARIOS])
    given = parser.parse_args()
    with threadpool_limits(1):
        report(
            measure(given.output, given.seed, given.alignments, given.rows or ["real", *SCENARIOS])
        )
