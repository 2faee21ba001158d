"""Choosing a burn-in from the traces."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from revwrap.data.arrays import Floats
from revwrap.data.chain import Chain
from revwrap.diagnostics.mixing import Mixing, finite

_STEP = 0.05
_MOST = 0.5


def choose_burnin(chains: Sequence[Chain]) -> float:
    """The fraction of every run to drop: a multiple of 5% up to 50%, and 0 if no trace climbs.

    A trace has arrived when it first crosses the median of its second half. If before then it lay
    well outside that half's range, it needs a burn-in, and twice its time of arrival is dropped.
    """
    latest = 0.0
    for values in _followed(Mixing(chains)):
        low, median, high = np.quantile(values[len(values) // 2 :], [0, 0.5, 1], axis=0)
        arrival = ((values - median) * (values[0] - median) <= 0).argmax(axis=0)
        outside = (values < low - (high - low) / 4) | (values > high + (high - low) / 4)
        climbed = (outside & (np.arange(len(values))[:, None] < arrival)).any(axis=0)
        latest = max(latest, arrival[climbed].max(initial=0) / len(values))
    return round(min(_MOST, _STEP * math.ceil(2 * latest / _STEP)), 2)


def _followed(mixing: Mixing) -> Iterator[Floats]:
    """For each run and each of its logs, an array of shape (samples, columns)."""
    for part in mixing.parts:
        followed = part.roles.isin(["parameter", "density"]).to_numpy()
        yield from (finite(trace.to_numpy().T[followed]).T for trace in part.traces)
