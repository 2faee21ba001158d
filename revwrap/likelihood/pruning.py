"""Felsenstein's pruning, with one message per node pointing towards an edge in focus.

Patterns come in blocks of WIDTH. For each block and rate category a message has one row per state,
the likelihood of the tips behind the node given its state, and then a row with the power of two
that was divided out. Scaling each category apart keeps single precision safe on any tree.

At the focus, `tabulate` multiplies the two messages in the eigenbasis, after which `edge_score`
gives the log-likelihood at any length of that edge for a few operations a pattern.

Every message that `facing` records must point towards the last focus. Before changing an edge, move
the focus there with `tabulate`, `send` or `topology.withdraw`.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from revwrap.jit import inner, kernel
from revwrap.likelihood.elementary import LOG_2, expm1, log
from revwrap.likelihood.lanes import (
    ONE,
    WIDTH,
    Rows,
    exponent,
    largest_row,
    load,
    matrix_times,
    maximum,
    normaliser,
    power_of_two,
    store,
    total,
    vector_times,
    widened,
)
from revwrap.likelihood.topology import (
    Topology,
    edge_length,
    forget,
    list_stale,
    others,
    tip_count,
)

Part = Any  # a record of `part_dtype`
Values = NDArray[Any]

_SLOPES = 4 * 16
_IDENTITIES = np.concatenate([np.eye(4).ravel(), np.eye(16).ravel()])


def part_dtype(precision: type) -> np.dtype:
    """The sites, or the pairs, of an alignment: their substitution process and their storage."""
    return np.dtype(
        [
            ("projectors", "f8", 16**3),  # [eigenvalue, from, to]
            ("decays", "f8", 4 * 16),  # [category, eigenvalue], rate x eigenvalue
            ("changes", "f8", 4 * 16),  # expm1(decay x length)
            ("transitions", precision, 2 * 4 * 16**2),  # [side, category, from, to]
            ("coefficients", precision, 2 * _SLOPES),  # of the table's rows, then their slopes
            ("eigenvectors", precision, 16**2),
            ("frequencies", precision, 16),
            ("p_invariant", "f8"),
            ("floor", "f8"),  # the least transition probability, so that nothing is subnormal
            ("table_offset", "f8"),  # the log-likelihood that the table's scaling divided out
            ("categories", "i8"),
            ("blocks", "i8"),
            # Where things start in `Pruning.values`:
            ("weights", "i8"),  # [block], pattern counts
            ("tips", "i8"),  # [taxon, block, row]; an extra taxon holds the states that all allow
            ("messages", "i8"),  # [inner node, block, category, row]
            ("message_size", "i8"),
            ("table", "i8"),  # [block]: [category, eigenvalue], the invariant term, the exponent
        ],
        align=True,
    )


class Pruning(NamedTuple):
    """`states` is (FOUR,) or, with pairs, (FOUR, SIXTEEN), and `parts` has a record for each."""

    tree: Topology
    facing: NDArray[np.int32]
    parts: NDArray[Any]
    values: Values
    states: tuple[Rows, ...]


@inner
def locate(part: Part, states: Rows, tips: int, node: int) -> tuple[int, int, int]:
    """Where a node's message starts, and the steps to its next block and its next category."""
    rows = (len(states) + 1) * WIDTH
    if node < tips:
        return part.tips + node * part.blocks * rows, rows, 0
    return part.messages + (node - tips) * part.message_size, part.categories * rows, rows


@inner
def _decay(part: Part, states: Rows, length: float) -> None:
    for start in range(0, part.categories * len(states), WIDTH):
        store(part.changes, start, expm1(load(part.decays, start, ONE) * length))


@inner
def set_transitions(part: Part, states: Rows, side: int, length: float) -> int:
    """Compute an edge's matrices for side 0 or 1; return their start in `part.transitions`."""
    count = len(states)
    first = side * part.categories * count**2
    _decay(part, states, length)
    for category in range(part.categories):
        for start in range(0, count**2, WIDTH):
            entries = load(_IDENTITIES, start if count == 4 else start + 16, ONE)
            for k in range(count - 1):
                projector = load(part.projectors, k * count**2 + start, ONE)
                entries = entries + projector * part.changes[category * count + k]
            entries = maximum(entries, part.floor)
            store(part.transitions, first + category * count**2 + start, entries)
    return first


@inner
def _join(
    part: Part, states: Rows, values: Values, tree: Topology, node: int, towards: int
) -> None:
    count, tips = len(states), tip_count(tree)
    left_node, right_node = others(tree, node, towards)
    left_matrices = set_transitions(part, states, 0, edge_length(tree, node, left_node))
    right_matrices = set_transitions(part, states, 1, edge_length(tree, node, right_node))
    left, left_block, left_category = locate(part, states, tips, left_node)
    right, right_block, right_category = locate(part, states, tips, right_node)
    out, _, out_category = locate(part, states, tips, node)
    categories, transitions, scale_row = part.categories, part.transitions, count * WIDTH
    for block in range(part.blocks):
        for category in range(categories):
            a = left + block * left_block + category * left_category
            b = right + block * right_block + category * right_category
            matrix = category * count**2
            product = matrix_times(
                transitions, left_matrices + matrix, load(values, a, states), 0.0
            ) * matrix_times(transitions, right_matrices + matrix, load(values, b, states), 0.0)
            scales = load(values, a + scale_row, ONE) + load(values, b + scale_row, ONE)
            largest = largest_row(product)
            store(values, out, product * normaliser(largest))
            store(values, out + scale_row, scales + exponent(largest))
            out += out_category


@inner
def _tabulate(part: Part, states: Rows, values: Values, tips: int, node: int, other: int) -> None:
    count, categories = len(states), part.categories
    near, near_block, near_category = locate(part, states, tips, node)
    far, far_block, far_category = locate(part, states, tips, other)
    shared, shared_block, _ = locate(part, states, tips + 1, tips)
    share, floor, scale_row = (1.0 - part.p_invariant) / categories, part.floor, count * WIDTH
    eigenvectors, frequencies, out = part.eigenvectors, part.frequencies, part.table
    exponents = widened(load(values, part.weights, ONE)) * 0.0
    for block in range(part.blocks):
        a, b = near + block * near_block, far + block * far_block
        top = load(values, a + scale_row, ONE) + load(values, b + scale_row, ONE)
        for category in range(1, categories):
            scales = load(values, a + category * near_category + scale_row, ONE)
            top = maximum(top, scales + load(values, b + category * far_category + scale_row, ONE))
        invariant = top * 0.0
        if part.p_invariant > 0.0:
            allowed = shared + block * shared_block
            scales = load(values, allowed + scale_row, ONE)
            top = maximum(top, scales)
            invariant = vector_times(frequencies, 0, load(values, allowed, states), 0.0)
            invariant = invariant * power_of_two(scales - top) * part.p_invariant
        for _ in range(categories):
            scales = load(values, a + scale_row, ONE) + load(values, b + scale_row, ONE)
            weight = power_of_two(scales - top) * share
            here, there = load(values, a, states), load(values, b, states)
            terms = matrix_times(eigenvectors, 0, here, 0.0) * matrix_times(
                eigenvectors, 0, there, 0.0
            )
            store(values, out, terms * weight)
            # The row of the zero eigenvalue holds the likelihood at length 0, and the others are
            # multiplied by expm1, so that short edges lose nothing to cancellation.
            unchanged = vector_times(frequencies, 0, here * there + floor, 0.0)
            store(values, out + scale_row - WIDTH, unchanged * weight)
            a, b, out = a + near_category, b + far_category, out + scale_row
        store(values, out, invariant)
        store(values, out + WIDTH, top)
        out += 2 * WIDTH
        counts = load(values, part.weights + block * WIDTH, ONE)
        exponents = exponents + widened(top) * widened(counts)
    part.table_offset = total(exponents) * LOG_2


@inner
def _edge_slopes(
    part: Part, states: Rows, values: Values, length: float
) -> tuple[float, float, float]:
    count, categories, coefficients = len(states), part.categories, part.coefficients
    size = categories * count
    _decay(part, states, length)
    for start in range(0, size, WIDTH):
        changes = load(part.changes, start, ONE)
        store(coefficients, start, changes)
        store(coefficients, _SLOPES + start, (changes + 1.0) * load(part.decays, start, ONE))
    for category in range(categories):
        coefficients[category * count + count - 1] = 1.0
    score = slope = information = widened(load(values, part.weights, ONE)) * 0.0
    row, least = part.table, part.floor**2
    for block in range(part.blocks):
        likelihood = load(values, row + size * WIDTH, ONE)
        change = likelihood * 0.0
        for start in range(0, size, count):
            terms = load(values, row + start * WIDTH, states)
            likelihood = likelihood + vector_times(coefficients, start, terms, 0.0)
            change = change + vector_times(coefficients, _SLOPES + start, terms, 0.0)
        row += (size + 2) * WIDTH
        likelihood = maximum(likelihood, least)
        counts = widened(load(values, part.weights + block * WIDTH, ONE))
        relative = widened(change / likelihood)
        score = score + widened(log(likelihood)) * counts
        slope, information = slope + relative * counts, information + relative * counts * relative
    return total(score) + part.table_offset, total(slope), total(information)


@inner
def send(pruning: Pruning, node: int, towards: int) -> None:
    """Make `node` hold its message for the neighbour `towards`."""
    tree, parts, states = pruning.tree, pruning.parts, pruning.states
    for row in range(list_stale(tree, pruning.facing, node, towards) - 1, -1, -1):
        source, target = tree.pending[row, 0], tree.pending[row, 1]
        _join(parts[0], states[0], pruning.values, tree, source, target)
        if len(states) > 1:
            _join(parts[1], states[-1], pruning.values, tree, source, target)


@inner
def tabulate(pruning: Pruning, node: int, other: int) -> None:
    """Move the focus to the edge between two neighbours, ready for `edge_score`."""
    send(pruning, node, other)
    send(pruning, other, node)
    parts, states, tips = pruning.parts, pruning.states, tip_count(pruning.tree)
    _tabulate(parts[0], states[0], pruning.values, tips, node, other)
    if len(states) > 1:
        _tabulate(parts[1], states[-1], pruning.values, tips, node, other)


@inner
def edge_slopes(pruning: Pruning, length: float) -> tuple[float, float, float]:
    """The log-likelihood if the edge last tabulated had this length, and its derivative.

    The third value, the sum of the sites' squared derivatives, estimates the information.
    """
    parts, states = pruning.parts, pruning.states
    score, slope, information = _edge_slopes(parts[0], states[0], pruning.values, length)
    if len(states) > 1:
        pairs = _edge_slopes(parts[1], states[-1], pruning.values, length)
        return score + pairs[0], slope + pairs[1], information + pairs[2]
    return score, slope, information


@inner
def edge_score(pruning: Pruning, length: float) -> float:
    return edge_slopes(pruning, length)[0]


@kernel
def score_afresh(pruning: Pruning) -> float:
    """The log-likelihood from no stored message, with the focus on the first tip's edge."""
    forget(pruning.facing)
    tabulate(pruning, np.intp(0), np.intp(pruning.tree.neighbours[0, 0]))  # type: ignore[arg-type]
    return edge_score(pruning, pruning.tree.lengths[0, 0])
