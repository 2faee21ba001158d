"""Finding the RevBayes program, and what its version allows."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from revwrap.errors import InputError

Release = tuple[int, ...]

OLDEST: Release = (1, 2, 1)  # 1.2.0 lacks unroot_nonclock
NEWEST: Release = (1, 4, 0)
_VERSION_TIMEOUT = 60


def is_named(named: str | Path | None) -> bool:
    """Whether the user chose the program, rather than leaving it to the PATH."""
    return bool(named or os.environ.get("REVWRAP_RB"))


def find_rb(named: str | Path | None = None) -> Path | None:
    """The program given by `named`, else by REVWRAP_RB, else `rb` if it is on the PATH."""
    source = "--rb" if named else "REVWRAP_RB"
    named = named or os.environ.get("REVWRAP_RB")
    if not named:
        found = shutil.which("rb")
    else:  # Path() drops a leading "./", so look in the working directory first
        found = shutil.which(Path(named).expanduser().absolute()) or shutil.which(named)
        if not found:
            raise InputError(
                f"{source} names {named}, which is not a program that can be run. Give the path "
                "of RevBayes's rb."
            )
    return Path(found).absolute() if found else None


@dataclass(frozen=True)
class Program:
    path: Path
    release: Release

    @classmethod
    def find(cls, named: str | Path | None = None) -> Self:
        path = find_rb(named)
        if path is None:
            raise InputError(
                "RevBayes was not found. Install it from https://revbayes.github.io/download and "
                "put rb on the PATH, or give its path with --rb or REVWRAP_RB. `--engine native`, "
                "where a command has it, needs no RevBayes."
            )
        program = cls(path, _read_release(path))
        program.require(OLDEST, "revwrap")
        return program

    @property
    def version(self) -> str:
        return _dotted(self.release)

    def require(self, release: Release, feature: str) -> None:
        if self.release < release:
            raise InputError(
                f"{feature} needs RevBayes {_dotted(release)} or later, and {self.path} is "
                f"{self.version}. Install a newer one, or use --engine native."
            )

    def command(self, script: str, scaling: bool) -> list[str]:
        """Options go on the command line because setOption() rewrites the user's settings."""
        options = {
            "outputPrecision": "15",
            "printNodeIndex": "true",
            "scalingDensity": "1",
            "useScaling": str(scaling).lower(),
        }
        words = [word for option in options.items() for word in ("--setOption", "=".join(option))]
        exit_on_error = ["-b"] if self.release < (1, 3, 2) else []
        return [str(self.path), *words, *exit_on_error, script]


def _read_release(path: Path) -> Release:
    remedy = "Give the path of a RevBayes that runs with --rb."
    try:
        answer = subprocess.run(
            [path, "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_VERSION_TIMEOUT,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise InputError(f"{path} could not be run ({error}). {remedy}") from None
    numbers = re.search(r"^v?(\d+)\.(\d+)\.(\d+)", answer.stdout, re.MULTILINE)
    if answer.returncode or not numbers:
        said = " ".join((answer.stdout + answer.stderr).split())[:200]
        raise InputError(f"`{path} --version` gave {said!r}, not a RevBayes version. {remedy}")
    return tuple(map(int, numbers.groups()))


def _dotted(release: Release) -> str:
    return ".".join(map(str, release))
