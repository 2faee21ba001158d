"""Re-scoring a run's samples with the reference likelihood."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from revwrap.report.blocks import Block, Verdict
from revwrap.runs.record import load_finished_run
from revwrap.runs.rescoring import Rescoring, rescore
from revwrap.settings import PathSource, Settings
from revwrap.verbs import keywords
from revwrap.workflows.result import Result


@dataclass(frozen=True, kw_only=True)
class ValidateSettings(Settings):
    samples: int = 20
    """How many logged samples to re-score, evenly spaced over the runs."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_count("samples", 1)


@dataclass(frozen=True, eq=False, repr=False)
class Validation(Result):
    engine: str
    rescoring: Rescoring

    @property
    def agrees(self) -> bool:
        return self.rescoring.agrees

    @property
    def exit_status(self) -> int:
        return 0 if self.agrees else 1

    def summary(self) -> list[Block]:
        verdict = Verdict(self.rescoring.verdict, "good" if self.agrees else "bad")
        worst = self.rescoring.table.sort_values("difference", key=abs, ascending=False).head()
        return [verdict, "The largest differences:", worst]

    def as_dict(self) -> dict[str, Any]:
        return {"engine": self.engine, **self.rescoring.as_dict()}


@keywords(ValidateSettings)
def validate(folder: PathSource, settings: ValidateSettings) -> Validation:
    """Recompute logged likelihoods from a run folder's own files, in plain Python."""
    record, analysis, chains = load_finished_run(Path(folder))
    return Validation(record["settings"]["engine"], rescore(analysis, chains, settings.samples))
