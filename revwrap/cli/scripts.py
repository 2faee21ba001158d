"""The commands that write and run Rev scripts."""

from pathlib import Path

import revwrap
from revwrap.settings import given, one_or_more
from revwrap.workflows.result import Result
from revwrap.workflows.run import RunSettings
from revwrap.workflows.script import ScriptSettings


def script(alignment: list[Path], /, *, settings: ScriptSettings | None = None) -> Result:
    """Write a RevBayes script and its data, to edit and to run with rb alone.

    Parameters
    ----------
    alignment
        FASTA, NEXUS, PHYLIP, Stockholm or Clustal. Several files are joined, one partition each.
    """
    return revwrap.script(one_or_more(alignment), **given(settings))


def run(script: Path, /, *, settings: RunSettings | None = None) -> Result:
    """Run your own script several times at once, each with its own seed, and diagnose the logs.

    Parameters
    ----------
    script
        A Rev script, or a Jinja template of one if its name ends in .j2.
    """
    return revwrap.run(script, **given(settings))
