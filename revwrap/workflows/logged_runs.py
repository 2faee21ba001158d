"""Runs that already exist: reading them and dropping their burn-in."""

import glob
import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from revwrap.data.chain import Chain
from revwrap.data.logs import read_chains
from revwrap.diagnostics.burnin import choose_burnin
from revwrap.diagnostics.phrases import count
from revwrap.errors import InputError
from revwrap.runs.folder import RECORD
from revwrap.settings import PathSource, Settings

LogSource = PathSource | Sequence[PathSource] | Sequence[Chain]


@dataclass(frozen=True, kw_only=True)
class BurninSettings(Settings):
    burnin: float | None = None
    """The fraction of each run to drop, below 1 and never a count. By default the traces decide."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.burnin is not None and not 0 <= self.burnin < 1:
            raise InputError(
                "--burnin is the fraction of each run to drop, from 0 to below 1, such as 0.25. "
                f"It cannot be {self.burnin:g}."
            )


@dataclass(frozen=True, eq=False)
class LoggedRuns:
    """`whole` includes the burn-in. `reason` says where that fraction came from."""

    whole: list[Chain]
    burnin: float
    reason: str

    @property
    def chains(self) -> list[Chain]:
        return [chain.after_burnin(self.burnin) for chain in self.whole]

    @property
    def files(self) -> list[Path]:
        return list(dict.fromkeys(file for chain in self.whole for file in chain.files))

    @property
    def name(self) -> str:
        """What the files' names share, or else their folder's name."""
        if not self.files:
            return "runs"
        stems = {re.sub(r"[_-]?run[_-]?\d+$", "", f.name.partition(".")[0]) for f in self.files}
        stem = stems.pop() if len(stems) == 1 else ""
        return stem or self.files[0].resolve().parent.name.removesuffix(".revwrap") or "runs"

    @property
    def identity(self) -> str:
        """A checksum of the samples, which no file format affects."""
        digest = hashlib.sha256()
        for chain in self.whole:
            digest.update(chain.trace.to_numpy().tobytes())
            digest.update(chain.trees.parents.tobytes() if chain.trees else b"")
        return digest.hexdigest()

    @property
    def table(self) -> pd.DataFrame:
        rows = [(chain.source, len(chain.trace), len(chain.trees or ())) for chain in self.whole]
        index = pd.RangeIndex(1, len(rows) + 1, name="run")
        return pd.DataFrame(rows, index=index, columns=["files", "samples", "trees"])

    @property
    def description(self) -> str:
        runs, kept = len(self.whole), sum(len(chain.trace) for chain in self.chains)
        treeless = "" if self.whole[0].trees else " There are no trees, so no split is judged."
        return (
            f"Read {count(runs, 'run')} and kept {kept:,} samples after a burn-in of "
            f"{100 * self.burnin:g}%, {self.reason}.{treeless}"
        )


def load_logs(source: LogSource, burnin: float | None) -> LoggedRuns:
    """From files, folders or patterns such as `output/*.log`, or from chains."""
    given = [source] if isinstance(source, str | os.PathLike) else list(source)
    paths = [path for item in given if not isinstance(item, Chain) for path in _expanded(item)]
    chains = [item for item in given if isinstance(item, Chain)]
    chains += read_chains(paths) if paths or not chains else []
    if burnin is not None:
        return LoggedRuns(chains, burnin, "as given")
    files = [file for chain in chains for file in chain.files]
    if files and all(file.match("run_*") and (file.parent / RECORD).is_file() for file in files):
        return LoggedRuns(chains, 0.0, "since the logs of a run folder hold none")
    return LoggedRuns(chains, choose_burnin(chains), "chosen from the traces")


def _expanded(path: PathSource) -> list[Path]:
    matches = [] if Path(path).exists() else sorted(glob.glob(str(path)))  # noqa: PTH207
    return [Path(match) for match in matches or [str(path)]]
