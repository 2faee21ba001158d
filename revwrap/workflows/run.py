"""A user's own Rev script or template: seeded runs side by side, then their diagnosis."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from revwrap.data.logs import read_chains
from revwrap.errors import InputError
from revwrap.report.blocks import Block
from revwrap.revbayes.program import Program
from revwrap.revbayes.user_script import UserScript, run_script
from revwrap.runs.folder import claim_folder, file_checksum
from revwrap.runs.seeds import derive_seeds
from revwrap.settings import CoreSettings, OutputSettings, PathSource, RbSettings, SeedSettings
from revwrap.verbs import keywords
from revwrap.workflows.diagnose import Diagnosis, diagnose
from revwrap.workflows.logged_runs import BurninSettings
from revwrap.workflows.result import Result

if TYPE_CHECKING:
    Variables = Mapping[str, object] | list[str]
else:
    Variables = list[str]


@dataclass(frozen=True, kw_only=True)
class RunSettings(OutputSettings, BurninSettings, CoreSettings, SeedSettings, RbSettings):
    variables: Annotated[Variables | None, Parameter(name="--set")] = None
    """NAME=VALUE, once for each variable. A value is JSON if it reads as JSON, and else text."""
    runs: int = 2
    """How many times to run the script, each with its own seed."""
    timeout: float | None = None
    """Stop with an error after this many seconds in all."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_count("runs", 1, 64)
        if self.timeout is not None and not 0 < self.timeout < 1e9:
            raise InputError(f"--timeout must be a positive number of seconds, not {self.timeout}.")

    @property
    def values(self) -> dict[str, object]:
        if isinstance(self.variables, Mapping):
            return dict(self.variables)
        return dict(map(_assignment, self.variables or []))


@dataclass(frozen=True, eq=False, repr=False)
class ScriptRuns(Result):
    """`diagnosis` is None if the script wrote no MCMC output."""

    folder: Path
    seeds: dict[Path, int]
    diagnosis: Diagnosis | None

    @property
    def exit_status(self) -> int:
        return self.diagnosis.exit_status if self.diagnosis else 0

    def summary(self) -> list[Block]:
        finished = f"The script ran to its end. Each run's files are in {self.folder}/run_N."
        if self.diagnosis is None:
            return [finished, "It left no MCMC log there, so there is nothing to diagnose."]
        return [finished, *self.diagnosis.summary()]

    def as_dict(self) -> dict[str, Any]:
        runs = [{"folder": folder, "seed": seed} for folder, seed in self.seeds.items()]
        diagnosis = self.diagnosis.as_dict() if self.diagnosis else {"converged": None}
        return {**diagnosis, "folder": self.folder, "script_runs": runs}


@keywords(RunSettings)
def run(script: PathSource, settings: RunSettings) -> ScriptRuns:
    """Run a Rev script, or a Jinja template of one, as `rb` would from the working directory."""
    path = Path(script)
    source = UserScript.read(path, settings.values, Path.cwd())
    program = Program.find(settings.rb)
    default = f"{path.name.split('.')[0]}.runs"
    output = Path(settings.output or default).resolve()
    inputs = tuple(p for p in source.inputs if not _is_result(source.home / p, output))
    source = dataclasses.replace(source, inputs=inputs)
    # Files with absolute paths may be too large to read.
    states = [(p, p.stat().st_size, p.stat().st_mtime_ns) for p in source.absolute_inputs]
    stamps = [repr(state) for state in states if not _is_result(state[0], output)]
    contents = [source.assignments, source.text, *map(file_checksum, inputs), *stamps]
    identity = {
        "command": "run",
        "script_or_inputs_sha256": hashlib.sha256("\0".join(contents).encode()).hexdigest(),
        "runs": settings.runs,
        "revbayes_version": program.version,
    }
    read = [path, *inputs]
    with claim_folder(settings, default, identity, seed=settings.seed, inputs=read) as folder:
        drawn = derive_seeds(folder.seed, "script", settings.runs)
        seeds = {folder.reserve(f"run_{number}"): seed for number, seed in enumerate(drawn, 1)}
        run_script(program, source, seeds, settings.usable_cores, settings.timeout)
        chains = [chain for place in seeds if (logs := _logs(place)) for chain in read_chains(logs)]
        report = folder.reserve("diagnosis")
        diagnosis = (
            diagnose(chains, burnin=settings.burnin, output=report, overwrite=True)
            if chains
            else None
        )
    return ScriptRuns(folder.path, seeds, diagnosis)


def _assignment(text: str) -> tuple[str, object]:
    name, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--set takes NAME=VALUE, not {text!r}.")
    with suppress(ValueError):
        return name, json.loads(value)
    return name, value


def _is_result(path: Path, output: Path) -> bool:
    """Whether a file belongs to this or an earlier `run`, whose folders match a script's texts."""
    return any(
        folder == output or ((folder / "run.json").exists() and (folder / "run_1").is_dir())
        for folder in path.resolve().parents
        if not Path.cwd().is_relative_to(folder)
    )


def _logs(folder: Path) -> list[Path]:
    """The files that begin as RevBayes's monitors do, whatever the script called them."""
    logs = []
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        with path.open("rb") as file:
            if file.read(16).startswith((b"Iteration", b'{"fields"', b"#RevBayes")):
                logs.append(path)
    return logs
