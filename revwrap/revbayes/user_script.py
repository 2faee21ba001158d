"""A user's own script, with the scripts that it sources and the files that it reads."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import jinja2

from revwrap.data.text import read_text
from revwrap.errors import InputError
from revwrap.revbayes import script_paths
from revwrap.revbayes.rendering import environment, rev_literal
from revwrap.revbayes.rev_outline import Outline
from revwrap.revbayes.rev_syntax import NAME, Node, parse
from revwrap.revbayes.rev_text import Editor, with_values

_TEMPLATE_SUFFIXES = {".j2", ".jinja", ".jinja2"}


@dataclass(frozen=True, eq=False)
class RevFile:
    """`path` is where the script is sourced from. `text` has the user's values."""

    path: Path
    text: str
    tree: Node

    @classmethod
    def of(cls, path: Path, text: str, variables: Mapping[str, object]) -> Self:
        text = with_values(text, variables)
        return cls(path, text, parse(text))


@dataclass(frozen=True, eq=False)
class UserScript:
    """`inputs` are relative to `home`, the directory in which the user would run `rb`."""

    main: RevFile
    sourced: tuple[RevFile, ...]
    assignments: str
    outline: Outline
    home: Path
    inputs: tuple[Path, ...]
    absolute_inputs: tuple[Path, ...]

    @classmethod
    def read(cls, path: Path, variables: Mapping[str, object], home: Path) -> Self:
        """Variables are given to a template, and assigned before a plain script starts."""
        for name in variables:
            if not re.fullmatch(NAME, name):
                raise InputError(f"{name!r} cannot name a variable. Use letters, digits and _.")
        text, name = read_text(path), path.name
        if path.suffix.lower() in _TEMPLATE_SUFFIXES:
            text, name, variables = _render(text, path, variables), path.stem, {}
        main = RevFile.of(Path(name), text, variables)
        sourced: dict[Path, RevFile] = {}

        def load(file: Path) -> Node:
            if file not in sourced:
                text = (home / file).read_text("utf-8-sig", "replace")
                sourced[file] = RevFile.of(file, text, variables)
            return sourced[file].tree

        assignments = "".join(f"{k} = {rev_literal(value)}\n" for k, value in variables.items())
        whole = Node("block", "{", 0, 0, (parse(assignments), main.tree))
        outline = Outline(whole, lambda text: [*map(load, script_paths.files_named(text, home))])
        inputs, absolute = map(tuple, script_paths.find_inputs(outline, home))
        for file in inputs:
            if file.suffix.lower() == ".rev":
                load(file)
        script = cls(main, (*sourced.values(),), assignments, outline, home, inputs, absolute)
        if call := script_paths.absolute_output(outline):
            raise InputError(
                f"{script.place_of(call.node)}: with an absolute path, every run would write the "
                "same files. Make it relative."
            )
        return script

    @property
    def files(self) -> list[RevFile]:
        return [*self.sourced, self.main]

    def file_of(self, node: Node) -> RevFile:
        return next(file for file in self.files if node in file.tree.walk())

    def place_of(self, node: Node) -> str:
        file = self.file_of(node)
        return f"{file.path}, line {file.text.count(chr(10), 0, node.start) + 1}"

    def working_directory(self, folder: Path) -> Path:
        """Deep enough that a path such as ../output stays within `folder`."""
        levels = script_paths.levels_up(self.outline)
        names = ["_"] * levels + list(self.home.parts[1:])
        return folder.joinpath(*names[len(names) - levels :])


class Edition:
    """A script's files as one run gets them."""

    def __init__(self, script: UserScript) -> None:
        self.script = script
        self.editors = {file: Editor(file.text, file.tree) for file in script.files}

    def __getitem__(self, node: Node) -> Editor:
        return self.editors[self.script.file_of(node)]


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
