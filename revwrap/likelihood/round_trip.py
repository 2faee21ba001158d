"""Pruning up a fixed tree and back down, for the derivative by every transition probability.

One block of patterns makes the whole trip before the next starts, so its messages stay in cache.
They are in single precision. States come in tiles of four and matrices in tiles of 4 x 4, so one
compiled kernel serves every alphabet.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from revwrap.data.arrays import Floats
from revwrap.jit import inlined, inner
from revwrap.likelihood.elementary import LOG_2, log
from revwrap.likelihood.lanes import (
    FOUR,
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
from revwrap.likelihood.trip_lanes import is_set, outer_totals

Singles = NDArray[np.float32]

FLOOR = 1e-18  # the least transition probability; its square is still a normal number

_TILE = 4 * WIDTH
_NEGLIGIBLE = 1e-9  # a rate category's expected number of sites in a block


class Trip(NamedTuple):
    """The inputs, room and outputs of one partition's trip.

    `children` has two for each inner node; the root's third is `last`. `matrices` and `by_matrix`
    are laid out [category, node, tile, entry], and the latter lacks the frequency of the row's
    state as a factor. `counts` gets a row for each state, the expected number of characters that
    have it at the root, and then a row for the number that are invariant.
    """

    children: NDArray[np.int64]
    last: int
    categories: int
    p_invariant: float
    frequencies: Singles
    matrices: Singles
    tips: Singles
    messages: Singles
    by_matrix: Floats
    counts: Floats


@inlined
def message_size(states: int) -> int:
    """A node's likelihoods, the same carried along its edge, and the factor that scaled them."""
    return (2 * states + 1) * WIDTH


@inlined
def _carry(matrices: Singles, matrix: int, tiles: int, values: Singles, start: int) -> Any:
    """One tile of a matrix times a message, from where that tile's row of the matrix starts."""
    product = matrix_times(matrices, matrix, load(values, start, FOUR), 0.0)
    for tile in range(1, tiles):
        rows = load(values, start + tile * _TILE, FOUR)
        product = matrix_times(matrices, matrix + 16 * tile, rows, product)
    return product


@inner
def _up(trip: Trip, known: Rows, category: int) -> tuple[Any, Any]:
    """The likelihood in one rate category, as a fraction and a power of two."""
    states = len(known) or len(trip.frequencies)
    tiles, rows, size = states // 4, states * WIDTH, message_size(states)
    messages, matrices, tips = trip.messages, trip.matrices, len(trip.children) + 2
    root = 2 * tips - 3
    first = category * (root + 1)
    exponents = likelihood = load(trip.tips, 0, ONE) * 0.0
    for node in range(root + 1):
        here, matrix = (first + node) * size, (first + node) * states * states
        if node >= tips:
            left = (first + trip.children[node - tips, 0]) * size + rows
            right = (first + trip.children[node - tips, 1]) * size + rows
            first_tile = load(messages, left, FOUR) * load(messages, right, FOUR)
            largest = largest_row(first_tile)
            for at in range(_TILE, rows, _TILE):
                product = load(messages, left + at, FOUR) * load(messages, right + at, FOUR)
                largest = maximum(largest, largest_row(product))
                store(messages, here + at, product)
            factor, exponents = normaliser(largest), exponents + exponent(largest)
            store(messages, here, first_tile * factor)
            store(messages, here + 2 * rows, factor)
            for at in range(here + _TILE, here + rows, _TILE):
                store(messages, at, load(messages, at, FOUR) * factor)
        values, start = (trip.tips, node * rows) if node < tips else (messages, here)
        for tile in range(tiles if node < root else 0):
            carried = _carry(matrices, matrix + 16 * tiles * tile, tiles, values, start)
            store(messages, here + rows + tile * _TILE, carried)
    near, far = (first + root) * size, (first + trip.last) * size + rows
    for tile in range(tiles):
        both = load(messages, near + tile * _TILE, FOUR) * load(messages, far + tile * _TILE, FOUR)
        likelihood = vector_times(trip.frequencies, 4 * tile, both, likelihood)
    return likelihood, exponents


@inlined
def _add(sums: Floats, start: int, row: Any) -> None:
    store(sums, start, load(sums, start, ONE) + widened(row))


@inner
def _down(trip: Trip, known: Rows, category: int, weight: Any) -> None:
    """Replace each carried message by that of the rest of the tree, and sum their products."""
    states = len(known) or len(trip.frequencies)
    tiles, rows, size = states // 4, states * WIDTH, message_size(states)
    messages, matrices, tips = trip.messages, trip.matrices, len(trip.children) + 2
    root = 2 * tips - 3
    first = category * (root + 1)
    near, far = (first + root) * size, (first + trip.last) * size + rows
    for at in range(0, rows, WIDTH):
        own, other = load(messages, near + at, ONE), load(messages, far + at, ONE) * weight
        _add(trip.counts, at, own * other)
        store(messages, far + at, own * weight)
        store(messages, near + rows + at, other)
    for node in range(root, -1, -1):
        here, matrix = (first + node) * size, (first + node) * states * states
        values, start = (trip.tips, node * rows) if node < tips else (messages, here)
        for tile in range(tiles if node < root else 0):
            above = load(messages, here + rows + tile * _TILE, FOUR)
            for column in range(tiles):
                products = outer_totals(above, load(values, start + column * _TILE, FOUR))
                _add(trip.by_matrix, matrix + 16 * (tiles * tile + column), products)
        if node >= tips:
            left = (first + trip.children[node - tips, 0]) * size + rows
            right = (first + trip.children[node - tips, 1]) * size + rows
            factor = load(messages, here + 2 * rows, ONE)
            for tile in range(tiles):
                # The model is reversible, so the same matrix carries a message down. The root's
                # is the identity.
                above = _carry(matrices, matrix + 16 * tiles * tile, tiles, messages, here + rows)
                a, b = left + tile * _TILE, right + tile * _TILE
                from_left, from_right = load(messages, a, FOUR), load(messages, b, FOUR)
                store(messages, a, above * (from_right * factor))
                store(messages, b, above * (from_left * factor))


@inlined
def _set_tips(tips: Singles, masks: NDArray[np.uint32], states: int) -> None:
    for taxon in range(len(masks)):
        cells = load(masks, taxon * WIDTH, ONE)
        for state in range(states):
            store(tips, (taxon * states + state) * WIDTH, is_set(cells & (1 << state)))


@inner
def round_trip(
    trip: Trip, known: Rows, masks: NDArray[np.uint32], weights: Singles, descend: bool
) -> float:
    """The log-likelihood of blocks of patterns, whose `masks` are [block, taxon, lane].

    An extra taxon holds the states that all allow. `known` is FOUR for nucleotides, which lets
    the compiler drop the loops over tiles, and otherwise empty.
    """
    states = len(known) or len(trip.frequencies)
    messages, taxa = trip.messages, len(trip.children) + 2
    results = trip.categories * (2 * taxa - 2) * message_size(states)
    share, shared = (1.0 - trip.p_invariant) / trip.categories, taxa * states * WIDTH
    score = widened(load(weights, 0, ONE)) * 0.0
    for block in range(len(masks)):
        _set_tips(trip.tips, masks[block], states)
        counts = load(weights, block * WIDTH, ONE)
        invariant = possible = counts * 0.0
        for tile in range(states // 4 if trip.p_invariant > 0.0 else 0):
            allowed = load(trip.tips, shared + tile * _TILE, FOUR)
            invariant = vector_times(trip.frequencies, 4 * tile, allowed, invariant)
            possible = maximum(possible, largest_row(allowed))
        top = lowest = (possible - 1.0) * 1e9
        for category in range(trip.categories):
            fraction, exponents = _up(trip, known, category)
            store(messages, results + 2 * category * WIDTH, fraction)
            store(messages, results + (2 * category + 1) * WIDTH, exponents)
            top = maximum(top, exponents)
        unchanging = power_of_two(lowest - top) * trip.p_invariant
        likelihood = invariant * unchanging
        for at in range(results, results + 2 * trip.categories * WIDTH, 2 * WIDTH):
            scale = power_of_two(load(messages, at + WIDTH, ONE) - top) * share
            likelihood = likelihood + load(messages, at, ONE) * scale
            store(messages, at + WIDTH, scale)
        score = score + (widened(log(likelihood)) + widened(top) * LOG_2) * widened(counts)
        if not descend:
            continue
        counts = counts / likelihood
        for at in range(0, states * WIDTH, WIDTH):
            _add(trip.counts, at, load(trip.tips, shared + at, ONE) * unchanging * counts)
        _add(trip.counts, states * WIDTH, invariant * unchanging * counts)
        for category in range(trip.categories):
            weight = load(messages, results + (2 * category + 1) * WIDTH, ONE) * counts
            if total(weight * load(messages, results + 2 * category * WIDTH, ONE)) > _NEGLIGIBLE:
                _down(trip, known, category, weight)
    return total(score)
