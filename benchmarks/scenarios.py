"""The simulated alignments of the rows of benchmarks/power.py."""

import dataclasses
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

from revwrap.data.alignment import MISSING, NO_PAIRS, Pairs
from revwrap.data.arrays import Bases, Floats
from revwrap.data.parameters import Parameters
from revwrap.data.tree import Tree
from revwrap.likelihood.simulation import (
    category_rates,
    draw_categories,
    evolve,
    simulate_pairs,
    simulate_sites,
)
from revwrap.likelihood.starting_tree import random_tree
from revwrap.models.rates import rate_matrix, transition_matrices

Simulated = tuple[Bases, Pairs]
Scenario = Callable[[Tree, Parameters, Generator], Simulated]

SITES = 400


def grid_cell(
    tree: Tree, parameters: Parameters, rng: Generator, d: float = 0.5, stretch: float = 1.0
) -> Simulated:
    """A cell of the paper's grid that has pairs: 0 to 400 free sites and 16 to 400 paired."""
    tree, parameters = _stretched(tree, stretch), dataclasses.replace(parameters, d=d)
    free, pairs = 16 * rng.integers(0, 26), 8 * rng.integers(1, 26)
    paired = simulate_pairs(tree, parameters, draw_categories(parameters, pairs, rng), rng)
    bases = np.hstack([independent(tree, parameters, rng, free), paired])
    return bases, free + np.arange(2 * pairs).reshape(-1, 2)


def other_tree(tree: Tree, parameters: Parameters, rng: Generator, taxa: int) -> Simulated:
    """A random topology, with branch lengths drawn from those of the paper's tree."""
    shape = random_tree(tuple(f"t{n}" for n in range(taxa)), 1.0, rng)
    lengths = np.append(rng.choice(tree.lengths[:-1], len(shape.lengths) - 1), 0.0)
    return grid_cell(dataclasses.replace(shape, lengths=lengths), parameters, rng)


def other_doublets(
    tree: Tree, parameters: Parameters, rng: Generator, au: float, gc: float, gu: float
) -> Simulated:
    """Stems with these shares of each kind of pair, and the rest spread over the mismatches."""
    frequencies = np.full(16, (1 - au - gc - gu) / 10)
    frequencies[[3, 12, 6, 9, 11, 14]] = np.repeat([au, gc, gu], 2) / 2
    return grid_cell(tree, dataclasses.replace(parameters, doublet_frequencies=frequencies), rng)


def independent(tree: Tree, parameters: Parameters, rng: Generator, sites: int = SITES) -> Bases:
    return simulate_sites(tree, parameters, draw_categories(parameters, sites, rng), rng)


def preferences(tree: Tree, parameters: Parameters, rng: Generator) -> Bases:
    """Each site has its own base frequencies, from Dirichlet(0.5, 0.5, 0.5, 0.5)."""
    profiles = np.maximum(rng.dirichlet(np.full(4, 0.5), SITES), 1e-4)
    profiles /= profiles.sum(axis=1, keepdims=True)
    rates = category_rates(parameters)[draw_categories(parameters, SITES, rng)]
    steps = [
        _transitions(parameters, profile, tree.lengths * rate)
        for profile, rate in zip(profiles, rates, strict=True)
    ]
    return evolve(tree, np.stack(steps, axis=1), profiles, np.arange(SITES), rng)


def partitions(tree: Tree, parameters: Parameters, rng: Generator) -> Bases:
    """Half of the sites are three times as fast, rich in GC, and prone to transitions."""
    other = Parameters(np.array([1, 10, 1, 1, 10, 1]), np.array([0.15, 0.35, 0.35, 0.15]), 1.0)
    halves = (tree, parameters), (_stretched(tree, 3.0), other)
    return np.hstack([independent(*half, rng, SITES // 2) for half in halves])


def invariant(tree: Tree, parameters: Parameters, rng: Generator) -> Bases:
    return independent(tree, dataclasses.replace(parameters, alpha=1.0, p_invariant=0.4), rng)


def gaps(tree: Tree, parameters: Parameters, rng: Generator) -> Bases:
    """15% of cells are missing, from 2% in the slowest columns to 35% in the fastest."""
    categories = draw_categories(parameters, SITES, rng)
    bases = simulate_sites(tree, parameters, categories, rng)
    bases[rng.random(bases.shape) < np.array([0.02, 0.06, 0.17, 0.35])[categories]] = MISSING
    return bases


def drift(tree: Tree, parameters: Parameters, rng: Generator) -> Bases:
    """Each largest clade of at most a third of the taxa tends to its own GC share, 25 to 75%."""
    sizes = (np.arange(len(tree.parents)) < len(tree.taxa)).astype(int)
    for node, parent in enumerate(tree.parents[:-1]):
        sizes[parent] += sizes[node]
    profiles = np.tile(parameters.frequencies, (len(sizes), 1))
    for node in reversed(range(len(sizes) - 1)):
        parent, gc = tree.parents[node], rng.uniform(0.25, 0.75)
        founds = sizes[node] <= len(tree.taxa) / 3 < sizes[parent]
        profiles[node] = np.array([1 - gc, gc, gc, 1 - gc]) / 2 if founds else profiles[parent]
    steps = [
        _transitions(parameters, profile, length * category_rates(parameters))
        for profile, length in zip(profiles, tree.lengths, strict=True)
    ]
    categories = draw_categories(parameters, SITES, rng)
    return evolve(tree, np.array(steps), parameters.frequencies, categories, rng)


def _without_pairs(simulate: Callable[[Tree, Parameters, Generator], Bases]) -> Scenario:
    return lambda tree, parameters, rng: (simulate(tree, parameters, rng), NO_PAIRS)


def _stretched(tree: Tree, factor: float) -> Tree:
    return dataclasses.replace(tree, lengths=tree.lengths * factor)


def _transitions(parameters: Parameters, frequencies: Floats, times: Floats) -> Floats:
    matrix = rate_matrix(parameters.exchangeabilities, frequencies, 0.0)
    return transition_matrices(matrix, frequencies, times)


DEPENDENT: dict[str, Scenario] = {
    "grid, d = 0.5": grid_cell,
    "grid, d = 0": partial(grid_cell, d=0.0),
    "20 taxa": partial(other_tree, taxa=20),
    "150 taxa": partial(other_tree, taxa=150),
    "a third of the length": partial(grid_cell, stretch=1 / 3),
    "three times the length": partial(grid_cell, stretch=3.0),
    "AU-rich stems": partial(other_doublets, au=0.6, gc=0.15, gu=0.1),
    "loose stems": partial(other_doublets, au=0.25, gc=0.3, gu=0.1),
}
INDEPENDENT: dict[str, Scenario] = {
    "GTR+G": _without_pairs(independent),
    "base preferences": _without_pairs(preferences),
    "two partitions": _without_pairs(partitions),
    "invariant sites": _without_pairs(invariant),
    "gaps": _without_pairs(gaps),
    "drifting composition": _without_pairs(drift),
}
