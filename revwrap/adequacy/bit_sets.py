"""Kernels that count over bit sets, in which 64 taxa or sites share one word."""

from typing import Any

import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from revwrap.jit import inner, kernel

Words = NDArray[np.uint64]


@intrinsic
def size(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, args: builder.ctpop(args[0])


@kernel
def pack_columns(states: NDArray[np.uint8], kinds: int, packed: Words) -> None:
    """Fill `packed` (sites, 1 + (kinds + 1) words), which starts as zeros, from `states`.

    A row holds the column's number of different states, then each state's taxa, then the taxa that
    are present: those with a state below `kinds`. States are numbered as they appear, so columns
    that differ only by a relabelling come out equal.
    """
    taxa, sites = states.shape
    words = (packed.shape[1] - 1) // (kinds + 1)
    labels = np.empty(kinds, np.int64)
    for site in range(sites):
        labels.fill(-1)
        seen = 0
        for taxon in range(taxa):
            state = states[taxon, site]
            if state < kinds:
                if labels[state] < 0:
                    labels[state] = seen
                    seen += 1
                bit = np.uint64(1) << np.uint64(taxon & 63)
                packed[site, 1 + labels[state] * words + (taxon >> 6)] |= bit
                packed[site, 1 + kinds * words + (taxon >> 6)] |= bit
        packed[site, 0] = seen


@kernel
def state_sets(states: NDArray[np.uint8], kinds: int) -> Words:
    """The rows that have each state below `kinds`, as (kinds, words, columns)."""
    rows, columns = states.shape
    sets = np.zeros((kinds, (rows + 63) // 64, columns), np.uint64)
    for row in range(rows):
        own, shift = states[row], np.uint64(row & 63)
        for state in range(kinds):
            word = sets[state, row >> 6]
            for column in range(columns):
                word[column] |= np.uint64(own[column] == state) << shift
    return sets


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

    `sets` has shape (states + 1, words, patterns), and set s is empty before pattern `starts[s]`.
    Taxa x MI is the sum of c ln c over the cells of the two patterns' table, less its margins,
    plus its total: the last set, of taxa present, supplies those. With no missing cell, leave that
    set out but keep its start, and give each pattern's own share of those terms in `offsets`.
    """
    (kinds, words, patterns), present = sets.shape, len(starts) - 1
    end = np.uint64(patterns)  # unsigned indices let the loops over j vectorise
    for j in range(np.uint64(i), end):
        row[j] = offsets[i] + offsets[j]
    for a in range(kinds):
        if i < starts[a]:
            continue
        for b in range(kinds):
            start = np.uint64(max(i, starts[b]))
            sign = 1.0 if (a == present) == (b == present) else -1.0
            own = sets[a, 0, i]
            if words == 1:
                for j in range(start, end):
                    row[j] += sign * c_log_c[size(own & sets[b, 0, j])]
                continue
            for j in range(start, end):
                cells[j] = size(own & sets[b, 0, j])
            for word in range(1, words):
                own = sets[a, word, i]
                for j in range(start, end):
                    cells[j] += size(own & sets[b, word, j])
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
def information_matrix(
    sets: Words,
    starts: NDArray[np.int64],
    offsets: NDArray[np.float64],
    c_log_c: NDArray[np.float64],
) -> NDArray[np.float32]:
    """Taxa x MI of each pair of patterns, above the diagonal, and zeros elsewhere."""
    patterns = sets.shape[2]
    found = np.zeros((patterns, patterns), np.float32)
    row, cells = np.empty(patterns), np.empty(patterns, np.uint64)
    for i in range(patterns):
        _information_row(sets, starts, offsets, c_log_c, i, row, cells)
        for j in range(np.uint64(i + 1), np.uint64(patterns)):
            found[i, j] = row[j]
    return found


@kernel
def difference_range(digits: Words, present: Words) -> tuple[int, int]:
    """The fewest and most sites at which two taxa have different states.

    `present` (taxa, words) marks the sites with a state, and `digits` (taxa, words, bits) spell it.
    """
    taxa, words, bits = digits.shape
    fewest, most = 64 * words, 0
    for i in range(taxa):
        for j in range(i):
            count = np.int64(0)
            for w in range(words):
                differing = np.uint64(0)
                for bit in range(bits):
                    differing |= digits[i, w, bit] ^ digits[j, w, bit]
                count += np.int64(size(differing & present[i, w] & present[j, w]))
            fewest, most = min(fewest, int(count)), max(most, int(count))
    return fewest, most


def pack_rows(cells: NDArray[np.bool_]) -> Words:
    """Turn the last axis into words."""
    count = cells.shape[-1]
    packed = np.zeros((*cells.shape[:-1], -(-count // 64) * 8), dtype=np.uint8)
    packed[..., : -(-count // 8)] = np.packbits(cells, axis=-1)
    return packed.view(np.uint64)


@kernel
def state_counts(states: NDArray[np.uint8], kinds: int) -> NDArray[np.int32]:
    """How many rows have each state below `kinds`, as (kinds, columns)."""
    counts = np.zeros((kinds, states.shape[1]), np.int32)
    for row in states:
        for state in range(kinds):
            own = counts[state]
            for column in range(len(row)):
                own[column] += row[column] == state
    return counts
