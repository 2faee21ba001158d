"""A user's own script, run several times at once.

A script names its own output files, so each run gets a working directory of its own, with copies
of the files that the script mentions. It can then neither meet another run nor change an original.
"""

import glob
import itertools
import logging
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Self

import jinja2

from revwrap.data.text import read_text
from revwrap.errors import InputError
from revwrap.revbayes import rev_text
from revwrap.revbayes.forecast import forecast
from revwrap.revbayes.processes import ENDING, Job, Launcher, screen_generation
from revwrap.revbayes.program import Program
from revwrap.revbayes.rendering import environment, rev_literal

MOST_COPIED_BYTES = 2**30

_TEMPLATE_SUFFIXES = {".j2", ".jinja", ".jinja2"}
_OUTPUT_SUFFIXES = {".log", ".trees", ".var", ".state"}
_LAUNCH = "revwrap_launch.Rev"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class UserScript:
    """`inputs` are relative to `home`, the directory in which the user would run `rb`."""

    name: str
    text: str
    variables: Mapping[str, object]
    home: Path
    inputs: tuple[Path, ...]
    levels_up: int

    @classmethod
    def read(cls, path: Path, variables: Mapping[str, object], home: Path) -> Self:
        """Variables are given to a template, and assigned before a plain script starts."""
        for name in variables:
            if not re.fullmatch(rev_text.NAME, name):
                raise InputError(f"{name!r} cannot name a variable. Use letters, digits and _.")
        text, name = read_text(path), path.name
        if path.suffix.lower() in _TEMPLATE_SUFFIXES:
            text, name, variables = _render(text, path, variables), path.stem, {}
        text = rev_text.with_values(text, variables)
        inputs, levels_up = _find_inputs(_as_assignments(variables) + text, home)
        script = cls(name, text, variables, home, inputs, levels_up)
        _refuse_shared_output(script, path)
        return script

    @property
    def assignments(self) -> str:
        return _as_assignments(self.variables)

    @cached_property
    def sourced(self) -> dict[Path, str]:
        """The other scripts among the inputs, with the user's values."""
        return {
            path: rev_text.with_values(_read_script(self.home / path), self.variables)
            for path in filter(_is_script, self.inputs)
        }

    @property
    def absolute_inputs(self) -> list[Path]:
        """The files that an absolute path names or begins, alone or joined to another text."""
        texts = rev_text.texts_in("\n".join([self.assignments, self.text, *self.sourced.values()]))
        starts = [text for text in texts if _is_absolute(text) and text.strip("/~")]
        ends = ["", *(text.lstrip("/") for text in texts)]
        joined = map("".join, itertools.product(starts, ("", "/"), ends))
        beginnings = set(map(os.path.expanduser, joined))
        patterns = [glob.escape(name) + "*" for name in beginnings if not os.path.isdir(name)]  # noqa: PTH112
        found = {Path(name) for pattern in patterns for name in glob.iglob(pattern)}  # noqa: PTH207
        return sorted(p for p in found if p.is_file() and p.suffix not in _OUTPUT_SUFFIXES)

    def working_directory(self, folder: Path) -> Path:
        """Deep enough that a path such as ../output stays within `folder`."""
        names = ["_"] * self.levels_up + list(self.home.parts[1:])
        return folder.joinpath(*names[len(names) - self.levels_up :])

    @property
    def generations(self) -> int | None:
        """The length of the MCMC, if the script says it plainly."""
        code = self.assignments + rev_text.code_only(self.text)
        length = re.search(r"\.run\(\s*(?:generations\s*=\s*)?(\w+)\s*[,)]", code)
        if length and not length[1].isdigit():
            length = re.search(rf"^\s*{length[1]}\s*(?:=|<-)\s*(\d+)\s*$", code, re.MULTILINE)
        return int(length[1]) if length and int(length[1]) else None


def run_script(
    program: Program,
    script: UserScript,
    seeds: Mapping[Path, int],
    cores: int,
    timeout: float | None,
) -> None:
    """Run in each folder with its seed. A run that has finished there is not repeated."""
    launcher, length = Launcher(program), script.generations
    waiting = [folder for folder in seeds if not (folder / "finished").exists()]
    if re.search(r"(?<![\w.])seed\s*\(", rev_text.code_only(script.text)):
        log.info("Each run has a seed of its own, in place of the script's.")

    with forecast("the script", len(waiting), alternative=False) as advance:

        def run(folder: Path) -> None:
            shown = 0.0

            def show(line: str) -> None:
                nonlocal shown
                share = min(1.0, (screen_generation(line) or 0) / length) if length else 0.0
                advance(max(0.0, share - shown))
                shown = max(shown, share)

            place = script.working_directory(folder)
            copies = _copy_inputs(script, folder, place)
            launch = (
                f"seed({seeds[folder]})\n{script.assignments}"
                "function revwrap_seed(Natural ignored) { return ignored }\n"
                f"source({rev_literal(script.name)})\nq()"
            )
            text = f"{rev_text.adapted(script.text)}\n{ENDING}\n"
            _inside(folder, place / script.name).write_text(text, "utf-8")
            launcher.run(Job(place, _LAUNCH, launch), show)
            for copy, copied_at in copies.items():
                if copy.exists() and copy.stat().st_mtime_ns == copied_at:
                    copy.unlink()
            (folder / "finished").touch()
            advance(1 - shown)

        launcher.map(run, waiting, cores, timeout)


def _render(text: str, path: Path, variables: Mapping[str, object]) -> str:
    try:
        return environment(path.parent).from_string(text).render(variables)
    except jinja2.UndefinedError as error:
        raise InputError(f"{path}: {error}. Give it a value with --set NAME=VALUE.") from None
    except jinja2.TemplateSyntaxError as error:
        raise InputError(
            f"{error.filename or path}, line {error.lineno}: {error.message}"
        ) from None
    except jinja2.TemplateNotFound as error:
        raise InputError(f"{path} includes {error.name}, which is not beside it.") from None
    except (TypeError, ValueError, ArithmeticError, jinja2.TemplateError) as error:
        raise InputError(f"{path} cannot be rendered with these variables: {error}.") from None


def _as_assignments(variables: Mapping[str, object]) -> str:
    return "".join(f"{name} = {rev_literal(value)}\n" for name, value in variables.items())


def _refuse_shared_output(script: UserScript, path: Path) -> None:
    named = set(map(Path, rev_text.texts_in(script.text)))
    surely_sourced = {name: text for name, text in script.sourced.items() if name in named}
    for name, text in {path: script.text, **surely_sourced}.items():
        if line := rev_text.absolute_output_line(text, script.assignments + script.text):
            raise InputError(
                f"{name}, line {line}: with an absolute path, every run would write the same "
                "files. Make it relative."
            )


def _read_script(path: Path) -> str:
    return path.read_text("utf-8-sig", "replace")


def _is_absolute(text: str) -> bool:
    return text.startswith("~") or bool(Path(text).anchor or PureWindowsPath(text).root)


def _is_script(path: Path) -> bool:
    return path.suffix.lower() == ".rev"


def _find_inputs(text: str, home: Path) -> tuple[tuple[Path, ...], int]:
    """The files named by text in the script or in those that it names, and the most `..` used."""
    inputs: dict[Path, None] = {}
    unread, levels_up, size = [text], 0, 0
    while unread:
        for word in _relative_texts(unread.pop()):
            levels_up = max(levels_up, Path(os.path.normpath(word)).parts.count(".."))
            for path in _files_named(word, home):
                if path in inputs:
                    continue
                inputs[path] = None
                size += (home / path).stat().st_size
                if size > MOST_COPIED_BYTES:
                    raise InputError(
                        f"The script's text {word!r} brings the files to copy for each run to over "
                        f"{MOST_COPIED_BYTES:,} bytes. Read large inputs by their absolute paths."
                    )
                if _is_script(path):
                    unread.append(_read_script(home / path))
    return tuple(inputs), levels_up


def _relative_texts(code: str) -> list[str]:
    texts = rev_text.texts_in(code)
    return [text for text in texts if 0 < len(text) < 250 and not _is_absolute(text)]


def _files_named(word: str, home: Path) -> Iterator[Path]:
    """The file itself or, as paths are often joined from parts, what begins with this part."""
    if (home / word).is_file():
        yield Path(os.path.normpath(word))
    elif word.strip("./"):
        for pattern in (glob.escape(word) + "*", glob.escape(word.rstrip("/")) + "/**"):
            for name in sorted(glob.iglob(pattern, root_dir=home, recursive=True)):  # noqa: PTH207
                path = Path(os.path.normpath(name))
                if (home / path).is_file() and path.suffix not in _OUTPUT_SUFFIXES:
                    yield path


def _inside(folder: Path, path: Path) -> Path:
    """Every path that a script leads us to write passes through here."""
    if not path.resolve().is_relative_to(folder.resolve()):
        raise InputError(
            f"The script names {path}, which lies outside the run's folder {folder}. Give that "
            "file a plain relative or absolute path."
        )
    return path


def _copy_inputs(script: UserScript, folder: Path, place: Path) -> dict[Path, int]:
    """Start a run's folder afresh, and return each copy's modification time."""
    shutil.rmtree(folder, ignore_errors=True)
    place.mkdir(parents=True)
    copies = {}
    for path in script.inputs:
        original, copy = script.home / path, _inside(folder, place / path)
        if original.resolve().is_relative_to(folder.parent.resolve()):
            continue
        copy.parent.mkdir(parents=True, exist_ok=True)
        if _is_script(path):
            copy.write_text(rev_text.adapted(script.sourced[path]), "utf-8")
        else:
            shutil.copyfile(original, copy)
            os.utime(copy, ns=(0, original.stat().st_mtime_ns))
            copies[copy] = copy.stat().st_mtime_ns
    return copies
