"""The files that a user's script reads, and the paths that it may write."""

import glob
import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from revwrap.errors import InputError
from revwrap.revbayes.rev_outline import UNKNOWN, Call, Outline

MOST_COPIED_BYTES = 2**30
MONITOR = re.compile(r"mn[A-Z]\w*")

_OUTPUT_SUFFIXES = {".log", ".trees", ".var", ".state"}
_WITH_OUTPUT_OF_A_RUN = re.compile(rf"{MONITOR.pattern}|setwd|powerPosterior|run")
_READING_NOTHING = re.compile(rf"{MONITOR.pattern}|print|write\w*|setOption|exists|clade|taxon")
_LONGEST_PATH = 250


def is_absolute(text: str) -> bool:
    return text.startswith("~") or bool(Path(text).anchor or PureWindowsPath(text).root)


def inside(folder: Path, path: Path) -> Path:
    """Every path that a script leads us to write passes through here."""
    if not path.resolve().is_relative_to(folder.resolve()):
        raise InputError(
            f"The script names {path}, which lies outside the run's folder {folder}. Give that "
            "file a plain relative or absolute path."
        )
    return path


def absolute_output(outline: Outline) -> Call | None:
    """A call that would have every run write the same files."""
    writing = (call for call in outline.calls if _WITH_OUTPUT_OF_A_RUN.fullmatch(call.node.word))
    return next((call for call in writing if any(map(is_absolute, _paths(outline, call)))), None)


def levels_up(outline: Outline) -> int:
    """How far above the working directory the script's paths climb."""
    paths = (path for call in outline.calls for path in _paths(outline, call))
    climbs = (posixpath.normpath(path.replace("\\", "/")).split("/").count("..") for path in paths)
    return max(climbs, default=0)


def find_inputs(outline: Outline, home: Path) -> tuple[list[Path], list[Path]]:
    """The files named by paths relative to `home`, and those named by absolute paths."""
    reading = [call for call in outline.calls if not _READING_NOTHING.fullmatch(call.node.word)]
    relative: dict[Path, None] = {}
    absolute: set[Path] = set()
    size = 0
    for text in dict.fromkeys(path for call in reading for path in _paths(outline, call)):
        for path in files_named(text, home):
            if is_absolute(text):
                absolute.add(path)
            elif path not in relative:
                relative[path] = None
                size += (home / path).stat().st_size
            if size > MOST_COPIED_BYTES:
                raise InputError(
                    f"The script's path {text.replace(UNKNOWN, '*')!r} brings the files to copy "
                    f"for each run to over {MOST_COPIED_BYTES:,} bytes. Read large inputs by "
                    "their absolute paths."
                )
    return list(relative), sorted(absolute)


def files_named(text: str, home: Path) -> Iterator[Path]:
    """The file itself, the files in the folder, or those that fit where part is unknown."""
    if not text.strip(f"./~\\{UNKNOWN}") or len(text) > _LONGEST_PATH:
        return
    known = re.split(f"{UNKNOWN}+", text)
    known[0] = os.path.expanduser(known[0])  # noqa: PTH111
    if len(known) == 1 and os.path.isfile(home / known[0]):  # noqa: PTH113
        yield Path(os.path.normpath(known[0]))
        return
    patterns = ["*".join(map(glob.escape, known))]
    if known[0].strip("./\\"):
        patterns.append(patterns[0].rstrip("/") + "/**")
    for pattern in patterns:
        for name in sorted(glob.iglob(pattern, root_dir=home, recursive=True)):  # noqa: PTH207
            path = Path(os.path.normpath(name))
            asked_for = path.suffix not in _OUTPUT_SUFFIXES or text.endswith(path.suffix)
            if asked_for and (home / path).is_file():
                yield path


def _paths(outline: Outline, call: Call) -> list[str]:
    texts = [text for argument in call.node.arguments for text in outline.texts(argument)]
    return [text if is_absolute(text) else posixpath.join(call.directory, text) for text in texts]
