"""Derivatives of the log-likelihood of unpaired sites, in double precision.

The likelihood is linear in each edge's transition matrix. So one tour that sums, for each edge,
the outer product of the messages at its ends gives the derivative by every parameter at once.
"""

import math
from typing import Any

import numpy as np

from revwrap.data.arrays import Floats
from revwrap.data.parameters import Parameters
from revwrap.jit import inner, kernel
from revwrap.likelihood.lanes import (
    FOUR,
    ONE,
    WIDTH,
    load,
    maximum,
    power_of_two,
    store,
    total,
    vector_times,
)
from revwrap.likelihood.messages import locate
from revwrap.likelihood.parts import Part, Pruning, Values
from revwrap.likelihood.process import set_process
from revwrap.likelihood.pruning import edge_score, send, tabulate
from revwrap.likelihood.rearrangement import step
from revwrap.likelihood.topology import FIRST_TIP, Integers, forget, import_tree, tip_count
from revwrap.models.rates import EXCHANGE, gamma_rates, rate_matrix, spectrum

# Where each parameter lies in the vector of a gradient. An infinite alpha is equal rates.
ER, PI, ALPHA, P_INV, PARAMETER_COUNT = 0, 6, 10, 11, 12

_MESSAGE = 4 * WIDTH  # from a message's start to its row of exponents
_SAME_EIGENVALUE = 1e-7


def parameter_vector(values: Parameters) -> Floats:
    alpha = math.inf if values.alpha is None else values.alpha
    return np.array([*values.exchangeabilities, *values.frequencies, alpha, values.p_invariant])


@inner
def _table_start(part: Part, block: int) -> int:
    return part.table + block * (part.categories * _MESSAGE + 2 * WIDTH)


@inner
def _site_likelihoods(part: Part, values: Values, block: int) -> Any:
    """Of one block, scaled as the table is, at the length last scored."""
    likelihoods = load(values, _table_start(part, block + 1) - 2 * WIDTH, ONE)
    for category in range(part.categories):
        rows = load(values, _table_start(part, block) + category * _MESSAGE, FOUR)
        likelihoods = vector_times(part.coefficients, 4 * category, rows, likelihoods)
    return maximum(likelihoods, part.floor**2)


@inner
def _weigh_patterns(pruning: Pruning, weights: Floats, invariant: Floats) -> None:
    """After `edge_score`: each pattern's count over its likelihood, and the expected number of
    invariant sites with each base."""
    part, values, tips = pruning.parts[0], pruning.values, tip_count(pruning.tree)
    shared, shared_block, _ = locate(part, tips + 1, tips)
    for block in range(part.blocks):
        counts = load(values, part.weights + block * WIDTH, ONE)
        weight = counts / _site_likelihoods(part, values, block)
        store(weights, block * WIDTH, weight)
        if part.p_invariant > 0.0:
            allowed = shared + block * shared_block
            top = load(values, _table_start(part, block + 1) - WIDTH, ONE)
            weight = weight * power_of_two(load(values, allowed + _MESSAGE, ONE) - top)
            for base in range(4):
                found = total(weight * load(values, allowed + base * WIDTH, ONE))
                invariant[base] += found * part.frequencies[base] * part.p_invariant


@inner
def _outer_product(
    pruning: Pruning, weights: Floats, node: int, other: int, category: int, product: Floats
) -> None:
    """Sum, over sites, message[node, i] message[other, j] / likelihood into product[i, j]."""
    part, values, tips = pruning.parts[0], pruning.values, tip_count(pruning.tree)
    near, near_block, near_category = locate(part, tips, node)
    far, far_block, far_category = locate(part, tips, other)
    near, far = near + category * near_category, far + category * far_category
    from_a = from_c = from_g = from_t = load(values, far, FOUR) * 0.0
    for block in range(part.blocks):
        top = load(values, _table_start(part, block + 1) - WIDTH, ONE)
        scales = load(values, near + _MESSAGE, ONE) + load(values, far + _MESSAGE, ONE)
        weight = load(weights, block * WIDTH, ONE) * power_of_two(scales - top)
        there = load(values, far, FOUR) * weight
        from_a = from_a + there * load(values, near, ONE)
        from_c = from_c + there * load(values, near + WIDTH, ONE)
        from_g = from_g + there * load(values, near + 2 * WIDTH, ONE)
        from_t = from_t + there * load(values, near + 3 * WIDTH, ONE)
        near, far = near + near_block, far + far_block
    sums = part.eigenvectors  # free once the table is filled
    store(sums, 0, from_a)
    store(sums, _MESSAGE, from_c)
    store(sums, 2 * _MESSAGE, from_g)
    store(sums, 3 * _MESSAGE, from_t)
    share = (1.0 - part.p_invariant) / part.categories
    for entry in range(16):
        product[entry // 4, entry % 4] = share * total(load(sums, entry * WIDTH, ONE))


@inner
def _transform(left: Floats, matrix: Floats, right: Floats, room: Floats) -> None:
    """matrix = left @ matrix @ right.T, all 4 x 4."""
    for i in range(4):
        for j in range(4):
            entry = 0.0
            for k in range(4):
                entry += left[i, k] * matrix[k, j]
            room[i, j] = entry
    for i in range(4):
        for j in range(4):
            entry = 0.0
            for k in range(4):
                entry += room[i, k] * right[j, k]
            matrix[i, j] = entry


@inner
def _through_exponential(
    product: Floats, eigenvalues: Floats, time: float, changes: Floats, by_matrix: Floats
) -> float:
    """From a product in the eigenbasis: add to the derivative by the rate matrix in that basis,
    and return the derivative by time."""
    by_time = 0.0
    for k in range(4):
        changes[k] = math.expm1(eigenvalues[k] * time)
        by_time += product[k, k] * eigenvalues[k] * (changes[k] + 1.0)
    for k in range(4):
        for m in range(4):
            gap = eigenvalues[k] - eigenvalues[m]
            if abs(gap) < _SAME_EIGENVALUE:
                by_matrix[k, m] += product[k, m] * time * (changes[k] + 1.0)
            else:
                by_matrix[k, m] += product[k, m] * (changes[k] - changes[m]) / gap
    return by_time


@inner
def _through_rate_matrix(
    matrix: Floats, frequencies: Floats, by_matrix: Floats, by_parameter: Floats
) -> None:
    """Add the derivatives by the log of each exchangeability and frequency."""
    by_scale = 0.0
    for i in range(4):
        for j in range(4):
            by_scale += by_matrix[i, j] * matrix[i, j]
    for i in range(4):
        by_parameter[PI + i] += by_scale * frequencies[i] * matrix[i, i]
        for j in range(4):
            if i != j:
                slope = by_matrix[i, j] - by_matrix[i, i] - by_scale * frequencies[i]
                by_parameter[ER + EXCHANGE[i, j]] += slope * matrix[i, j]
                by_parameter[PI + j] += slope * matrix[i, j]


@kernel
def score_with_gradient(
    pruning: Pruning, parents: Integers, lengths: Floats, parameters: Floats
) -> tuple[float, Floats]:
    """The log-likelihood on the arrays of a binary Tree, and its gradient.

    `parameters` is as from `parameter_vector`. The gradient is by the logarithm of each
    edge's length, then of each parameter up to P_INV. Exchangeabilities and frequencies count as
    divided by their sums.
    """
    tree, root = pruning.tree, len(parents) - 1
    import_tree(tree, parents, lengths)
    frequencies, alpha, p_invariant = parameters[PI:ALPHA], parameters[ALPHA], parameters[P_INV]
    matrix, rates = rate_matrix(parameters[ER:PI], frequencies, 0.0), gamma_rates(alpha)
    set_process(pruning, FIRST_TIP, matrix, frequencies, rates, p_invariant, 1.0)
    forget(pruning.facing)
    node, ahead = root, tree.neighbours[root, 0] + 0
    tabulate(pruning, node, ahead)
    score = edge_score(pruning, lengths[ahead])

    gradient = np.zeros(root + P_INV + 1)
    by_parameter, weights = gradient[root:], np.empty(pruning.parts[0].blocks * WIDTH)
    _weigh_patterns(pruning, weights, by_parameter[PI:ALPHA])
    invariant_sites = 0.0
    for base in range(4):
        invariant_sites += by_parameter[PI + base]

    eigenvalues, vectors = spectrum(matrix, frequencies)
    product, room, by_matrix = np.empty((4, 4)), np.empty((4, 4)), np.zeros((4, 4))
    changes, by_rate = np.empty(4), np.zeros(len(rates))
    variable_sites = 0.0
    for position in range(2 * root):
        if parents[ahead] == node:
            send(pruning, node, ahead)
            send(pruning, ahead, node)
            for category in range(len(rates)):
                _outer_product(pruning, weights, node, ahead, category, product)
                _transform(vectors, product, vectors, room)
                span = lengths[ahead] / (1.0 - p_invariant)
                time = span * rates[category]
                by_time = _through_exponential(product, eigenvalues, time, changes, by_matrix)
                gradient[ahead] += by_time * time
                by_rate[category] += by_time * span
                if position == 0:
                    variable_sites += _count_roots(
                        product, vectors, frequencies, changes, by_parameter[PI:ALPHA]
                    )
        node, ahead = step(tree, node, ahead)

    to_bases, from_bases = np.empty((4, 4)), np.empty((4, 4))
    for base in range(4):
        for k in range(4):
            to_bases[base, k] = vectors[k, base]
            from_bases[base, k] = vectors[k, base] / frequencies[base]
    _transform(to_bases, by_matrix, from_bases, room)
    _through_rate_matrix(matrix, frequencies, by_matrix, by_parameter)
    by_all_frequencies = 0.0
    for base in range(4):
        by_all_frequencies += by_parameter[PI + base]
    for base in range(4):
        by_parameter[PI + base] -= by_all_frequencies * frequencies[base]

    # The incomplete gamma function has no closed derivative by its shape.
    above, below = gamma_rates(alpha * math.exp(1e-4)), gamma_rates(alpha * math.exp(-1e-4))
    by_speed = 0.0
    for category in range(len(rates)):
        by_parameter[ALPHA] += by_rate[category] * (above[category] - below[category]) / 2e-4
        by_speed += by_rate[category] * rates[category]
    odds = p_invariant / (1.0 - p_invariant)
    by_parameter[P_INV] = invariant_sites + odds * (by_speed - variable_sites)
    return score, gradient


@inner
def _count_roots(
    product: Floats, vectors: Floats, frequencies: Floats, changes: Floats, counts: Floats
) -> float:
    """Add the expected number of sites with each base at an edge's near end; return their sum."""
    sites = 0.0
    for base in range(4):
        for k in range(4):
            for m in range(4):
                joint = vectors[k, base] * vectors[m, base] / frequencies[base]
                counts[base] += joint * product[k, m] * (changes[m] + 1.0)
        sites += product[base, base] * (changes[base] + 1.0)
    return sites
