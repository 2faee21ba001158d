"""The limits that converged runs must meet."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class MixingRule:
    """Limits on R-hat, on ESS (pooled, or `per_run`) and on the KS distance between runs."""

    name: str = "default"
    rhat: float = 1.02
    ess: float = 400
    per_run: bool = False
    ks_distance: float | None = None

    def samples_needed(self, runs: int) -> int:
        """In each run, were they independent."""
        return math.ceil(self.ess if self.per_run else self.ess / max(2, runs))

    @property
    def description(self) -> str:
        size = "an ESS in each run" if self.per_run else "a pooled ESS"
        distance = ""
        if self.ks_distance:
            distance = f", a Kolmogorov-Smirnov distance between runs of at most {self.ks_distance}"
        return (
            f"Runs were taken to have converged given a rank R-hat of at most {self.rhat}"
            f"{distance} and {size} of at least {self.ess:g} (Vehtari et al. 2021) for the "
            "log-likelihood, the tree length and every model parameter; the same ESS for every "
            "split with a frequency between 0.1 and 0.9; and no split differing between runs by "
            "more than its ESS explains."
        )


@dataclass(frozen=True)
class FilterRule:
    """The filter of Magee et al. (2021). With no tree length, every parameter's PSRF is judged."""

    name: str = "paper"
    asdsf: float = 0.05
    psrf: float = 1.1

    def samples_needed(self, runs: int) -> int:
        return 100

    @property
    def description(self) -> str:
        return (
            f"Runs were taken to have converged given an ASDSF of at most {self.asdsf} and a PSRF "
            f"of at most {self.psrf} for the tree length or, on a fixed tree, for every parameter."
        )


Rule = MixingRule | FilterRule
RULES: dict[str, Rule] = {
    "default": MixingRule(),
    "paper": FilterRule(),
    # The thresholds of the R package convenience (Fabreti and Höhna 2022).
    "strict": MixingRule("strict", ess=625, per_run=True, ks_distance=0.0921),
}
WELL_INSIDE_PAPER = FilterRule("paper, with a margin", asdsf=0.025, psrf=1.05)
