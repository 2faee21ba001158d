"""The arrays of the pruning kernels, and where each partition's numbers lie in them."""

from collections.abc import Sequence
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

# The square of the floor is still a normal number.
_FLOORS: dict[type, float] = {np.float32: 1e-18, np.float64: 1e-150}
_IMPOSSIBLE_EXPONENT = -1e9


def part_dtype(precision: type) -> np.dtype:
    """One partition. Matrices are stored as tiles of 4 x 4, row by row; see `process.tiled`."""
    return np.dtype(
        [
            ("decays", "f8", TERMS),  # [category, eigenvalue], rate x eigenvalue
            ("changes", "f8", TERMS),  # expm1(decay x length)
            ("coefficients", precision, 2 * TERMS),  # of the table's rows, then their slopes
            ("eigenvectors", precision, MOST_STATES**2),
            ("frequencies", precision, 32),
            ("p_invariant", "f8"),
            ("floor", "f8"),  # the least transition probability, so that nothing is subnormal
            ("table_offset", "f8"),  # the log-likelihood that the table's scaling divided out
            ("score", "f8"),  # the log-likelihood at the length last scored
            ("states", "i8"),  # a multiple of 4
            ("categories", "i8"),
            ("blocks", "i8"),
            # Where things start in `Pruning.values`:
            ("weights", "i8"),  # [block], pattern counts
            ("tips", "i8"),  # [taxon, block, row]; an extra taxon holds the states that all allow
            ("messages", "i8"),  # [inner node, block, category, row]
            ("message_size", "i8"),
            ("table", "i8"),  # [block]: [category, eigenvalue], the invariant term, the exponent
            ("transitions", "i8"),  # [edge, category, tile]
            # And in `Pruning.doubles`:
            ("projectors", "i8"),  # [tile, eigenvalue], with the identity for the last
            ("known_lengths", "i8"),  # [edge], the length that its transitions are for
        ],
        align=True,
    )


class Pruning(NamedTuple):
    tree: Topology
    facing: NDArray[np.int32]
    parts: NDArray[Any]
    values: Values
    doubles: Floats


def storage_bytes(all_patterns: Sequence[Patterns], precision: type) -> int:
    _, values, doubles = _lay_out(all_patterns, precision)
    return values * np.dtype(precision).itemsize + doubles * 8


def allocate(all_patterns: Sequence[Patterns], precision: type) -> Pruning:
    parts, size, doubles = _lay_out(all_patterns, precision)
    values, taxa = aligned_zeros(size, precision), len(all_patterns[0].masks)
    for part, patterns in zip(parts, all_patterns, strict=True):
        values[part["weights"] :][: len(patterns.counts)] = patterns.counts
        shape = taxa + 1, part["blocks"], patterns.states + 1, WIDTH
        _fill_tips(values[part["tips"] : part["messages"]].reshape(shape), patterns)
    facing = np.full(2 * taxa - 2, NOWHERE, dtype=np.int32)
    return Pruning(empty_topology(taxa), facing, parts, values, aligned_zeros(doubles, np.float64))


def _lay_out(all_patterns: Sequence[Patterns], precision: type) -> tuple[NDArray[Any], int, int]:
    parts = aligned_zeros(len(all_patterns), part_dtype(precision))
    size = doubles = 0
    for part, patterns in zip(parts, all_patterns, strict=True):
        (taxa, count), states = patterns.masks.shape, patterns.states
        part["floor"], part["states"] = _FLOORS[precision], states
        part["blocks"] = blocks = -(-count // WIDTH)
        row, edges = blocks * WIDTH, 4 * taxa - 6
        part["message_size"] = message = MOST_CATEGORIES * (states + 1) * row
        for name, room in (
            ("weights", row),
            ("tips", (taxa + 1) * (states + 1) * row),
            ("messages", (taxa - 2) * message),
            ("table", (MOST_CATEGORIES * states + 2) * row),
            ("transitions", edges * MOST_CATEGORIES * states**2),
        ):
            part[name] = size
            size += room
        part["projectors"], part["known_lengths"] = doubles, doubles + states**3
        doubles += states**3 + -(-edges // WIDTH) * WIDTH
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
