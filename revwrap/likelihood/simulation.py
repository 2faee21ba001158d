"""Simulating sites and pairs of sites."""

import math

import numpy as np
from numpy.typing import NDArray

from revwrap.data.arrays import Floats
from revwrap.data.parameters import Parameters
from revwrap.data.tree import Tree
from revwrap.likelihood.descent import descend
from revwrap.models.rates import gamma_rates, rate_matrix, transition_matrices

Categories = NDArray[np.int64]


def category_rates(parameters: Parameters) -> Floats:
    """The rate of each category, then 0 for the invariant class, which index -1 selects."""
    rates = gamma_rates(math.inf if parameters.alpha is None else float(parameters.alpha))
    return np.append(rates / (1.0 - parameters.p_invariant), 0.0)


def draw_categories(parameters: Parameters, count: int, rng: np.random.Generator) -> Categories:
    variable = rng.integers(len(category_rates(parameters)) - 1, size=count)
    return np.where(rng.random(count) < parameters.p_invariant, -1, variable)


def evolve(
    tree: Tree, transitions: Floats, roots: Floats, classes: Categories, rng: np.random.Generator
) -> NDArray[np.uint8]:
    """The states of the tips, with shape (taxa, sites), where each site has one of some classes.

    `transitions` has shape (nodes, classes, states, states), and `roots` (classes, states).
    """
    cumulative = np.cumsum(transitions, axis=3)
    cumulative[-1, :, 0] = np.cumsum(roots, axis=-1)
    return descend(np.array(tree.parents), cumulative, classes, rng)[: len(tree.taxa)]


def simulate_sites(
    tree: Tree, parameters: Parameters, categories: Categories, rng: np.random.Generator
) -> NDArray[np.uint8]:
    """Bases of shape (taxa, sites), a site for each entry of `categories`."""
    return _simulate(tree, parameters, parameters.frequencies, categories, rng)


def simulate_pairs(
    tree: Tree, parameters: Parameters, categories: Categories, rng: np.random.Generator
) -> NDArray[np.uint8]:
    """Bases of shape (taxa, 2 pairs), two adjacent columns for each entry of `categories`."""
    assert parameters.doublet_frequencies is not None
    doublets = _simulate(tree, parameters, parameters.doublet_frequencies, categories, rng)
    return np.stack([doublets >> 2, doublets & 3], axis=2).reshape(len(doublets), -1)


def _simulate(
    tree: Tree,
    parameters: Parameters,
    frequencies: Floats,
    categories: Categories,
    rng: np.random.Generator,
) -> NDArray[np.uint8]:
    matrix = rate_matrix(parameters.exchangeabilities, frequencies, float(parameters.d or 0.0))
    times = np.outer(tree.lengths, category_rates(parameters))
    return evolve(
        tree, transition_matrices(matrix, frequencies, times), frequencies, categories, rng
    )
