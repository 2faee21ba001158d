"""The commands that need no MCMC."""

from pathlib import Path

import revwrap
from revwrap.errors import InputError
from revwrap.settings import PartitionSettings, given, one_or_more
from revwrap.workflows.loglik import LoglikSettings
from revwrap.workflows.result import Result
from revwrap.workflows.simulate import SimulateSettings


def stats(alignment: list[Path], /, *, settings: PartitionSettings | None = None) -> Result:
    return revwrap.stats(one_or_more(alignment), **given(settings))


def loglik(alignment: list[Path], /, *, settings: LoglikSettings) -> Result:
    return revwrap.loglik(one_or_more(alignment), **given(settings))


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
