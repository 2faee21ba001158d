"""The commands that make and re-score a run folder."""

from pathlib import Path

import revwrap
from revwrap.settings import given, one_or_more
from revwrap.workflows.check import CheckSettings
from revwrap.workflows.infer import InferSettings
from revwrap.workflows.result import Result
from revwrap.workflows.validate import ValidateSettings


def check(
    alignment: list[Path] | None = None, /, *, settings: CheckSettings | None = None
) -> Result:
    return revwrap.check(one_or_more(alignment) if alignment else None, **given(settings))


def infer(alignment: list[Path], /, *, settings: InferSettings | None = None) -> Result:
    return revwrap.infer(one_or_more(alignment), **given(settings))


def validate(run_folder: Path, /, *, settings: ValidateSettings | None = None) -> Result:
    return revwrap.validate(run_folder, **given(settings))
