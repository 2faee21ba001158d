"""Simulating characters."""

import numpy as np
from numpy.typing import NDArray

from revwrap.data.arrays import Floats
from revwrap.data.process import Process
from revwrap.data.tree import Tree
from revwrap.likelihood.descent import descend
from revwrap.models.rates import transition_matrices

Categories = NDArray[np.int64]


def draw_categories(process: Process, count: int, rng: np.random.Generator) -> Categories:
    """Positions among the rates of one of our own models, with -1 for the invariant class."""
    variable = rng.integers(len(process.rates) - 1, size=count)
    return np.where(rng.random(count) < process.weights[-1], -1, variable)


def evolve(
    tree: Tree, transitions: Floats, roots: Floats, classes: Categories, rng: np.random.Generator
) -> NDArray[np.uint8]:
    """The states of the tips, with shape (taxa, sites), where each site has one of some classes.

    `transitions` has shape (nodes, classes, states, states), and `roots` (classes, states).
    """
    cumulative = np.cumsum(transitions, axis=3)
    cumulative[-1, :, 0] = np.cumsum(roots, axis=-1)
    return descend(np.array(tree.parents), cumulative, classes, rng)[: len(tree.taxa)]


def simulate_characters(
    process: Process, categories: Categories, rng: np.random.Generator
) -> NDArray[np.uint8]:
    """States of shape (taxa, characters) under a reversible process, one for each category."""
    times = np.outer(process.tree.lengths, process.rates)
    transitions = transition_matrices(process.matrix, process.frequencies, times)
    return evolve(process.tree, transitions, process.frequencies, categories, rng)
