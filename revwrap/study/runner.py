"""Running a study, so that it can be stopped at any moment and go on."""

import dataclasses
import functools
import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from revwrap import __version__
from revwrap.data.alignment_files import write_fasta
from revwrap.data.logs import write_chain
from revwrap.data.structure_files import write_pairs
from revwrap.errors import RevwrapError
from revwrap.progress import progress
from revwrap.runs.engines import choose_engine
from revwrap.runs.folder import OutputFolder, claim_folder
from revwrap.settings import OutputSettings, PathSource, RbSettings, given
from revwrap.study.cells import Outcome, run_cell
from revwrap.study.executors import Executor, ExecutorSettings, open_executor
from revwrap.study.grid import Cell
from revwrap.study.results import PLAN, RECORDS, REPORT, TABLE, Record, load_records, save_record
from revwrap.study.status import StudyStatus, study_status
from revwrap.study.study_file import read_study
from revwrap.verbs import keywords
from revwrap.workflows.names import default_folder

log = logging.getLogger(__name__)

ATTEMPTS = 2
MOST_FAILURES_IN_A_ROW = 20  # beyond a whole window, which one dead worker can fail at once
TRACES = "traces"


@dataclass(frozen=True, kw_only=True)
class StudySettings(OutputSettings, ExecutorSettings, RbSettings):
    data: PathSource | None = None
    """A folder that holds the paper's files, which are otherwise downloaded."""
    engine: Literal["auto", "revbayes", "native"] | None = None
    """In place of the study file's engine. The alignments stay the same."""
    seed: int | None = None
    """In place of the study file's seed."""
    keep_traces: bool = False
    """Keep each cell's alignment, logs and trees."""


@dataclass(frozen=True, eq=False, repr=False)
class StudyRun(StudyStatus):
    @property
    def exit_status(self) -> int:
        return 1 if self.errors else 0


@keywords(StudySettings)
def study_run(file: PathSource, settings: StudySettings) -> StudyRun:
    """Simulate, infer and check every cell of a study that is not yet done."""
    settings.require_executor()
    design, cells = read_study(Path(file), settings.data)
    changes = {key: given(settings)[key] for key in ("engine", "seed", "rb")}
    changes = {key: value for key, value in changes.items() if value is not None}
    sampling = dataclasses.replace(design.sampling, **changes)
    engine = choose_engine(sampling)
    # Workers must not choose again: one without RevBayes would take the other engine.
    changes["engine"] = engine.name
    design = dataclasses.replace(design, sampling=dataclasses.replace(sampling, **changes))
    identity = {"command": "study run", **design.as_settings(), "engine_version": engine.version}
    default = default_folder(file)
    with claim_folder(settings, default, identity, seed=sampling.seed, inputs=[file]) as folder:
        work = functools.partial(run_cell, design, settings.keep_traces)
        return run_cells(folder, work, cells, settings, settings.keep_traces)


def run_cells(
    folder: OutputFolder,
    work: Callable[[Cell], Outcome],
    cells: Sequence[Cell],
    settings: ExecutorSettings,
    keep_traces: bool = False,
) -> StudyRun:
    """Only this process writes, so workers need no shared disk."""
    for name in (RECORDS, TRACES, REPORT):
        folder.reserve(name)
    folder.note(started=time.time())
    folder.write(PLAN, "".join(f"{cell.name}\n" for cell in cells))
    records = load_records(folder.path, (cell.name for cell in cells))
    wanted = {"row", "traces"} if keep_traces else {"row"}
    to_do = [cell for cell in cells if not wanted <= records.get(cell.name, {}).keys()]
    log.info("Running %s of %s cells in %s.", f"{len(to_do):,}", f"{len(cells):,}", folder.path)
    if to_do:
        with open_executor(settings, len(to_do)) as executor:
            # A table of fewer cells would pass for the finished study's.
            folder.reserve(TABLE).unlink(missing_ok=True)
            for _ in range(ATTEMPTS):
                to_do = _attempt(folder.path, executor, work, to_do)
    status = study_status(folder.path)
    if status.done:
        folder.write_table(TABLE, status.table)
    return StudyRun(**vars(status))


def _attempt(
    folder: Path, executor: Executor, work: Callable[[Cell], Outcome], cells: list[Cell]
) -> list[Cell]:
    """Run the cells, and return those that failed."""
    failed, in_a_row = [], 0
    with progress("Running cells", len(cells)) as advance:
        for cell, future in executor.completed(work, cells):
            record = _record(folder, cell, future)
            save_record(folder, record)
            advance(1)
            in_a_row = in_a_row + 1 if "error" in record else 0
            if in_a_row >= executor.window + MOST_FAILURES_IN_A_ROW:
                raise RevwrapError(
                    f"Stopped after {in_a_row} cells in a row failed, the last with: "
                    f"{record['error']} Put that right and repeat the command."
                )
            if in_a_row:
                log.warning("Cell %s failed: %s", cell.name, record["error"])
                failed.append(cell)
    return failed


def _record(folder: Path, cell: Cell, future: Future[Outcome]) -> Record:
    record: Record = {"cell": cell.name, "finished": time.time(), "revwrap": __version__}
    if future.cancelled():
        raise RevwrapError("The Dask scheduler went away. Repeat the command to go on.")
    if error := future.exception():
        ours = isinstance(error, RevwrapError)
        return record | {"error": str(error) if ours else f"{type(error).__name__}: {error}"}
    outcome = future.result()
    if outcome.traces:
        alignment, pairs, chains = outcome.traces
        place = folder / TRACES / cell.name
        write_fasta(alignment, place / "alignment.fasta")
        write_pairs(pairs, alignment, place / "structure.tsv")
        for run, chain in enumerate(chains, 1):
            write_chain(chain, place / f"run_{run}.log", place / f"run_{run}.trees")
        record["traces"] = f"{TRACES}/{cell.name}"
    return record | {"row": outcome.row, "cpu_seconds": outcome.cpu_seconds}
