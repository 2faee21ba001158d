"""The nearest thing to any process that our own models can express."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from revwrap.adequacy.fitted import States
from revwrap.data.alignment import Alignment
from revwrap.data.parameters import Parameters
from revwrap.data.process import Process
from revwrap.data.tree import Tree
from revwrap.likelihood.tree_likelihood import TreeLikelihood
from revwrap.models.rates import gamma_rates

SHORTEST_BRANCH = 1e-6  # a given tree may have no length where the data have a change

_SHAPES = 0.01, 1000.0


def reversible(process: Process) -> Process:
    """One reversible matrix, on an unrooted binary tree. Our own processes change no further."""
    count = process.matrix.shape[-1]
    frequencies = np.maximum(process.frequencies.reshape(-1, count).mean(axis=0), 1e-12)
    flows = frequencies[:, None] * process.matrix.reshape(-1, count, count).mean(axis=0)
    matrix = (flows + flows.T) / (2 * frequencies[:, None])
    matrix -= np.diag(matrix.sum(axis=1))
    tree = _unrooted(process.tree).binary()
    return Process(tree, matrix, frequencies, process.rates, process.weights)


def plain(processes: Sequence[Process], sites: Sequence[int]) -> tuple[Tree, Parameters]:
    """One model with gamma rates for processes of one alphabet, which have so many sites each.

    The topology is that of the first.
    """
    parts, shares = [*map(reversible, processes)], np.array(sites) / sum(sites)
    frequencies = shares @ [part.frequencies for part in parts]
    flows = np.array([p.frequencies[:, None] * p.matrix * p.tree.length for p in parts])
    rates = np.hstack([-np.trace(flow) * p.rates for flow, p in zip(flows, parts, strict=True)])
    weights = np.hstack([share * p.weights for share, p in zip(shares, parts, strict=True)])
    invariant, length = weights[rates == 0].sum(), weights @ rates
    spread = (1 - invariant) * (weights @ rates**2) / length**2 - 1
    exchange = np.tensordot(shares, flows, 1) / np.outer(frequencies, frequencies)
    upper = exchange[np.triu_indices_from(exchange, 1)]
    tree = parts[0].tree
    lengths = np.maximum(tree.lengths * length / tree.length, SHORTEST_BRANCH)
    values = Parameters(upper, frequencies, _shape(spread), float(invariant))
    return replace(tree, lengths=lengths), values


def with_fitted_lengths(tree: Tree, values: Parameters, states: States) -> Tree:
    """By maximum likelihood, for nucleotides and amino acids. Other data keep their lengths."""
    if len(values.frequencies) not in (4, 20) or len(tree.taxa) < 4:
        return tree
    alignment = Alignment.from_states(tree.taxa, states, len(values.frequencies) == 20)
    lengths = TreeLikelihood(alignment, precision=np.float32).fitted_lengths(tree, values)
    return replace(tree, lengths=np.maximum(lengths, SHORTEST_BRANCH))


def _shape(variance: float) -> float | None:
    """That of the gamma categories with this variance, by bisection: SciPy is slow to import."""
    low, high = _SHAPES
    if gamma_rates(high).var() >= variance:
        return None
    while high > low * (1 + 1e-6):
        middle = (low * high) ** 0.5
        low, high = (middle, high) if gamma_rates(middle).var() > variance else (low, middle)
    return low


def _unrooted(tree: Tree) -> Tree:
    last = len(tree.parents) - 1
    children = np.flatnonzero(tree.parents == last)
    if len(children) > 2 or len(tree.taxa) < 3:
        return tree
    # The later child has the number before the root's, so it can take the root's place.
    parents, lengths = tree.parents[:-1].copy(), tree.lengths[:-1].copy()
    parents[children], lengths[children] = (last - 1, -1), (lengths[children].sum(), 0.0)
    return Tree(tree.taxa, parents, lengths)
