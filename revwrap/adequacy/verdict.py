"""What several tests of dependence say together."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from revwrap.adequacy.predictive import PredictiveTest

LEVEL = 0.05

TITLES = {"g93": "G93", "mi_max": "MI max", "mi_kurtosis": "MI kurtosis", "pairing": "pairing"}


def holm(p_values: Mapping[str, float]) -> dict[str, float]:
    """Holm's adjustment for several tests. An undefined test stays NaN and is not counted."""
    defined = sorted((p, name) for name, p in p_values.items() if not math.isnan(p))
    adjusted = dict.fromkeys(p_values, math.nan)
    highest = 0.0
    for rank, (p, name) in enumerate(defined):
        highest = adjusted[name] = min(1.0, max(highest, (len(defined) - rank) * p))
    return adjusted


@dataclass(frozen=True, eq=False)
class Dependence:
    """The tests that look for dependence between sites, by name."""

    tests: dict[str, PredictiveTest]

    @property
    def adjusted(self) -> dict[str, float]:
        return holm({name: test.p_value for name, test in self.tests.items()})

    @property
    def detecting(self) -> list[str]:
        return [name for name, p in self.adjusted.items() if p < LEVEL]

    @property
    def detected(self) -> bool:
        return bool(self.detecting)
