"""The three test statistics of Magee et al. (2021), extended to missing cells."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from revwrap.adequacy.bit_sets import Words, information_matrix, information_sums, pack_columns
from revwrap.adequacy.fitted import States, state_count
from revwrap.data.alignment import NO_STATE
from revwrap.errors import InputError

MAX_PATTERNS = 100_000  # the time grows with their square, to about a minute an alignment here
_ROUNDING = 1e-11


def epistasis_statistics(states: States) -> dict[str, float]:
    mi_max, mi_kurtosis = mutual_information_summary(states)
    return {"g93": g93(states), "mi_max": mi_max, "mi_kurtosis": mi_kurtosis}


def g93(states: States) -> float:
    """Goldman's multinomial log-likelihood of the column patterns. Missing is one more symbol."""
    _, counts = _distinct_rows(states.T)
    sites = states.shape[1]
    return float(counts @ np.log(counts) - sites * math.log(sites))


def mutual_information_summary(states: States) -> tuple[float, float]:
    """The maximum and the excess kurtosis of MI over all pairs of columns; NaN where undefined.

    A pair's MI comes from the taxa with a state in both columns, times their share of all taxa.
    """
    taxa, sites = states.shape
    if sites < 2:
        return math.nan, math.nan
    largest, *sums = _information_sums(states)
    if largest / taxa < _ROUNDING:
        return 0.0, math.nan
    mean, second, third, fourth = (total / math.comb(sites, 2) for total in sums)
    variance = second - mean**2
    if variance < _ROUNDING * second:
        return largest / taxa, math.nan
    central_fourth = fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4
    return largest / taxa, central_fourth / variance**2 - 3


def information_by_pair(states: States) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """An order of the columns and, above the diagonal in that order, taxa x MI of each pair."""
    packed = _packed(states)
    order = np.argsort(packed[:, 0], kind="stable")
    return order, information_matrix(*_counting_tables(packed[order], states))


def _information_sums(states: States) -> tuple[float, ...]:
    packed = _packed(states)
    # A column with one state has no information about any other.
    patterns, weights = _distinct_rows(packed[packed[:, 0] > 1])
    return information_sums(*_counting_tables(patterns, states), weights.astype(np.float64))


def _packed(states: States) -> Words:
    (taxa, sites), kinds = states.shape, state_count(states)
    packed = np.zeros((sites, 1 + (kinds + 1) * -(-taxa // 64)), dtype=np.uint64)
    pack_columns(np.require(states, np.uint8, ["C", "W"]), kinds, packed)
    return packed


def _counting_tables(
    patterns: Words, states: States
) -> tuple[Words, NDArray[np.int64], NDArray[np.float64], NDArray[np.float64]]:
    """The kernels' first four arguments, for packed patterns in order of their number of states."""
    taxa, words = len(states), -(-len(states) // 64)
    kinds = (patterns.shape[1] - 1) // words - 1
    if len(patterns) > MAX_PATTERNS:
        raise InputError(
            f"{len(patterns):,} different variable columns are more than the limit of "
            f"{MAX_PATTERNS:,} for comparing every pair. Choose a part with --sites or --charset."
        )
    sets = np.ascontiguousarray(patterns[:, 1:].T).reshape(kinds + 1, words, len(patterns))
    starts = np.searchsorted(patterns[:, 0].astype(np.int64), [*range(1, kinds + 1), 1])
    counts = np.arange(taxa + 1.0)
    c_log_c = counts * np.log(np.maximum(counts, 1))
    offsets = np.zeros(len(patterns))
    if states.max() < NO_STATE:
        sets = sets[:kinds]
        offsets += c_log_c[taxa] / 2 - c_log_c[np.bitwise_count(sets).sum(axis=1)].sum(axis=0)
    return sets, starts, offsets, c_log_c


def _distinct_rows(table: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """The distinct rows in byte order, and their counts. `np.unique(axis=0)` is far slower."""
    width = table.shape[1]
    rows = np.ascontiguousarray(table).view(f"V{width * table.itemsize}")
    distinct, counts = np.unique(rows, return_counts=True)
    return distinct.view(table.dtype).reshape(-1, width), counts
