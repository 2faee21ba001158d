"""The arithmetic of Felsenstein's pruning, for one part.

Patterns come in blocks of WIDTH. For each rate category and block a message has one row per state,
the likelihood of the tips behind the node given its state, and then a row with the power of two
that was divided out. Scaling each category apart keeps single precision safe on any tree.

States are taken four at a time, which fits the registers of any processor. A function is
compiled twice: `states` is FOUR for nucleotides, so that those loops vanish, and otherwise a range.
So it is with `span`, the categories of a block, which are ONE while they are assigned.
"""

from collections.abc import Sized
from typing import Any

from revwrap.data.arrays import Floats
from revwrap.jit import inlined, inner
from revwrap.likelihood.elementary import LOG_2, expm1, split_log
from revwrap.likelihood.lanes import (
    FOUR,
    ONE,
    WIDTH,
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
from revwrap.likelihood.parts import TERMS, Part, Values

Edge = tuple[int, int, float]  # the node whose message crosses it, its number, and its length


@inlined
def locate(part: Part, tips: int, node: int) -> tuple[int, int]:
    """Where a node's message starts, and the step to its next category."""
    size = part.blocks * (part.states + 1) * WIDTH
    if node < tips:
        return part.tips + node * size, 0
    return part.messages + (node - tips) * part.span * size, size * (part.span > 1)


@inlined
def four_rows(matrices: Values, start: int, count: int, values: Values, message: int) -> Any:
    """Four rows of a matrix, whose tiles begin at `start`, times a message of `count` states."""
    sums = matrix_times(matrices, start, load(values, message, FOUR), 0.0)
    for state in range(4, count, 4):
        rows = load(values, message + state * WIDTH, FOUR)
        sums = matrix_times(matrices, start + 4 * state, rows, sums)
    return sums


@inlined
def _decay(part: Part, count: int, length: float) -> None:
    for start in range(0, part.categories * count, WIDTH):
        store(part.changes, start, expm1(load(part.decays, start, ONE) * length))


@inner
def transitions(part: Part, states: Sized, values: Values, doubles: Floats, edge: Edge) -> int:
    """Where an edge's matrices start in `values`. They are kept until its length changes."""
    count, (_, number, length) = len(states), edge
    first = part.transitions + number * part.categories * count**2
    if doubles[part.known_lengths + number] == length:
        return first
    doubles[part.known_lengths + number] = length
    _decay(part, count, length)
    for start in range(0, count**2, 16):
        projectors = part.projectors + start * count
        for category in range(part.categories):
            entries = load(doubles, projectors + 16 * (count - 1), ONE)
            for k in range(count - 1):
                projector = load(doubles, projectors + 16 * k, ONE)
                entries = entries + projector * part.changes[category * count + k]
            store(values, first + category * count**2 + start, maximum(entries, part.floor))
    return first


@inner
def join(
    part: Part,
    states: Sized,
    values: Values,
    doubles: Floats,
    tips: int,
    node: int,
    edges: tuple[Edge, Edge],
) -> None:
    """Make a node's message from those that reach it over two edges."""
    count = len(states)
    left_matrices = transitions(part, states, values, doubles, edges[0])
    right_matrices = transitions(part, states, values, doubles, edges[1])
    left, left_step = locate(part, tips, edges[0][0])
    right, right_step = locate(part, tips, edges[1][0])
    out, scale_row, rows = locate(part, tips, node)[0], count * WIDTH, (count + 1) * WIDTH
    for category in range(part.categories):
        p, q = left_matrices + category * count**2, right_matrices + category * count**2
        for block in range(part.first_block[category], part.last_block[category]):
            a = left + category * left_step + block * rows
            b = right + category * right_step + block * rows
            product = four_rows(values, p, count, values, a) * four_rows(
                values, q, count, values, b
            )
            largest = largest_row(product)
            for state in range(4, count, 4):
                store(values, out + (state - 4) * WIDTH, product)
                product = four_rows(values, p + state * count, count, values, a)
                product = product * four_rows(values, q + state * count, count, values, b)
                largest = maximum(largest, largest_row(product))
            factor = normaliser(largest)
            store(values, out + scale_row - 4 * WIDTH, product * factor)
            for row in range(0, scale_row - 4 * WIDTH, 4 * WIDTH):
                store(values, out + row, load(values, out + row, FOUR) * factor)
            scales = load(values, a + scale_row, ONE) + load(values, b + scale_row, ONE)
            store(values, out + scale_row, scales + exponent(largest))
            out += rows


@inner
def fill_table(
    part: Part, states: Sized, span: Sized, values: Values, tips: int, node: int, other: int
) -> None:
    """Multiply two neighbours' messages for each other in the eigenbasis."""
    count, categories = len(states), len(span)
    near, near_category = locate(part, tips, min(node, other))
    far, far_category = locate(part, tips, max(node, other))
    shared, step = locate(part, tips + 1, tips)[0], (count + 1) * WIDTH
    share, floor, scale_row = (1.0 - part.p_invariant) / categories, part.floor, count * WIDTH
    vectors, frequencies, table = part.eigenvectors, part.frequencies, part.table
    for block in range(part.blocks):
        a, b = near + block * step, far + block * step
        top = load(values, a + scale_row, ONE) + load(values, b + scale_row, ONE)
        for category in range(1, categories):
            scales = load(values, a + category * near_category + scale_row, ONE)
            top = maximum(top, scales + load(values, b + category * far_category + scale_row, ONE))
        invariant = top * 0.0
        if part.p_invariant > 0.0:
            allowed = shared + block * step
            scales = load(values, allowed + scale_row, ONE)
            top = maximum(top, scales)
            for state in range(0, count, 4):
                rows = load(values, allowed + state * WIDTH, FOUR)
                invariant = vector_times(frequencies, state, rows, invariant)
            invariant = invariant * power_of_two(scales - top) * part.p_invariant
        for state in range(0, count, 4):
            here = four_rows(vectors, state * count, count, values, a)
            for category in range(categories):
                x, y = a + category * near_category, b + category * far_category
                if x != a:  # a tip's message serves every category
                    here = four_rows(vectors, state * count, count, values, x)
                scales = load(values, x + scale_row, ONE) + load(values, y + scale_row, ONE)
                weight, out = power_of_two(scales - top) * share, table + category * scale_row
                there = four_rows(vectors, state * count, count, values, y)
                store(values, out + state * WIDTH, here * there * weight)
                if state + 4 == count:
                    # The row of the zero eigenvalue holds the likelihood at length 0, and the
                    # others are multiplied by expm1, so short edges lose nothing to cancellation.
                    unchanged = top * 0.0 + floor
                    for row in range(0, count, 4):
                        both = load(values, x + row * WIDTH, FOUR)
                        both = both * load(values, y + row * WIDTH, FOUR)
                        unchanged = vector_times(frequencies, row, both, unchanged)
                    store(values, out + scale_row - WIDTH, unchanged * weight)
        table += categories * scale_row
        store(values, table, invariant)
        store(values, table + WIDTH, top)
        table += 2 * WIDTH


@inner
def table_slopes(part: Part, states: Sized, span: Sized, values: Values, length: float) -> None:
    """Set the part's score at this length, its derivative, and the sum of the sites' squared."""
    count, categories, coefficients = len(states), part.categories, part.coefficients
    size = len(span) * count
    _decay(part, count, length)
    for start in range(0, categories * count, WIDTH):
        changes = load(part.changes, start, ONE)
        store(coefficients, start, changes)
        store(coefficients, TERMS + start, (changes + 1.0) * load(part.decays, start, ONE))
    for category in range(categories):
        coefficients[category * count + count - 1] = 1.0
    # Whole numbers add up exactly, and the rest of each logarithm is small.
    doublings = rests = slope = information = load(values, part.weights, ONE) * 0.0
    row, least = part.table, part.floor**2
    for first in range(categories - len(span) + 1):
        for block in range(part.first_block[first], part.last_block[first]):
            likelihood = load(values, row + size * WIDTH, ONE)
            change = likelihood * 0.0
            for start in range(0, size, 4):
                terms, own = load(values, row + start * WIDTH, FOUR), first * count + start
                likelihood = likelihood + vector_times(coefficients, own, terms, 0.0)
                change = change + vector_times(coefficients, TERMS + own, terms, 0.0)
            likelihood = maximum(likelihood, least)
            whole, rest = split_log(likelihood, values.itemsize == 4)
            whole = whole + load(values, row + (size + 1) * WIDTH, ONE)
            counts, relative = load(values, part.weights + block * WIDTH, ONE), change / likelihood
            doublings, rests = doublings + whole * counts, rests + rest * counts
            slope = slope + relative * counts
            information = information + relative * counts * relative
            row += (size + 2) * WIDTH
    part.score = total(widened(doublings) * LOG_2 + widened(rests))
    part.slope, part.information = total(slope), total(information)
