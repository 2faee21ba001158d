"""Running a user's own script several times at once.

A script names its own output files, so each run gets a working directory of its own, with copies
of the files that the script reads. It can then neither meet another run nor change an original.
"""

import logging
import math
import os
import shutil
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from revwrap.data.writing import replacing, write_text
from revwrap.errors import RevwrapError
from revwrap.revbayes.forecast import forecast
from revwrap.revbayes.processes import Job, Launcher, screen_generation
from revwrap.revbayes.program import Program
from revwrap.revbayes.script_analyses import Analyses
from revwrap.revbayes.script_launch import RESTORED, RESTORING, Launch
from revwrap.revbayes.script_paths import inside
from revwrap.revbayes.user_script import UserScript

_LAUNCH = "revwrap_launch.Rev"
_FINISHED = "finished"  # holds the generations run, unless they were the script's own

OnLine = Callable[[str], None]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ScriptRunner:
    """`seeds` are by run folder. `clear` removes all that we wrote in one of these."""

    program: Program
    script: UserScript
    seeds: Mapping[Path, int]
    clear: Callable[[Path], object]
    most_burnin: int | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)
    _said: set[str] = field(default_factory=set)

    @property
    def analyses(self) -> Analyses:
        return Analyses(self.script.outline)

    def reached(self, folder: Path) -> float:
        """The generations of a finished run; infinite if those are the script's, and unknown."""
        if not (folder / _FINISHED).exists():
            return 0
        held = (folder / _FINISHED).read_text().strip()
        return int(held) if held.isdigit() else self.analyses.length or math.inf

    def run(
        self, generations: int | None, cores: int, timeout: float | None, spent: float = 0
    ) -> None:
        """Bring each run to `generations`, or else to the end of the script as it is."""
        launcher, length = Launcher(self.program), generations or self.analyses.length
        waiting = [folder for folder in self.seeds if self.reached(folder) < (length or math.inf)]
        if waiting and self.script.outline.named("seed"):
            self._say("Each run has a seed of its own, in place of the script's.")
        with forecast("the script", len(waiting), spent, alternative=False) as advance:

            def run(folder: Path) -> None:
                shown = 0.0

                def show(line: str) -> None:
                    nonlocal shown
                    share = min(1.0, (screen_generation(line) or 0) / length) if length else 0.0
                    advance(max(0.0, share - shown))
                    shown = max(shown, share)

                launch = Launch(
                    self.program,
                    self.script,
                    folder,
                    self.seeds[folder],
                    generations,
                    self.most_burnin,
                )
                (folder / _FINISHED).unlink(missing_ok=True)
                if not self._resumed(launch, launcher, show):
                    self._start(launch, launcher, show)
                write_text(folder / _FINISHED, str(generations or ""))
                advance(1 - shown)

            launcher.map(run, waiting, cores, timeout, spent)

    def _resumed(self, launch: Launch, launcher: Launcher, show: OnLine) -> bool:
        checkpoints = launch.checkpoints
        if not checkpoints or not (generation := checkpoints.generation()):
            if (launch.place / _LAUNCH).exists():
                obstacle = self.analyses.obstacle_to_resuming or "it reached no checkpoint"
                self._say(f"The script starts again from the beginning, because {obstacle}.")
            return False
        restoring = False

        def follow(line: str) -> None:
            nonlocal restoring
            restoring |= line.endswith(RESTORING)
            if line.endswith(RESTORED):
                if not checkpoints.restored(generation):
                    raise RevwrapError("RevBayes restored another state.")
                restoring = False
                log.info("Resuming %s from generation %s.", launch.folder, f"{generation:,}")
            show(line)

        try:
            _drop_torn_lines(launch.folder)
            checkpoints.prepare(launch.could_freeze_a_split)
            self._run(replace(launch, resuming=generation), launcher, follow)
        except RevwrapError:
            if launcher.stopped or not restoring:
                raise
            self._say(
                "RevBayes does not restore this model exactly from a checkpoint, so the script "
                "starts again from the beginning."
            )
            return False
        return True

    def _start(self, launch: Launch, launcher: Launcher, show: OnLine) -> None:
        """If the script fails before its first sample, our additions may be why."""
        try:
            self._empty(launch.folder)
            self._run(launch, launcher, show)
        except RevwrapError as error:
            if launcher.stopped or launch.has_samples or not launch.adds_anything:
                raise
            said = str(error).partition(" Its output is in")[0].rstrip(".")
            self._empty(launch.folder)
            self._run(replace(launch, failure=f"with revwrap's additions, {said}"), launcher, show)

    def _empty(self, folder: Path) -> None:
        with self._lock:
            self.clear(folder)

    def _run(self, launch: Launch, launcher: Launcher, show: OnLine) -> None:
        copies = self._copy_inputs(launch)
        for path, text in launch.files().items():
            write_text(inside(launch.folder, path), text)
        launcher.run(Job(launch.place, _LAUNCH, launch.opening), show)
        for copy, original in copies.items():
            if copy.exists() and copy.stat().st_mtime_ns == original.stat().st_mtime_ns:
                copy.unlink()

    def _copy_inputs(self, launch: Launch) -> dict[Path, Path]:
        """Each copy's original. A file that a resumed run has written is left as it is."""
        copies, scripts = {}, {file.path for file in self.script.sourced}
        for path in self.script.inputs:
            original, copy = self.script.home / path, inside(launch.folder, launch.place / path)
            if path not in scripts:
                copies[copy] = original
                if not (launch.resuming and copy.exists()):
                    with replacing(copy) as scratch:
                        shutil.copyfile(original, scratch)
                        os.utime(scratch, ns=(0, original.stat().st_mtime_ns))
        return copies

    def _say(self, notice: str) -> None:
        with self._lock:
            if notice not in self._said:
                log.info("%s", notice)
            self._said.add(notice)


def monitor_files(folder: Path) -> list[Path]:
    """The files that begin as RevBayes's monitors do, whatever the script called them."""
    logs = []
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        with path.open("rb") as file:
            if file.read(16).startswith((b"Iteration", b'{"fields"', b'{"atomic"', b"#RevBayes")):
                logs.append(path)
    return logs


def _drop_torn_lines(folder: Path) -> None:
    """RevBayes would join its next row to a line that was cut short."""
    for path in monitor_files(folder):
        with inside(folder, path).open("rb+") as file:
            file.truncate(sum(len(line) for line in file if line.endswith(b"\n")))
