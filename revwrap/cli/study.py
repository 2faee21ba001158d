"""The commands for simulation studies."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

import revwrap
from revwrap.settings import given
from revwrap.study.effective_length import LengthSettings
from revwrap.study.report import ReportSettings
from revwrap.study.runner import StudySettings
from revwrap.study.worth import WorthSettings
from revwrap.workflows.result import Result

study = App(name="study", help="Run a grid of simulations, and report on it.")


@study.command(sort_key=0)
def run(file: Path, /, *, settings: StudySettings | None = None) -> Result:
    """Run the cells of a study that are not yet done.

    Parameters
    ----------
    file
        The study, as TOML.
    """
    return revwrap.study_run(file, **given(settings))


@study.command(sort_key=1)
def status(folder: Path, /) -> Result:
    """Show a study's progress and the time left.

    Parameters
    ----------
    folder
        The folder that `study run` writes.
    """
    return revwrap.study_status(folder)


@study.command(sort_key=2)
def report(folder: Path, /, *, settings: ReportSettings | None = None) -> Result:
    """Draw a study's figures, and compare its results with the paper's.

    Parameters
    ----------
    folder
        A study's folder, finished or not, or its cells.csv.
    """
    return revwrap.study_report(folder, **given(settings))


@study.command(sort_key=3)
def fetch(*, output: Annotated[Path, Parameter(alias="-o")], data: Path | None = None) -> Result:
    """Download the tree and alignments of Magee et al. (2021).

    Parameters
    ----------
    output
        The folder to put them in.
    data
        Copy them from this folder instead.
    """
    return revwrap.study_fetch(output, data=data)


def worth(table: Path, /, *, settings: WorthSettings | None = None) -> Result:
    """Estimate what a paired site is worth.

    Parameters
    ----------
    table
        A study's folder, or any table with the columns n_i, n_e and perhaps d and converged.
    """
    return revwrap.worth(table, **given(settings))


def effective_length(run: Path, /, *, settings: LengthSettings | None = None) -> Result:
    """Estimate how many independent sites an alignment with pairs is worth.

    Parameters
    ----------
    run
        The folder of `infer` or `check` with --model doublet+G.
    """
    return revwrap.effective_length(run, **given(settings))
