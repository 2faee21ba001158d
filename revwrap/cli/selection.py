"""The commands that choose among models."""

from pathlib import Path

import revwrap
from revwrap.settings import given
from revwrap.workflows.absolute_fit import AbsoluteFitSettings
from revwrap.workflows.bayes_factor import BayesFactorSettings
from revwrap.workflows.result import Result
from revwrap.workflows.search import SearchSettings
from revwrap.workflows.select import SelectSettings


def select(alignment: Path, /, *, settings: SelectSettings | None = None) -> Result:
    return revwrap.select(alignment, **given(settings))


def search(alignment: Path, /, *, settings: SearchSettings | None = None) -> Result:
    return revwrap.search(alignment, **given(settings))


def absolute_fit(alignment: Path, /, *, settings: AbsoluteFitSettings | None = None) -> Result:
    return revwrap.absolute_fit(alignment, **given(settings))


def bayes_factor(alignment: Path, /, *, settings: BayesFactorSettings) -> Result:
    return revwrap.bayes_factor(alignment, **given(settings))
