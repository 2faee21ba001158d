"""How far a study has come."""

import time
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import pandas as pd

from revwrap.report.blocks import Block, Verdict
from revwrap.runs.folder_record import read_record
from revwrap.settings import PathSource
from revwrap.study.results import TABLE, load_records, planned_cells, results_table
from revwrap.workflows.result import Result


@dataclass(frozen=True, eq=False, repr=False)
class StudyStatus(Result):
    """`table` has a row for each cell that is done, and `cpu_seconds` the mean of each stage."""

    folder: Path
    cells: int
    table: pd.DataFrame
    errors: dict[str, str]
    cpu_seconds: dict[str, float]
    seconds_left: float | None
    seconds_idle: float

    @property
    def done(self) -> int:
        return len(self.table)

    @property
    def cells_converged(self) -> int:
        return int(self.table["converged"].sum()) if self.done else 0

    def summary(self) -> list[Block]:
        blocks: list[Block] = [
            f"{self.done:,} of {self.cells:,} cells are done, and {self.cells_converged:,} of "
            "them converged."
        ]
        if self.cpu_seconds:
            stages = ", ".join(f"{name} {mean:.2f}" for name, mean in self.cpu_seconds.items())
            blocks.append(f"CPU seconds a cell: {sum(self.cpu_seconds.values()):.2f} ({stages}).")
        if self.errors:
            cell, error = next(iter(self.errors.items()))
            failed = f"Cells that failed: {len(self.errors):,}. The first is {cell}: {error}"
            blocks.append(Verdict(failed, "bad"))
        if self.done == self.cells:
            return [*blocks, f"The results are in {self.folder / TABLE}."]
        left = "unknown" if self.seconds_left is None else f"about {_clock(self.seconds_left)}"
        return [
            *blocks,
            f"Time left at the latest pace: {left}. Time since anything last happened: "
            f"{_clock(self.seconds_idle)}. If the study has stopped, repeat its command to go on.",
        ]

    def as_dict(self) -> dict[str, Any]:
        return {
            "folder": self.folder,
            "cells": self.cells,
            "done": self.done,
            "cells_converged": self.cells_converged,
            "failed": len(self.errors),
            "errors": self.errors,
            "cpu_seconds_per_cell": self.cpu_seconds,
            "seconds_left": self.seconds_left,
        }


def study_status(folder: PathSource) -> StudyStatus:
    """The progress and results so far of a study, which may be running."""
    folder = Path(folder)
    names = planned_cells(folder)
    records = load_records(folder, names)
    done = [record for record in records.values() if "row" in record]
    started = read_record(folder)["started"]
    recent = [record["finished"] for record in done if record["finished"] > started]
    latest, left = max(recent, default=started), len(names) - len(done)
    return StudyStatus(
        folder,
        len(names),
        results_table(done),
        errors={name: record["error"] for name, record in records.items() if "error" in record},
        cpu_seconds=dict(pd.DataFrame([record["cpu_seconds"] for record in done]).mean()),
        seconds_left=left * (latest - started) / max(len(recent), 1)
        if recent or not left
        else None,
        seconds_idle=time.time() - latest,
    )


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
