"""The arrays of the pruning kernels, and where each part's numbers lie in them.

A long partition is cut into parts, each of which stays in cache while it is worked on and can go to
another thread. The cuts follow from the data alone, so no sum depends on the number of threads.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from revwrap.data.arrays import Floats
from revwrap.likelihood.lanes import WIDTH, aligned_zeros
from revwrap.likelihood.patterns import Patterns
from revwrap.likelihood.topology import NOWHERE, Topology, empty_topology

Part = Any  # a record of `part_dtype`
Values = NDArray[Any]

MOST_STATES = 20
MOST_CATEGORIES = 4
TERMS = MOST_CATEGORIES * MOST_STATES

_PART_BLOCKS = 32  # about

# The square of the floor is still a normal number.
_FLOORS: dict[type, float] = {np.float32: 1e-18, np.float64: 1e-150}
_IMPOSSIBLE_EXPONENT = -1e9


def part_dtype(precision: type) -> np.dtype:
    """Some patterns of one partition. Matrices are tiles of 4 x 4; see `process.tiled`."""
    return np.dtype(
        [
            ("decays", "f8", TERMS),  # [category, eigenvalue], rate x eigenvalue
            ("changes", "f8", TERMS),  # expm1(decay x length)
            ("coefficients", precision, 2 * TERMS),  # of the table's rows, then their slopes
            ("eigenvectors", precision, MOST_STATES**2),
            ("frequencies", precision, 32),
            ("chances", "f8", MOST_CATEGORIES),  # of one pattern's categories, cumulated
            ("p_invariant", "f8"),
            ("floor", "f8"),  # the least transition probability, so that nothing is subnormal
            ("helper", "i8"),  # the thread that is offered its tasks, or 0 for the caller's own
            # Its task, which `pruning._work` explains, and the result:
            ("turn", "i8", 1),
            ("joins", "i8"),
            ("ends", "i8", 2),
            ("length", "f8"),
            ("score", "f8"),
            ("slope", "f8"),
            ("information", "f8"),
            ("states", "i8"),  # a multiple of 4
            ("categories", "i8"),
            ("blocks", "i8"),
            ("span", "i8"),  # the categories in a block: all, or one while they are assigned
            ("first_block", "i8", MOST_CATEGORIES),  # and last, exclusive, of each category
            ("last_block", "i8", MOST_CATEGORIES),
            ("spare_blocks", "i8"),  # in the layout that is not in use; see `assignment`
            # Where things start in `Pruning.values`:
            ("weights", "i8"),  # [block], pattern counts
            ("tips", "i8"),  # [taxon, block, row]; an extra taxon holds the states that all allow
            ("messages", "i8"),  # [inner node, category, block, row]
            ("table", "i8"),  # [block]: [category, eigenvalue], the invariant term, the exponent
            ("transitions", "i8"),  # [edge, category, tile]
            ("spare_weights", "i8"),
            ("spare_tips", "i8"),
            ("drawn", "i8"),  # [category, pattern], the sites assigned
            ("sources", "i8"),  # [block], the patterns that the assigned layout copies
            # And in `Pruning.doubles`:
            ("projectors", "i8"),  # [tile, eigenvalue], with the identity for the last
            ("known_lengths", "i8"),  # [edge], the length that its transitions are for
        ],
        align=True,
    )


class Pruning(NamedTuple):
    """The parts of partition p run from `starts[p]` to `starts[p + 1]`."""

    tree: Topology
    facing: NDArray[np.int32]
    parts: NDArray[Any]
    starts: NDArray[np.int64]
    values: Values
    doubles: Floats


def storage_bytes(all_patterns: Sequence[Patterns], precision: type) -> int:
    _, values, doubles = _lay_out([*map(_cut, all_patterns)], precision)
    return values * np.dtype(precision).itemsize + doubles * 8


def allocate(all_patterns: Sequence[Patterns], precision: type) -> Pruning:
    pieces = [*map(_cut, all_patterns)]
    parts, size, doubles = _lay_out(pieces, precision)
    values, taxa = aligned_zeros(size, precision), len(all_patterns[0].masks)
    for part, patterns in zip(parts, chain(*pieces), strict=True):
        values[part["weights"] :][: len(patterns.counts)] = patterns.counts
        shape = taxa + 1, part["blocks"], patterns.states + 1, WIDTH
        _fill_tips(values[part["tips"] : part["messages"]].reshape(shape), patterns)
    facing = np.full(2 * taxa - 2, NOWHERE, dtype=np.int32)
    starts, tree = np.cumsum([0, *map(len, pieces)], dtype=np.int64), empty_topology(taxa)
    return Pruning(tree, facing, parts, starts, values, aligned_zeros(doubles, np.float64))


def _cut(patterns: Patterns) -> list[Patterns]:
    """Into one piece or an even number."""
    blocks = -(-len(patterns.counts) // WIDTH)
    count = 2 * round(blocks / _PART_BLOCKS / 2) or 1
    spans = [slice(*(WIDTH * (blocks * n // count) for n in (k, k + 1))) for k in range(count)]
    return [replace(patterns, masks=patterns.masks[:, s], counts=patterns.counts[s]) for s in spans]


def _lay_out(pieces: list[list[Patterns]], precision: type) -> tuple[NDArray[Any], int, int]:
    parts = aligned_zeros(sum(map(len, pieces)), part_dtype(precision))
    size = doubles = 0
    for part, (number, patterns) in zip(parts, chain(*map(enumerate, pieces)), strict=True):
        (taxa, count), states = patterns.masks.shape, patterns.states
        part["floor"], part["states"] = _FLOORS[precision], states
        part["blocks"] = part["last_block"] = blocks = -(-count // WIDTH)
        row, edges = blocks * WIDTH, 4 * taxa - 6
        # A pattern's sites may be assigned to every category, whose last blocks are padded.
        filled = np.minimum(patterns.counts, MOST_CATEGORIES).sum() // WIDTH
        spare_row = int(filled + 1 + MOST_CATEGORIES) * WIDTH
        for name, room in (
            ("weights", row),
            ("tips", (taxa + 1) * (states + 1) * row),
            ("messages", (taxa - 2) * MOST_CATEGORIES * (states + 1) * row),
            ("table", MOST_CATEGORIES * (states + 2) * row),
            ("transitions", edges * MOST_CATEGORIES * states**2),
            ("spare_weights", spare_row),
            ("spare_tips", (taxa + 1) * (states + 1) * spare_row),
            ("drawn", MOST_CATEGORIES * row),
            ("sources", spare_row),
        ):
            part[name] = size
            size += room
        if number == 0:
            projectors, doubles = doubles, doubles + states**3
        part["projectors"], part["known_lengths"] = projectors, doubles
        doubles += -(-edges // WIDTH) * WIDTH
    return parts, size, doubles


def _fill_tips(rows: Values, patterns: Patterns) -> None:
    taxa, count = patterns.masks.shape
    masks = np.full((taxa + 1, rows.shape[1] * WIDTH), 2**patterns.states - 1, patterns.masks.dtype)
    masks[:taxa, :count] = patterns.masks
    masks[taxa] = np.bitwise_and.reduce(masks[:taxa], axis=0)
    masks = masks.reshape(taxa + 1, -1, WIDTH)
    for state in range(patterns.states):
        rows[:, :, state] = masks >> state & 1
    rows[taxa, :, -1] = np.where(masks[taxa], 0.0, _IMPOSSIBLE_EXPONENT)
