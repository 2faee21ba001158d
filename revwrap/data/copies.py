"""Finding the samples that two chains share, however they were thinned, joined or renumbered."""

from itertools import islice

import numpy as np
from numpy.typing import NDArray

from revwrap.data.chain import Chain

_MOST_COLUMNS = 4
_FEWEST_IN_STEP = 5
_WEIGHTS = np.random.default_rng(0).integers(2**64, size=_MOST_COLUMNS, dtype=np.uint64)


def shared_share(part: Chain, whole: Chain) -> float:
    """The share of the samples of `part` that `whole` has too.

    Rounded values also match by chance, but only copies match at a steady pace in both chains.
    """
    first = part.trace.to_numpy()[:50]
    fractional = np.isfinite(first) & (first != first.round()) & (first != first[:1])
    shared = (name for name in part.trace.columns[fractional.any(axis=0)] if name in whole.trace)
    names = list(islice(shared, _MOST_COLUMNS))
    if names:
        tables = [chain.trace[names].to_numpy() for chain in (part, whole)]
    elif part.trees and whole.trees and part.trees.taxa == whole.trees.taxa:
        tips = min(len(part.trees.taxa), _MOST_COLUMNS)
        tables = [part.trees.lengths[:, :tips], whole.trees.lengths[:, :tips]]
    else:
        return 0.0
    (keys, rows), (other_keys, other_rows) = map(_distinct_rows, tables)
    _, here, there = np.intersect1d(keys, other_keys, assume_unique=True, return_indices=True)
    order = rows[here].argsort()
    steps, other_steps = np.diff([rows[here][order], other_rows[there][order]])
    in_step = np.unique(other_steps / steps, return_counts=True)[1].max(initial=0)
    return len(here) / len(keys) if in_step >= max(_FEWEST_IN_STEP, len(here) / 4) else 0.0


def _distinct_rows(table: NDArray) -> tuple[NDArray[np.uint64], NDArray[np.int64]]:
    """A key for each row that occurs once, from about five digits, and where the row is."""
    fractions, exponents = np.frexp(table)
    bits = np.ldexp((fractions * 2**17).round(), exponents).view(np.uint64) >> np.uint64(32)
    keys, rows, counts = np.unique(
        bits @ _WEIGHTS[: table.shape[1]], return_index=True, return_counts=True
    )
    return keys[counts == 1], rows[counts == 1]
