"""What a paired site is worth, from a study or any table."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from revwrap.errors import InputError
from revwrap.report.blocks import Block
from revwrap.settings import PathSource, Settings
from revwrap.study.estimates import BOOTSTRAPS, Estimate, estimate_worth
from revwrap.study.responses import ACCURACY, RESPONSES, Transform
from revwrap.study.results import converged, load_results
from revwrap.study.spline import Spline
from revwrap.verbs import keywords
from revwrap.workflows.result import Result


@dataclass(frozen=True, kw_only=True)
class BootstrapSettings(Settings):
    bootstraps: int = BOOTSTRAPS
    """How many times to resample the cells."""
    seed: int = 1
    """The seed of the resampling."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_count("bootstraps", 0, 100_000)
        self._require_count("seed", 0)


@dataclass(frozen=True, kw_only=True)
class WorthSettings(BootstrapSettings):
    response: str = ACCURACY
    """Any column. A study has rf_mean, rf_median, rf_min, rf_max, rf_width, resolved and wrong."""
    transform: Transform | None = None
    """By default log for a study's RF columns, logit for its shares, and none for other columns."""
    knots: int = Spline.knots
    """Interior knots of the spline."""
    degree: int = Spline.degree
    """The degree of the spline, as R's splines2 counts it."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_choice("transform", None, "none", "log", "logit")
        self._require_count("knots", 0, 50)
        self._require_count("degree", 0, 5)


@dataclass(frozen=True, eq=False, repr=False)
class Worth(Result):
    response: str
    transform: Transform
    estimates: list[Estimate]
    left_out: int

    @property
    def table(self) -> pd.DataFrame:
        table = pd.DataFrame([estimate.as_dict() for estimate in self.estimates])
        return table.replace("", None).dropna(axis="columns", how="all")

    def summary(self) -> list[Block]:
        scale = self.response if self.transform == "none" else f"{self.transform}({self.response})"
        blocks: list[Block] = [
            f"Judged by {scale}, a paired site is worth r independent sites. Below 0, paired sites "
            "make inference worse. The interval holds 95% of the bootstrap.",
            self.table,
        ]
        if self.left_out:
            blocks.append(f"Rows left out as not converged or missing a value: {self.left_out:,}.")
        return blocks

    def as_dict(self) -> dict[str, Any]:
        return {
            "response": self.response,
            "transform": self.transform,
            "left_out": self.left_out,
            "estimates": [estimate.as_dict() for estimate in self.estimates],
        }


@keywords(WorthSettings)
def worth(source: PathSource | pd.DataFrame, settings: WorthSettings) -> Worth:
    """Fit E[response] = g(n_i + r n_e) for each d, to the converged cells of a study or table."""
    response = settings.response.lower()
    cells = load_results(source, ["n_i", "n_e", response], ["d"])
    transform = settings.transform or RESPONSES.get(response, ("", "none"))[1]
    estimates = estimate_worth(
        converged(cells),
        response,
        transform=transform,
        spline=Spline(settings.knots, settings.degree),
        bootstraps=settings.bootstraps,
        seed=settings.seed,
    )
    if all(pd.isna(estimate.r) for estimate in estimates):
        reason = estimates[0].note if estimates else "no cell converged"
        raise InputError(f"r cannot be estimated from these cells: {reason}. Add more cells.")
    left_out = len(cells) - sum(estimate.cells for estimate in estimates)
    return Worth(response, transform, estimates, left_out)
