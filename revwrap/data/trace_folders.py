"""Finding the MCMC output among other files, and saying what was passed over."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from revwrap.data.chain import Omission, is_probability
from revwrap.data.text import open_text
from revwrap.data.trace_layouts import (
    Layout,
    NotAPosteriorError,
    NotATraceError,
    looks_like_samples,
    recognise,
    survey,
)
from revwrap.errors import InputError

_USUAL = {".log", ".trees", ".p", ".t", ".var", ".treelist"}
_POSSIBLE = {".json", ".tre", ".tree", ".nex", ".nexus", ".nwk", ".txt", ".tsv", ".csv", ".out"}
_STONE = re.compile(r"_stone_\d+")
_POWER_COLUMNS = {"power", "pathLikelihood.theta"}
_DEEPEST = 3
_UNREAD = "Repair the files that could not be read, or name the others without them."


@dataclass(frozen=True)
class Found:
    """Layouts by resolved path. `errors` say why files that look like output were not read."""

    layouts: dict[Path, Layout] = field(default_factory=dict)
    omissions: dict[Path, Omission] = field(default_factory=dict)
    errors: list[InputError] = field(default_factory=list)
    named: set[Path] = field(default_factory=set)

    def add_file(self, path: Path) -> None:
        self.named.add(path)
        try:
            self._add(recognise(path))
        except NotAPosteriorError as error:
            self.set_aside(path, error)

    def add_folder(self, folder: Path) -> None:
        """Its own files or, if it has none, those of the folders within."""
        before = len(self.layouts), len(self.errors)
        level = [folder]
        for _ in range(_DEEPEST):
            for path in (file for place in level for file in _entries(place) if file.is_file()):
                self._consider(path)
            level = [entry for place in level for entry in _entries(place) if entry.is_dir()]
            held = any(layout.path.is_relative_to(folder) for layout in self.layouts.values())
            if held or len(self.errors) > before[1]:
                for inner in level:
                    if any(plain(entry).suffix.lower() in _USUAL for entry in _entries(inner)):
                        self.omissions[inner] = Omission(inner.name, "a folder within, not read")
                return
        raise InputError(
            f"{folder} holds no MCMC output: no log whose first column is Iteration, Gen, Sample "
            "or state, and no sample of trees. Name the files, or the folder that they are in."
        )

    def add_trees_beside_logs(self) -> None:
        """The tree files named like the logs, if each log has one."""
        logs = [layout.path for layout in self.layouts.values()]
        beside = list(filter(None, map(self._trees_beside, logs)))
        for path in beside:
            if len(beside) == len(logs):
                self.add_file(path)
            else:
                reason = "not read, as another log has no tree file beside it"
                self.omissions[path] = Omission(path.name, reason, "Give the trees of every run.")

    def set_aside(self, path: Path, error: InputError) -> None:
        self.errors.append(error)
        if isinstance(error, NotAPosteriorError):
            self.omissions[path] = Omission(path.name, error.kind)
        else:
            reason = str(error).removeprefix(str(path)).lstrip(":, ").split(". ")[0].rstrip(".")
            self.omissions[path] = Omission(path.name, reason, _UNREAD)

    def _trees_beside(self, log: Path) -> Path | None:
        trees = plain(log).with_suffix(".t" if plain(log).suffix == ".p" else ".trees")
        names = (trees, trees.with_name(trees.name + ".gz"))
        return next((p for p in names if p.is_file() and p.resolve() not in self.layouts), None)

    def _add(self, layout: Layout) -> None:
        path = layout.path
        if _STONE.search(path.name) or _POWER_COLUMNS & {*layout.header} or _steps_of_mrbayes(path):
            raise NotAPosteriorError(
                path,
                "power posteriors, not replicate runs",
                "Each stone samples another distribution, on the way to a marginal likelihood. "
                "Give the logs of ordinary runs.",
            )
        if path.resolve() not in self.layouts:
            self.layouts[path.resolve()] = survey(layout)

    def _consider(self, path: Path) -> None:
        suffix = plain(path).suffix.lower()
        usual = suffix in _USUAL
        if not usual and suffix not in _POSSIBLE:
            return
        try:
            layout = recognise(path)
        except NotAPosteriorError as error:
            return self.set_aside(path, error)
        except NotATraceError as error:
            if usual and looks_like_samples(path):
                self.set_aside(path, error)
            elif usual:
                self.omissions[path] = Omission(path.name, "not MCMC output")
            return
        except InputError as error:
            return self.set_aside(path, error) if usual else None
        try:
            if layout.separator and not usual and not _is_log(layout):
                return
            if not layout.numbered and (not usual or survey(layout).rows <= 2):
                self.omissions[path] = Omission(path.name, "summary or input trees")
            else:
                self._add(layout)
        except InputError as error:
            self.set_aside(path, error)


def plain(path: Path) -> Path:
    return path.with_suffix("") if path.suffix == ".gz" else path


def _entries(folder: Path) -> Iterator[Path]:
    with suppress(PermissionError):
        entries = [entry for entry in folder.iterdir() if entry.name[0] != "."]
        yield from sorted(entries, key=lambda e: re.sub(r"\d+", lambda n: n[0].zfill(9), e.name))


def _is_log(layout: Layout) -> bool:
    """A table of other data may well begin with `sample` or `state`."""
    return layout.header[0] == "Iteration" or any(map(is_probability, layout.header))


def _steps_of_mrbayes(path: Path) -> bool:
    """Its stepping-stone runs are named like any others, but share their ID with a .ss file."""
    stones = path.with_name(re.sub(r"(\.tree\d+)?(\.run\d+)?\.[pt]$", ".ss", path.name))
    if stones == path or not stones.is_file():
        return False
    with open_text(stones) as theirs, open_text(path) as ours:
        return theirs.readline() in ours.read(200)
