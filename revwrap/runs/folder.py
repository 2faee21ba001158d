"""An output folder: one analysis, one writer, and nothing overwritten unasked."""

import hashlib
import json
import logging
import os
import platform
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from revwrap import __version__
from revwrap.data.tables import write_table
from revwrap.data.writing import write_text
from revwrap.errors import InputError, RevwrapError
from revwrap.runs.folder_record import (
    FORMAT_VERSION,
    RECORD,
    Record,
    differences,
    find_record,
    is_damaged,
    later_release,
    read_record,
    write_record,
)
from revwrap.runs.ownership import LOCK, Ledger, Removal, is_inside, numbered
from revwrap.runs.result_names import result_names
from revwrap.runs.seeds import seed_or_random
from revwrap.settings import OutputSettings, PathSource

log = logging.getLogger(__name__)


class OutputFolder:
    """A folder that this process has claimed. `record` is its run.json."""

    def __init__(self, path: Path, record: Record) -> None:
        self.path = path
        self.record = record
        self.ledger = Ledger(path, record["files"])

    @property
    def seed(self) -> int:
        return self.record["seed"]

    def note(self, **entries: Any) -> None:
        """Add JSON values to run.json."""
        self.record.update(entries)
        write_record(self.path, self.record)

    def reserve(self, name: str) -> Path:
        """The path of a file or subfolder of ours. Only these are removed by --overwrite."""
        if name not in self.record["files"]:
            if not is_inside(name):
                raise RevwrapError(f"{name} cannot be written, as it is not inside {self.path}.")
            if os.path.lexists(self.path / name):
                raise RevwrapError(
                    f"{self.path / name} is not a result of revwrap's. Move it, and repeat the "
                    "command."
                )
            self.note(files=[*self.record["files"], name])
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        return self.path / name

    def clear(self, name: str) -> Path:
        """Reserve a subfolder, and empty it of all but the user's own files."""
        path, removal = self.reserve(name), Removal(self.path)
        removal.add_results(self.path, [name], self.ledger)
        removal.carry_out()
        return path

    def write(self, name: str, text: str) -> Path:
        write_text(self.reserve(name), text)
        return self.path / name

    def write_table(self, name: str, table: pd.DataFrame) -> Path:
        """The index is written if it has a name."""
        write_table(table, self.reserve(name), index=any(table.index.names))
        return self.path / name


@contextmanager
def claim_folder(
    where: OutputSettings,
    default: str,
    settings: Mapping[str, Any],
    *,
    seed: int | None = None,
    inputs: Sequence[PathSource] = (),
) -> Iterator[OutputFolder]:
    """Lock and yield the folder for an analysis. Call this once all input has been read.

    `settings` are the JSON values that decide the result. A folder with the same settings and
    seed (any seed, if None) is continued. With no `where.output`, the folder is `default`, or
    the next numbered name if that holds something else. `inputs` are the files that were read.
    """
    claim = _Claim(json.loads(json.dumps(dict(settings))), seed, where.overwrite, inputs)
    path = Path(where.output or default)
    if where.output is None and not where.overwrite:
        path = next(name for name in numbered(path) if not claim.obstacle(name))
    claim.decide(path)
    with _locked(path):
        # Another process may have filled the folder before we had the lock.
        removal = claim.decide(path)
        folder = claim.start(removal) if removal else _continued(path)
        folder.ledger.begin_writing()
        try:
            yield folder
        except InputError as error:
            if removal and removal.ours:  # an InputError promises that nothing was overwritten
                raise RevwrapError(f"{error} The old results in {path} are gone.") from error
            raise
        finally:
            with suppress(RevwrapError):  # a full disk leaves the owners unknown, which is safe
                folder.ledger.end_writing(folder.record["files"])


def file_checksum(path: PathSource) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def refuse_existing(paths: Sequence[Path], overwrite: bool) -> None:
    """The guard for commands that write single files."""
    for path in paths:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give -o the name of a file.")
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists. Give another -o, or --overwrite to replace it.")


@dataclass(frozen=True)
class _Claim:
    settings: dict[str, Any]
    seed: int | None
    overwrite: bool
    inputs: Sequence[PathSource]

    def obstacle(self, path: Path) -> str | None:
        """Why the folder is neither empty nor this analysis's."""
        if not path.is_dir():
            return "is a file" if path.exists() else None
        if record := find_record(path):
            keys = differences(record, self.settings, self.seed)
            named = ", ".join(key.removesuffix("_sha256").replace("_", " ") for key in keys[:4])
            return f"holds a different analysis (it differs in: {named})" if keys else None
        if is_damaged(path):
            return f"has a damaged {RECORD}, so its analysis is unknown"
        foreign = any(not entry.name.startswith(".") for entry in path.iterdir())
        return "holds other files" if foreign else None

    def decide(self, path: Path) -> Removal | None:
        """What must go before a fresh start, or None to continue. This changes nothing."""
        if path.is_file():
            raise InputError(f"{path} is a file. Give -o the name of a folder.")
        if release := later_release(path):
            raise InputError(f"revwrap {release} wrote {path}. Upgrade to it, or give another -o.")
        record, obstacle = find_record(path), self.obstacle(path)
        if obstacle and not self.overwrite:
            raise InputError(f"{path} {obstacle}. Give another -o, or --overwrite to write there.")
        removal, ours = Removal(path), record["files"] if record else []
        wanted = [*([] if record else [RECORD]), *result_names(self.settings)]
        in_the_way = [path / n for n in wanted if n not in ours and os.path.lexists(path / n)]
        if record is None and is_damaged(path):
            removal.doubtful.update(in_the_way)
        elif in_the_way:
            raise InputError(
                f"{in_the_way[0]} is not a result of revwrap's. Move it, or give another -o."
            )
        if record and not obstacle:
            return None
        removal.add_results(path, ours, Ledger(path, ours))
        removal.refuse_to_take(self.inputs)
        return removal

    def start(self, removal: Removal) -> OutputFolder:
        path, previous = removal.folder, find_record(removal.folder)
        files = [file for file in self.inputs if Path(file).is_file()]
        record = {
            "format_version": FORMAT_VERSION,
            "settings": self.settings,
            "seed": seed_or_random(self.seed),
            "input_sha256": {str(file): file_checksum(file) for file in files},
            "versions": _versions(),
        }
        removal.carry_out()
        # A subfolder that is still there holds the user's files, and we go on sharing it.
        shared = [name for name in (previous or {}).get("files", []) if (path / name).is_dir()]
        record["files"] = list(filter(is_inside, shared))
        write_record(path, record)
        return OutputFolder(path, record)


def _continued(path: Path) -> OutputFolder:
    folder = OutputFolder(path, read_record(path))
    release = folder.record["versions"]["revwrap"]
    begun = "" if release == __version__ else f", begun by revwrap {release}"
    log.info("Continuing in %s, which holds this analysis%s.", path, begun)
    write_record(path, folder.record)  # mended, and in today's format
    return folder


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    lock = FileLock(path / LOCK, blocking=False)
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another revwrap process is writing to {path}. Wait for it, or give another -o."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot write to {path}: {error.strerror}. Give another -o.") from None
    try:
        yield
    finally:
        lock.release()


def _versions() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in ("numpy", "scipy", "numba")}
    return {"revwrap": __version__, "python": platform.python_version(), **libraries}
