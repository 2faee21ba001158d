"""The commands that need no MCMC."""

from pathlib import Path

import revwrap
from revwrap.errors import InputError
from revwrap.settings import ColumnSettings, given
from revwrap.workflows.loglik import LoglikSettings
from revwrap.workflows.result import Result
from revwrap.workflows.simulate import SimulateSettings


def stats(alignment: Path, /, *, settings: ColumnSettings | None = None) -> Result:
    return revwrap.stats(alignment, **given(settings))


def loglik(alignment: Path, /, *, settings: LoglikSettings) -> Result:
    return revwrap.loglik(alignment, **given(settings))


def simulate(*, tree: Path, settings: SimulateSettings | None = None) -> Result:
    """Simulate an alignment.

    Parameters
    ----------
    tree
        A Newick or NEXUS tree with branch lengths.
    """
    if settings is None or settings.output is None:
        raise InputError("Say where to write the alignment, with -o FILE.")
    return revwrap.simulate(tree, **given(settings))
