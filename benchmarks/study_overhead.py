"""The study runner's own cost for each cell, in small and large studies whose cells do nothing.

python benchmarks/study_overhead.py
"""

import dataclasses
import tempfile
import time
from pathlib import Path

from revwrap.runs.folder import claim_folder
from revwrap.study.cells import Outcome
from revwrap.study.grid import Cell, plan_cells
from revwrap.study.runner import StudySettings, run_cells

GRID = {"d": [0, 2], "n_i": list(range(1, 11)), "n_e": list(range(2, 12, 2))}


def do_nothing(cell: Cell) -> Outcome:
    row = dataclasses.asdict(cell) | {"converged": True} | {f"x{i}": i / 7 for i in range(20)}
    return Outcome(row, {"nothing": 0.0}, None)


def milliseconds_a_cell(count: int, output: Path) -> float:
    """CPU time of the driver: planning, dispatch, records and the final table."""
    settings, start = StudySettings(output=output, cores=2), time.process_time()
    with claim_folder(settings, "", {}) as folder:
        result = run_cells(folder, do_nothing, plan_cells(GRID, count // 100), settings)
    assert result.done == count
    return 1000 * (time.process_time() - start) / count


if __name__ == "__main__":
    print("  cells  first run (ms a cell)  rerun with all done (ms a cell)")
    for count in (300, 3_000, 30_000):
        with tempfile.TemporaryDirectory() as scratch:
            first, again = (milliseconds_a_cell(count, Path(scratch)) for _ in range(2))
        print(f"{count:7,}  {first:21.2f}  {again:31.3f}")
