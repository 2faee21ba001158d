"""Posterior predictive tests: a statistic of the data against its values on replicates."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from revwrap.adequacy.epistasis import epistasis_statistics
from revwrap.data.arrays import Bases

# Computes one or more named statistics.
Statistics = Callable[[Bases], Mapping[str, float]]

_TIE = 1e-9


@dataclass(frozen=True, eq=False)
class PredictiveTest:
    """Replicates on which the statistic is undefined (NaN) are left out."""

    observed: float
    simulated: NDArray[np.float64]

    @property
    def defined(self) -> NDArray[np.float64]:
        return self.simulated[np.isfinite(self.simulated)]

    @property
    def p_value(self) -> float:
        """The upper tail, (1 + replicates >= observed) / (1 + replicates), counting ties."""
        return self._tail(self.defined - self.observed)

    @property
    def p_lower(self) -> float:
        return self._tail(self.observed - self.defined)

    @property
    def effect_size(self) -> float:
        """How many of the replicates' standard deviations the data lie above their median."""
        values = self.defined
        if len(values) < 2 or np.ptp(values) <= self._tolerance:
            return math.nan
        return float((self.observed - np.median(values)) / values.std(ddof=1))

    def as_dict(self) -> dict[str, float]:
        values = self.defined if self.defined.size else np.array([math.nan])
        lower, median, upper = np.quantile(values, [0.025, 0.5, 0.975], method="nearest").tolist()
        return {
            "observed": self.observed,
            "p_value": self.p_value,
            "p_lower": self.p_lower,
            "effect_size": self.effect_size,
            "predicted_median": median,
            "predicted_lower": lower,
            "predicted_upper": upper,
            "replicates": len(self.defined),
        }

    @property
    def _tolerance(self) -> float:
        return _TIE * abs(self.observed) + _TIE**2

    def _tail(self, excess: NDArray[np.float64]) -> float:
        if not math.isfinite(self.observed) or not excess.size:
            return math.nan
        return float((1 + np.sum(excess >= -self._tolerance)) / (1 + excess.size))


def predictive_tests(
    observed: Bases,
    replicates: Iterable[Bases],
    statistics: Sequence[Statistics] = (epistasis_statistics,),
    cores: int = 1,
) -> dict[str, PredictiveTest]:
    """Only a few replicates are in memory at a time."""

    def measure(bases: Bases) -> dict[str, float]:
        return {name: value for group in statistics for name, value in group(bases).items()}

    actual = measure(observed)
    if cores == 1:
        rows = list(map(measure, replicates))
    else:
        rows, pending = [], iter(replicates)
        with ThreadPoolExecutor(cores) as pool:
            while batch := list(pool.map(measure, itertools.islice(pending, 4 * cores))):
                rows += batch
    return {
        name: PredictiveTest(value, np.array([row[name] for row in rows], dtype=np.float64))
        for name, value in actual.items()
    }
