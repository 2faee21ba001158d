"""Rate matrices, their spectra, and rate variation across sites."""

import math
from dataclasses import replace

import numpy as np
from llvmlite import binding
from numba import types
from numba.extending import get_cython_function_address

from revwrap.data.arrays import Floats
from revwrap.data.parameters import Parameters
from revwrap.data.process import Process
from revwrap.data.tree import Tree
from revwrap.jit import kernel

GAMMA_CATEGORIES = 4

# The position among the exchangeabilities of the change between two bases.
EXCHANGE = np.array([[-1, 0, 1, 2], [0, -1, 3, 4], [1, 3, -1, 5], [2, 4, 5, -1]])


def _special_function(name: str) -> types.ExternalFunction:
    """Link a SciPy function by name: a kernel that holds an address cannot be cached."""
    address = get_cython_function_address("scipy.special.cython_special", name)
    binding.add_symbol(f"revwrap_{name}", address)
    signature = types.float64(types.float64, types.float64, types.intc)
    return types.ExternalFunction(f"revwrap_{name}", signature)


_gammainc = _special_function("gammainc")
_gammaincinv = _special_function("gammaincinv")


@kernel
def gamma_rates(alpha: float) -> Floats:
    """The mean rates of four equally likely categories, or the one rate 1 if alpha is infinite."""
    if math.isinf(alpha):
        return np.ones(1)
    rates = np.empty(GAMMA_CATEGORIES)
    below = 0.0
    for category in range(GAMMA_CATEGORIES - 1):
        boundary = _gammaincinv(alpha, (category + 1) / GAMMA_CATEGORIES, 0)
        share = _gammainc(alpha + 1.0, boundary, 0)
        rates[category] = GAMMA_CATEGORIES * (share - below)
        below = share
    rates[-1] = GAMMA_CATEGORIES * (1.0 - below)
    return rates


@kernel
def rate_matrix(exchangeabilities: Floats, frequencies: Floats, d: float) -> Floats:
    """The matrix of one change per site: of doublets for 16 frequencies, and otherwise GTR.

    Both vectors sum to 1. `d` matters only for doublets.
    """
    states = len(frequencies)
    sites = 2 if states == 16 else 1
    matrix = np.zeros((states, states))
    flux, entry = 0.0, -1
    for source in range(states):
        for target in range(source + 1, states):
            first = EXCHANGE[source // 4 % 4, target // 4 % 4]
            second = EXCHANGE[source % 4, target % 4]
            entry += 1
            if sites == 1:
                changes, rate = 1, exchangeabilities[entry]
            elif first < 0 or second < 0:
                changes, rate = 1, exchangeabilities[max(first, second)]
            elif source // 4 + source % 4 == 3 and target // 4 + target % 4 == 3:  # Watson-Crick
                changes, rate = 2, exchangeabilities[first] * exchangeabilities[second] * d
            else:
                continue
            for old, new in ((source, target), (target, source)):
                matrix[old, new] = rate * frequencies[new]
                matrix[old, old] -= matrix[old, new]
            flux += 2.0 * frequencies[source] * matrix[source, target] * changes / sites
    for source in range(states):
        for target in range(states):
            matrix[source, target] /= flux
    return matrix


@kernel
def spectrum(matrix: Floats, frequencies: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues of a reversible matrix, rising to 0, and its left eigenvectors as rows.

    With v the vectors, matrix[i, j] = sum over k of values[k] v[k, i] v[k, j] / frequencies[i].
    """
    states = len(frequencies)
    symmetric = np.empty((states, states))
    for i in range(states):
        for j in range(states):
            symmetric[i, j] = matrix[i, j] * math.sqrt(frequencies[i] / frequencies[j])
    values, columns = np.linalg.eigh(symmetric)
    values[-1] = 0.0
    vectors = np.empty((states, states))
    for k in range(states):
        for i in range(states):
            vectors[k, i] = columns[i, k] * math.sqrt(frequencies[i])
    return values, vectors


def transition_matrices(matrix: Floats, frequencies: Floats, times: Floats) -> Floats:
    """exp(matrix x time) for an array of times of any shape, with two more axes."""
    values, vectors = spectrum(matrix, frequencies)
    states = len(frequencies)
    projectors = (vectors / frequencies)[:, :, None] * vectors[:, None, :]
    changes = np.expm1(times.reshape(-1, 1) * values) @ projectors.reshape(states, -1)
    return np.maximum(changes.reshape(*times.shape, states, states) + np.eye(states), 0.0)


def category_rates(values: Parameters) -> Floats:
    """The rate of each category, then 0 for the invariant class, which index -1 selects."""
    rates = gamma_rates(math.inf if values.alpha is None else float(values.alpha))
    return np.append(rates / (1.0 - values.p_invariant), 0.0)


def process_of(tree: Tree, values: Parameters) -> Process:
    """`values` are those of one partition."""
    rates, invariant = category_rates(values), values.p_invariant
    return Process(
        replace(tree, lengths=tree.lengths * values.rate),
        rate_matrix(values.exchangeabilities, values.frequencies, float(values.d or 0.0)),
        values.frequencies,
        rates,
        np.append(np.full(len(rates) - 1, (1.0 - invariant) / (len(rates) - 1)), invariant),
    )


def double_share(exchangeabilities: Floats, doublet_frequencies: Floats, d: float) -> float:
    """The share of a pair's substitution events that change both sites."""
    events = -doublet_frequencies @ np.diag(rate_matrix(exchangeabilities, doublet_frequencies, d))
    # A pair has two changes per unit time: one for each event, and one more for each double.
    return float((2.0 - events) / events)
