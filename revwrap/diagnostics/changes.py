"""What another model does to the tree: clades won and lost, and lengths."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from revwrap.diagnostics import ess
from revwrap.diagnostics.comparison import Comparison
from revwrap.diagnostics.mixing import Mixing

STRONG = 0.95
GAINED, LOST = "gained", "lost"
STRONGER, WEAKER = f"rises past {STRONG}", f"falls below {STRONG}"
_BEYOND_ERROR = 3  # Monte Carlo errors


@dataclass(frozen=True, eq=False)
class Changes:
    """From A to B. `clades` has frequency_a, frequency_b and change, the largest first.

    `unclear` more cross a threshold by no more than Monte Carlo error explains. `lengths` has each
    side's mean tree length, hpd_low and hpd_high, if both have lengths.
    """

    clades: pd.DataFrame
    unclear: int
    lengths: pd.DataFrame | None

    def as_dict(self) -> dict[str, Any]:
        return {
            "clades": self.clades.reset_index().to_dict("records"),
            "within_error": self.unclear,
            "tree_length": None if self.lengths is None else self.lengths.to_dict("index"),
        }


def tree_changes(comparison: Comparison, first: Mixing, second: Mixing) -> Changes | None:
    """None unless both sides have trees, and their models have other parameters or likelihoods."""
    other_fit = comparison.parameters["differs"].get("Likelihood", False)
    if comparison.clades is None or comparison.agrees or not (comparison.unshared or other_fit):
        return None
    table = comparison.clades
    a, b = table["frequency_a"], table["frequency_b"]
    crossings = {
        GAINED: (a <= 0.5) & (b > 0.5),
        LOST: (a > 0.5) & (b <= 0.5),
        STRONGER: (a < STRONG) & (b >= STRONG),
        WEAKER: (a >= STRONG) & (b < STRONG),
    }
    change = np.select([*crossings.values()], [*crossings], "")
    clear = table["z"].abs() > _BEYOND_ERROR
    clades = table[["frequency_a", "frequency_b"]].assign(change=change)[clear & (change != "")]
    order = (clades["frequency_a"] - clades["frequency_b"]).abs().to_numpy().argsort(kind="stable")

    lengths = None
    if first.tree_lengths and second.tree_lengths:
        pooled = [np.concatenate(side.tree_lengths) for side in (first, second)]
        rows = [[side.mean(), *np.ravel(ess.hpd(side[None]))] for side in pooled]
        lengths = pd.DataFrame(rows, ["a", "b"], ["mean", "hpd_low", "hpd_high"])
    return Changes(clades.iloc[order[::-1]], int((~clear & (change != "")).sum()), lengths)
