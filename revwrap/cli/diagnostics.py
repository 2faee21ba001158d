"""The commands that judge existing runs."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import revwrap
from revwrap.errors import InputError
from revwrap.settings import given
from revwrap.workflows.compare import CompareSettings
from revwrap.workflows.diagnose import DiagnoseSettings
from revwrap.workflows.result import Result


def diagnose(*logs: Path, settings: DiagnoseSettings | None = None) -> Result:
    """Judge whether runs converged, and summarise them.

    Parameters
    ----------
    logs
        Logs and tree files from RevBayes, MrBayes or BEAST, or the folder that holds them.
    """
    return revwrap.diagnose(logs, **given(settings))


def compare(
    *logs: Path,
    against: Annotated[list[Path] | None, Parameter(consume_multiple=True)] = None,
    settings: CompareSettings | None = None,
) -> Result:
    """Test whether two sets of runs sample the same posterior. Exits with 1 if they do not.

    Parameters
    ----------
    logs
        A and B: two folders, files or quoted patterns. With --against, all the files of A.
    against
        All the files of B.
    """
    if against:
        return revwrap.compare(logs, against, **given(settings))
    if len(logs) != 2:
        raise InputError(
            "compare takes two folders or files. For two sets of files, put --against between them."
        )
    return revwrap.compare(logs[0], logs[1], **given(settings))
