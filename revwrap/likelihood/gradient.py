"""The gradient of the log-likelihood of any partitions on one topology.

The likelihood is linear in each edge's transition matrix. So one `round_trip`, which gives the
derivative by every entry of those, gives the derivative by every parameter at once.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from revwrap.data.arrays import Floats
from revwrap.jit import inner, kernel
from revwrap.likelihood.elementary import expm1
from revwrap.likelihood.lanes import FOUR, ONE, WIDTH, load, store, total
from revwrap.likelihood.round_trip import FLOOR, Singles, Trip, message_size, round_trip
from revwrap.models.rates import gamma_rates, rate_matrix, spectrum

# A subset's values, from where they start. SPREAD is 1 / alpha, and 0 for equal rates. After the
# exchangeabilities come the frequencies, then those of any doublets.
SPREAD, P_INV, RATE, D, ER = range(5)

_AMINO_ACIDS = 20  # whose matrices are given, and so need no derivatives
_SAME_EIGENVALUE = 1e-7
_STEP = 1e-5


class Sites(NamedTuple):
    """Blocks of patterns, as `round_trip` takes them, and a row of `parts` for each partition.

    A row holds the number of states, the first block, the block after the last, and where the
    subset's values and the partition's frequencies start. With `drawn_lengths`, each site has its
    own length for each edge, which is exponential with the given mean and is integrated out.
    """

    masks: NDArray[np.uint32]
    weights: Singles
    parts: NDArray[np.int64]
    drawn_lengths: bool = False


@kernel
def score_with_gradient(
    sites: Sites, parents: NDArray[np.int32], values: Floats, gradient: Floats
) -> float:
    """The log-likelihood on a binary tree, good to about 1e-7 of its size.

    `values` holds the edges' lengths and then each subset's values, whose exchangeabilities and
    frequencies count as divided by their sums. Unless `gradient` is empty, the derivative by the
    logarithm of each is added to it.
    """
    root, tips = len(parents) - 1, len(parents) // 2 + 1
    children, last = np.full((tips - 2, 2), -1), 0
    for node in range(root):
        slots = children[parents[node] - tips]
        if slots[1] >= 0:
            last = node
        else:
            slots[int(slots[0] >= 0)] = node
    score = 0.0
    for part in sites.parts:
        score += _score_part(sites, part, children, last, values, gradient)
    return score


@kernel
def _shares(values: Floats) -> Floats:
    shares, whole = np.empty(len(values)), 0.0
    for value in values:
        whole += value
    for index in range(len(values)):
        shares[index] = values[index] / whole
    return shares


@kernel
def _matrix(values: Floats, part: NDArray[np.int64]) -> Floats:
    states, own, pi = part[0], part[3], part[4]
    exchangeabilities = values[own + ER : own + ER + (190 if states == _AMINO_ACIDS else 6)]
    frequencies = _shares(values[pi : pi + states])
    return rate_matrix(_shares(exchangeabilities), frequencies, values[own + D])


@inner
def _tiled(states: int, i: int, j: int) -> int:
    return 4 * (i // 4 * states + j // 4 * 4 + i % 4) + j % 4


@kernel
def _score_part(
    sites: Sites,
    part: NDArray[np.int64],
    children: NDArray[np.int64],
    last: int,
    values: Floats,
    gradient: Floats,
) -> float:
    states, own, pi, nodes = part[0], part[3], part[4], 2 * len(children) + 2
    frequencies, p_invariant = _shares(values[pi : pi + states]), values[own + P_INV]
    eigenvalues, vectors = spectrum(_matrix(values, part), frequencies)
    rates = gamma_rates(1.0 / values[own + SPREAD])
    edges, entries = len(rates) * nodes, states * states
    times, padded = np.zeros(edges), np.zeros(edges * states + WIDTH)
    changes = padded[: edges * states].reshape(edges, states)
    for category in range(len(rates)):
        speed = values[own + RATE] * rates[category] / (1.0 - p_invariant)
        for node in range(nodes - 1):
            edge = category * nodes + node
            times[edge] = values[node] * speed
            for k in range(states):
                changes[edge, k] = min(eigenvalues[k], 0.0) * times[edge]
    for start in range(0, edges * states, WIDTH):
        decays = load(padded, start, ONE)
        store(padded, start, decays / (1.0 - decays) if sites.drawn_lengths else expm1(decays))
    projectors, identity = np.empty((states, entries)), np.zeros(entries)
    singles = np.empty(states, dtype=np.float32)
    for i in range(states):
        identity[_tiled(states, i, i)], singles[i] = 1.0, frequencies[i]
        for k in range(states):
            right = vectors[k, i] / frequencies[i]
            for j in range(states):
                projectors[k, _tiled(states, i, j)] = right * vectors[k, j]
    # In one piece, which the allocator keeps for the next call instead of mapping it afresh.
    count, tips = edges * entries, (len(children) + 3) * states * WIDTH
    messages = edges * message_size(states) + 2 * len(rates) * WIDTH
    room = np.empty(count + (count + tips + messages) // 2)
    moved, rest = room[:count].reshape(edges, entries), room[count:].view(np.float32)
    np.dot(changes, projectors, moved)
    for edge in range(edges):
        for entry in range(entries):
            rest[edge * entries + entry] = max(moved[edge, entry] + identity[entry], FLOOR)
            moved[edge, entry] = 0.0

    trip = Trip(
        children,
        last,
        len(rates),
        p_invariant,
        singles,
        rest[:count],
        rest[count : count + tips],
        rest[count + tips :],
        room[:count],
        np.zeros((states + 1) * WIDTH),
    )
    masks, weights = sites.masks[part[1] : part[2]], sites.weights[part[1] * WIDTH :]
    if states == 4:
        score = round_trip(trip, FOUR, masks, weights, len(gradient) > 0)
    else:
        score = round_trip(trip, (), masks, weights, len(gradient) > 0)
    if len(gradient):
        slopes = np.empty((edges, states))  # of each change, by its eigenvalue
        for edge in range(edges):
            for k in range(states):
                left = changes[edge, k] + 1.0
                slopes[edge, k] = times[edge] * (left * left if sites.drawn_lengths else left)
        by_transition = trip.by_matrix.reshape(edges, entries)
        by_change = np.dot(by_transition, _basis(vectors, states != _AMINO_ACIDS))
        by_speed = _through_times(by_change, eigenvalues, slopes, len(rates), gradient)
        _through_rates(trip.counts, frequencies, rates, by_speed, part, values, gradient)
        if states != _AMINO_ACIDS:
            by_matrix = _through_exponential(by_change, eigenvalues, changes, slopes)
            _through_matrix(by_matrix, vectors, frequencies, part, values, gradient)
    return score


@kernel
def _basis(vectors: Floats, whole: bool) -> Floats:
    """What takes tiled matrices into the eigenbasis: to its rows in turn, or only its diagonal."""
    states = len(vectors)
    width = states if whole else 1
    basis = np.empty((states * states, states * width))
    for i in range(states):
        for j in range(states):
            row = basis[_tiled(states, i, j)]
            for k in range(states):
                for m in range(width):
                    row[k * width + m] = vectors[k, i] * vectors[m if whole else k, j]
    return basis


@kernel
def _through_times(
    by_change: Floats, eigenvalues: Floats, slopes: Floats, categories: int, gradient: Floats
) -> Floats:
    """Add the derivatives by the edges' log lengths; return those by the categories' log rates."""
    states, nodes = len(eigenvalues), len(slopes) // categories
    stride = 1 if by_change.shape[1] == states else states + 1
    by_speed = np.zeros(categories)
    for category in range(categories):
        for node in range(nodes - 1):
            edge, slope = category * nodes + node, 0.0
            for k in range(states):
                slope += by_change[edge, k * stride] * eigenvalues[k] * slopes[edge, k]
            gradient[node] += slope
            by_speed[category] += slope
    return by_speed


@kernel
def _through_rates(
    counts: Floats,
    frequencies: Floats,
    rates: Floats,
    by_speed: Floats,
    part: NDArray[np.int64],
    values: Floats,
    gradient: Floats,
) -> None:
    """Add the derivatives by the rate and its variation, and by the frequencies at the root."""
    states, own, pi = part[0], part[3], part[4]
    # The incomplete gamma function has no closed derivative by its shape.
    wider = gamma_rates(math.exp(-_STEP) / values[own + SPREAD])
    by_rate = characters = 0.0
    for category in range(len(rates)):
        by_rate += by_speed[category]
        if rates[category] > 0.0:
            widening = (wider[category] / rates[category] - 1.0) / _STEP
            gradient[own + SPREAD] += by_speed[category] * widening
    gradient[own + RATE] += by_rate
    for state in range(states):
        found = total(load(counts, state * WIDTH, ONE)) * frequencies[state]
        gradient[pi + state] += found
        characters += found
    for state in range(states):
        gradient[pi + state] -= characters * frequencies[state]
    invariant = total(load(counts, states * WIDTH, ONE))
    odds = values[own + P_INV] / (1.0 - values[own + P_INV])
    gradient[own + P_INV] += invariant + odds * (by_rate - characters + invariant)


@kernel
def _through_exponential(
    by_change: Floats, eigenvalues: Floats, changes: Floats, slopes: Floats
) -> Floats:
    """The derivative by the rate matrix, in its eigenbasis."""
    states = len(eigenvalues)
    by_matrix = np.empty((states, states))
    for k in range(states):
        for m in range(states):
            gap, slope = eigenvalues[k] - eigenvalues[m], 0.0
            if abs(gap) < _SAME_EIGENVALUE:
                for edge in range(len(slopes)):
                    slope += by_change[edge, k * states + m] * slopes[edge, k]
            else:
                for edge in range(len(slopes)):
                    slope += by_change[edge, k * states + m] * (changes[edge, k] - changes[edge, m])
                slope /= gap
            by_matrix[k, m] = slope
    return by_matrix


@kernel
def _through_matrix(
    in_eigenbasis: Floats,
    vectors: Floats,
    frequencies: Floats,
    part: NDArray[np.int64],
    values: Floats,
    gradient: Floats,
) -> None:
    """Add the derivatives by what makes the rate matrix, whose own are taken by differences."""
    states, own, pi = part[0], part[3], part[4]
    by_matrix = np.dot(vectors.T, np.dot(in_eigenbasis, vectors))
    for count in range(7 + states):
        index = own + D + count if count < 7 else pi + count - 7
        value = values[index]
        for step in (_STEP, -_STEP):
            values[index] = value * (1.0 + step)
            matrix, product = _matrix(values, part), 0.0
            for i in range(states):
                for j in range(states):
                    product += by_matrix[i, j] * matrix[i, j] / frequencies[j]
            gradient[index] += product / (2.0 * step)
        values[index] = value
