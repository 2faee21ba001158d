"""An output folder: one analysis, one writer, and nothing overwritten unasked."""

import hashlib
import itertools
import json
import logging
import platform
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from revwrap import __version__
from revwrap.data.tables import write_table
from revwrap.data.writing import write_text
from revwrap.errors import InputError
from revwrap.runs.seeds import seed_or_random
from revwrap.settings import OutputSettings, PathSource

FORMAT_VERSION = 1
RECORD = "run.json"
_LOCK = ".lock"

log = logging.getLogger(__name__)


class OutputFolder:
    """A folder that this process has claimed. `record` is its run.json."""

    def __init__(self, path: Path, record: dict[str, Any]) -> None:
        self.path = path
        self.record = record

    @property
    def seed(self) -> int:
        return self.record["seed"]

    def note(self, **entries: Any) -> None:
        """Add JSON values to run.json."""
        self.record.update(entries)
        write_text(self.path / RECORD, json.dumps(self.record, indent=2) + "\n")

    def reserve(self, name: str) -> Path:
        """The path of a file or subfolder of ours. Only these are removed by --overwrite."""
        if name not in self.record["files"]:
            _refuse_foreign(self.path / name)
            self.note(files=[*self.record["files"], name])
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        return self.path / name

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
    settings = json.loads(json.dumps(dict(settings)))
    path = Path(where.output or default)
    if where.output is None and not where.overwrite:
        numbered = (Path(f"{default}-{number}") for number in itertools.count(2))
        names = itertools.chain([path], numbered)
        path = next(name for name in names if not _obstacle(name, settings, seed))
    _refuse_obstacle(path, settings, seed, where.overwrite)
    with _locked(path):
        # Another process may have filled the folder before we had the lock.
        _refuse_obstacle(path, settings, seed, where.overwrite)
        record = _find_record(path)
        if record and not _obstacle(path, settings, seed):
            log.info("Continuing in %s, which holds this analysis.", path)
            yield OutputFolder(path, record)
            return
        checksums = {str(file): file_checksum(file) for file in inputs if Path(file).is_file()}
        if record:
            _remove_results(path, record["files"], inputs)
        else:
            _refuse_foreign(path / RECORD)
        folder = OutputFolder(path, {"format_version": FORMAT_VERSION})
        folder.note(
            settings=settings,
            seed=seed_or_random(seed),
            input_sha256=checksums,
            versions=_versions(),
            files=[],
        )
        yield folder


def read_record(folder: Path) -> dict[str, Any]:
    record = _find_record(folder)
    if record is None:
        raise InputError(
            f"{folder} is not a run folder: it has no {RECORD} that revwrap {__version__} can "
            "read. Give a folder written by `revwrap check` or `revwrap infer`."
        )
    return record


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


def _find_record(folder: Path) -> dict[str, Any] | None:
    try:
        record = json.loads((folder / RECORD).read_bytes())
    except (OSError, ValueError):
        return None
    complete = isinstance(record, dict) and {"settings", "seed", "files"} <= record.keys()
    return record if complete and record.get("format_version") == FORMAT_VERSION else None


def _obstacle(path: Path, settings: dict[str, Any], seed: int | None) -> str | None:
    """Why the analysis cannot simply start or continue in this folder."""
    if not path.is_dir():
        return "is a file" if path.exists() else None
    record = _find_record(path)
    if record is None:
        foreign = any(not entry.name.startswith(".") for entry in path.iterdir())
        return "holds other files" if foreign else None
    held = record["settings"] | {"seed": record["seed"]}
    wanted = settings | {"seed": record["seed"] if seed is None else seed}
    differing = [key for key in wanted | held if held.get(key) != wanted.get(key)]
    named = ", ".join(key.removesuffix("_sha256").replace("_", " ") for key in differing[:4])
    return f"holds a different analysis (it differs in: {named})" if differing else None


def _refuse_obstacle(
    path: Path, settings: dict[str, Any], seed: int | None, overwrite: bool
) -> None:
    if path.is_file():
        raise InputError(f"{path} is a file. Give -o the name of a folder.")
    if not overwrite and (obstacle := _obstacle(path, settings, seed)):
        raise InputError(f"{path} {obstacle}. Give another -o, or --overwrite to write there.")


def _refuse_foreign(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} is not a result of revwrap's. Move it, or give another -o.")


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    lock = FileLock(path / _LOCK, blocking=False)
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


def _remove_results(folder: Path, names: list[str], inputs: Sequence[PathSource]) -> None:
    targets = [(folder / name).resolve() for name in names]
    targets = [target for target in targets if folder.resolve() in target.parents]
    for source in inputs:
        if any(Path(source).resolve().is_relative_to(target) for target in targets):
            raise InputError(f"Overwriting {folder} would delete {source}. Give another -o.")
    for target in targets:
        if target.is_dir():
            shutil.rmtree(target)
        else:
            target.unlink(missing_ok=True)
        if target.parent.is_dir() and not any(target.parent.iterdir()):
            target.parent.rmdir()


def _versions() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in ("numpy", "scipy", "numba")}
    return {"revwrap": __version__, "python": platform.python_version(), **libraries}
