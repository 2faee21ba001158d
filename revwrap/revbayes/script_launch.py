"""One start of a user's script: its files with our additions, and the Rev that opens it."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from revwrap.revbayes import capture
from revwrap.revbayes.processes import ENDING
from revwrap.revbayes.program import Program
from revwrap.revbayes.rendering import rev_literal
from revwrap.revbayes.rev_syntax import Node
from revwrap.revbayes.rev_text import adapt
from revwrap.revbayes.script_analyses import Analyses, labelled
from revwrap.revbayes.script_checkpoints import MARKS, PROBE_LOG, PROBE_STATE, Checkpoints
from revwrap.revbayes.user_script import Edition, RevFile, UserScript
from revwrap.settings import LARGEST_SEED

RESTORING = "revwrap: restoring a checkpoint"
RESTORED = "revwrap: checkpoint restored"

_CAPTURED_SAMPLES = 400
_CHECKPOINTS = 50
_FEWEST_GENERATIONS_APART = 10
_SEED_STEP = 1_000_003
_UNROOTED_PRIORS = ("dnUniformTopology", "dnUniformTopologyBranchLength")


@dataclass(frozen=True, eq=False)
class Launch:
    """`resuming` is a checkpoint's generation. After a `failure`, we add nothing of our own."""

    program: Program
    script: UserScript
    folder: Path
    seed: int
    generations: int | None
    most_burnin: int | None
    resuming: int = 0
    failure: str | None = None

    @cached_property
    def place(self) -> Path:
        return self.script.working_directory(self.folder)

    @property
    def opening(self) -> str:
        return (
            f"seed({self.seed})\n{self.script.assignments}"
            f"source({self._path(capture.OPENING)})\n"
            f"source({rev_literal(self.script.main.path.name)})\nq()"
        )

    @cached_property
    def checkpoints(self) -> Checkpoints | None:
        if self.failure or not self._length or self._analyses.obstacle_to_resuming:
            return None
        (step,), outline = self._analyses.steps("run"), self.script.outline
        file, interval = (labelled(step.node, f"checkpoint{w}") for w in ("File", "Interval"))
        if file and interval:
            path = self.place / step.directory / str(outline.text(file))
            return Checkpoints(path, outline.count(interval) or 1, self._ours)
        apart = max(self._length // _CHECKPOINTS, min(self._length, _FEWEST_GENERATIONS_APART))
        return Checkpoints(self._ours / "checkpoint.state", apart, self._ours)

    @property
    def adds_anything(self) -> bool:
        return self._obstacle is None or self.checkpoints is not None

    @property
    def has_samples(self) -> bool:
        logs = [
            p for name in (capture.SAMPLES, MARKS) for p in self._ours.glob(f"{Path(name).stem}*")
        ]
        return any(path.read_bytes().count(b"\n") > 1 for path in logs)

    @property
    def could_freeze_a_split(self) -> bool:
        priors = self.script.outline.named(*_UNROOTED_PRIORS)
        return any(not labelled(call.node, "outgroup") for call in priors)

    def files(self) -> dict[Path, str]:
        edition, ours = Edition(self.script), {capture.OPENING: ""}
        joining = []
        for editor in edition.editors.values():
            adapt(editor)
        paths = self._paths(edition)
        if self._obstacle is None:
            added = capture.Capture(edition, self._ours, self._capture_interval)
            ours = added.files
            joining.append(added.joining)
        else:
            ours[capture.REFUSAL] = self._obstacle
        if self.generations:
            self._analyses.sample_stones_within(edition, self.generations)
        if self.checkpoints:
            marks = f"filename={self._path(MARKS)}, printgen={self.checkpoints.interval}"
            joining.append(f"revwrap_monitors.append(mnFile({marks}))")
        for made in {call.node for call in self._analyses.made} if joining else ():
            self._add_monitors(edition, made, joining)
        for step in {call.node for call in self._analyses.steps("run")}:
            self._set_run(edition, step)
        if self.resuming:
            for call in self._analyses.steps("burnin"):
                edition[call.node].replace_statement(call.node, "revwrap_burnt_in = TRUE")
        elif self.most_burnin:
            self._analyses.limit_burnin(edition, self.most_burnin)
        texts = {paths[file]: str(editor) for file, editor in edition.editors.items()}
        texts[paths[self.script.main]] += f"\n{ENDING}\n"
        return texts | {self._ours / name: text for name, text in ours.items()}

    @property
    def _analyses(self) -> Analyses:
        return Analyses(self.script.outline)

    @property
    def _length(self) -> int | None:
        return self.generations or self._analyses.length

    @property
    def _ours(self) -> Path:
        return self.folder.absolute() / capture.FOLDER

    @cached_property
    def _obstacle(self) -> str | None:
        obstacle = capture.obstacle(self.script)
        if obstacle is None and self.program.release < capture.FIRST_RELEASE:
            return "RevBayes logs rate matrices in full only from version 1.2.3"
        return self.failure if obstacle is None else obstacle

    @property
    def _capture_interval(self) -> int:
        """A sample can hold large matrices, so a long run logs no more of them than a short one."""
        logging = self._analyses.logging_interval
        if self._length is None:
            return max(logging, _FEWEST_GENERATIONS_APART)
        closest = min(logging, _FEWEST_GENERATIONS_APART, math.ceil(self._length / 10))
        return max(closest, self._length // _CAPTURED_SAMPLES)

    def _path(self, name: str) -> str:
        return rev_literal((self._ours / name).as_posix())

    def _paths(self, edition: Edition) -> dict[RevFile, Path]:
        """Where each script goes. One with an absolute path is sourced from a copy of ours."""
        paths, outline = {}, self.script.outline
        for number, file in enumerate(self.script.files):
            paths[file] = self.place / file.path
            if file.path.is_absolute():
                paths[file] = self._ours / f"sourced_{number}.Rev"
                for argument in (a for c in outline.named("source") for a in c.node.arguments):
                    if Path(outline.text(argument) or "").expanduser() == file.path:
                        edition[argument].replace(argument, self._path(paths[file].name))
        return paths

    def _add_monitors(self, edition: Edition, made: Node, joining: list[str]) -> None:
        editor, monitors = edition[made], self._analyses.monitors(made)
        assert monitors is not None
        statement = editor.statement(made)
        steps = [f"revwrap_monitors = {editor.on_one_line(monitors)}", *joining]
        if self.resuming:
            watching = f"[mnFile(filename={self._path(PROBE_LOG)}, printgen=1)]"
            steps += [
                f'print("{RESTORING}")',
                f"revwrap_probe = {editor.on_one_line(made, {monitors: watching})}",
                f"revwrap_probe.initializeFromCheckpoint({self._path(PROBE_STATE)})",
                "revwrap_probe.run(1)",
                "clear(revwrap_probe)",
            ]
        editor.replace(monitors, "revwrap_monitors")
        editor.replace_statement(statement, *steps, editor.of(statement))

    def _set_run(self, edition: Edition, step: Node) -> None:
        if not (self.generations or self.checkpoints):
            return
        editor, analyses, steps = edition[step], self._analyses, []
        analysis, left = editor.on_one_line(step.parts[0]), (self._length or 0) - self.resuming
        dropped = [analyses.generations(step), *analyses.rules(step)]
        arguments = [editor.on_one_line(a) for a in step.arguments if a not in dropped]
        if self.checkpoints:
            file = rev_literal(self.checkpoints.file.absolute().as_posix())
            if not labelled(step, "checkpointFile"):
                interval = self.checkpoints.interval
                arguments += [f"checkpointFile={file}", f"checkpointInterval={interval}"]
            if self.resuming:
                # What the script draws before its MCMC must be as it was, and what follows new.
                seed = (self.seed + _SEED_STEP * self.resuming) % (LARGEST_SEED + 1)
                steps += [f"{analysis}.initializeFromCheckpoint({file})", f"seed({seed})"]
                steps += [f'print("{RESTORED}")']
        if left > 0:
            steps.append(f"{analysis}.run({', '.join([*arguments, f'generations={left}'])})")
        editor.replace_statement(step, *steps)
