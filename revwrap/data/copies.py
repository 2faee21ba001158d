"""Finding the samples that two chains share, however they were thinned, joined or renumbered."""

from collections import Counter

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from revwrap.data.chain import Chain

_MOST_COLUMNS = 4
_FEWEST_IN_STEP = 5


def shared_share(part: Chain, whole: Chain) -> float:
    """The share of the samples of `part` that `whole` has too.

    Rounded values also match by chance, but only copies match at a steady pace in both chains.
    """
    first, second = part.trace.iloc[:50], whole.trace
    fractional = first.columns[(first != first.round()).any() & (first != first.iloc[0]).any()]
    names = [name for name in fractional if name in second][:_MOST_COLUMNS]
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
    paces = np.diff([rows[here][order], other_rows[there][order]]).T.tolist()
    in_step = max(Counter(map(tuple, paces)).values(), default=0)
    return len(here) / len(keys) if in_step >= max(_FEWEST_IN_STEP, len(here) / 4) else 0.0


def _distinct_rows(table: NDArray) -> tuple[NDArray[np.uint64], NDArray[np.int64]]:
    """A key for each row that occurs once, from about five digits, and where the row is."""
    fractions, exponents = np.frexp(table)
    rounded = pd.DataFrame(np.ldexp((fractions * 2**17).round(), exponents))
    keys, rows, counts = np.unique(
        pd.util.hash_pandas_object(rounded, index=False), return_index=True, return_counts=True
    )
    return keys[counts == 1], rows[counts == 1]
