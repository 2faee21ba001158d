"""Kernels that count over bit sets, in which 64 taxa or sites share one word."""

from typing import Any

import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from revwrap.jit import inner, kernel

Words = NDArray[np.uint64]

PRESENT = 4  # a column's fifth set: the taxa that have any base


@intrinsic
def _size(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, args: builder.ctpop(args[0])


@kernel
def pack_columns(bases: NDArray[np.uint8], packed: Words) -> None:
    """Turn `bases` (taxa, sites) into `packed` (sites, 1 + 5 words), which starts as zeros.

    A row holds the column's number of different bases, then each base's taxa, then PRESENT. Bases
    are numbered as they appear, so columns that differ only by a relabelling come out equal.
    """
    taxa, sites = bases.shape
    words = (packed.shape[1] - 1) // 5
    labels = np.empty(4, np.int64)
    for site in range(sites):
        for base in range(4):
            labels[base] = -1
        seen = 0
        for taxon in range(taxa):
            base = bases[taxon, site]
            if base < 4:
                if labels[base] < 0:
                    labels[base] = seen
                    seen += 1
                bit = np.uint64(1) << np.uint64(taxon & 63)
                packed[site, 1 + labels[base] * words + (taxon >> 6)] |= bit
                packed[site, 1 + PRESENT * words + (taxon >> 6)] |= bit
        packed[site, 0] = seen


@inner
def _information_row(
    sets: Words,
    starts: NDArray[np.int64],
    offsets: NDArray[np.float64],
    c_log_c: NDArray[np.float64],
    i: int,
    row: NDArray[np.float64],
    cells: Words,
) -> None:
    """Set row[j] to taxa x MI of patterns i and j, for j from i on. `cells` is room to count in.

    `sets` has shape (4 or 5, words, patterns), and set s is empty in patterns before `starts[s]`.
    Taxa x MI is the sum of c ln c over the cells of the two patterns' table, less its margins,
    plus its total: PRESENT supplies those. With no missing cell, leave PRESENT out and give each
    pattern's own share of those terms in `offsets`.
    """
    kinds, words, patterns = sets.shape
    end = np.uint64(patterns)  # unsigned indices let the loops over j vectorise
    for j in range(np.uint64(i), end):
        row[j] = offsets[i] + offsets[j]
    for a in range(kinds):
        if i < starts[a]:
            continue
        for b in range(kinds):
            start = np.uint64(max(i, starts[b]))
            sign = 1.0 if (a == PRESENT) == (b == PRESENT) else -1.0
            own = sets[a, 0, i]
            if words == 1:
                for j in range(start, end):
                    row[j] += sign * c_log_c[_size(own & sets[b, 0, j])]
                continue
            for j in range(start, end):
                cells[j] = _size(own & sets[b, 0, j])
            for word in range(1, words):
                own = sets[a, word, i]
                for j in range(start, end):
                    cells[j] += _size(own & sets[b, word, j])
            for j in range(start, end):
                row[j] += sign * c_log_c[cells[j]]


@kernel
def information_sums(
    sets: Words,
    starts: NDArray[np.int64],
    offsets: NDArray[np.float64],
    c_log_c: NDArray[np.float64],
    weights: NDArray[np.float64],
) -> tuple[float, float, float, float, float]:
    """The largest of (taxa x MI) over pairs of columns, and the sums of its first four powers.

    `weights` counts each pattern's columns. The other arrays are as for `_information_row`.
    """
    patterns = sets.shape[2]
    row = np.empty(patterns)
    cells = np.empty(patterns, np.uint64)
    largest = first = second = third = fourth = 0.0
    end = np.uint64(patterns)
    for i in range(patterns):
        _information_row(sets, starts, offsets, c_log_c, i, row, cells)
        for j in range(np.uint64(i), end):
            pairs = weights[i] * ((weights[i] - 1) / 2 if j == np.uint64(i) else weights[j])
            value = row[j] if pairs > 0 else 0.0
            square = value * value
            largest = value if value > largest else largest
            first += pairs * value
            second += pairs * square
            third += pairs * square * value
            fourth += pairs * square * square
    return largest, first, second, third, fourth


@kernel
def information_partners(
    sets: Words,
    starts: NDArray[np.int64],
    offsets: NDArray[np.float64],
    c_log_c: NDArray[np.float64],
    best: NDArray[np.float64],
    partners: NDArray[np.int64],
) -> None:
    """Raise `best` (patterns) to the largest taxa x MI with another pattern, and name that one."""
    row = np.empty(len(best))
    cells = np.empty(len(best), np.uint64)
    for i in range(len(best)):
        _information_row(sets, starts, offsets, c_log_c, i, row, cells)
        for j in range(i + 1, len(best)):
            if row[j] > best[i]:
                best[i], partners[i] = row[j], j
            if row[j] > best[j]:
                best[j], partners[j] = row[j], i


@kernel
def difference_range(high: Words, low: Words, present: Words) -> tuple[int, int]:
    """The fewest and most sites at which two taxa have different bases.

    Each array has shape (taxa, words): the two bits of each site's base, and whether it has one.
    """
    taxa, words = present.shape
    fewest, most = 64 * words, 0
    for i in range(taxa):
        for j in range(i):
            count = np.int64(0)
            for w in range(words):
                differing = (high[i, w] ^ high[j, w]) | (low[i, w] ^ low[j, w])
                count += np.int64(_size(differing & present[i, w] & present[j, w]))
            fewest, most = min(fewest, int(count)), max(most, int(count))
    return fewest, most
