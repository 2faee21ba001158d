"""The commands that choose among models."""

from pathlib import Path

import revwrap
from revwrap.settings import given, one_or_more
from revwrap.workflows.absolute_fit import AbsoluteFitSettings
from revwrap.workflows.bayes_factor import BayesFactorSettings
from revwrap.workflows.result import Result
from revwrap.workflows.search import SearchSettings
from revwrap.workflows.select import SelectSettings


def select(alignment: list[Path], /, *, settings: SelectSettings | None = None) -> Result:
    return revwrap.select(one_or_more(alignment), **given(settings))


def search(alignment: list[Path], /, *, settings: SearchSettings | None = None) -> Result:
    return revwrap.search(one_or_more(alignment), **given(settings))


def absolute_fit(alignment: Path, /, *, settings: AbsoluteFitSettings | None = None) -> Result:
    return revwrap.absolute_fit(alignment, **given(settings))


def bayes_factor(alignment: list[Path], /, *, settings: BayesFactorSettings) -> Result:
    return revwrap.bayes_factor(one_or_more(alignment), **given(settings))
