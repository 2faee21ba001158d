"""Moves at the edge in focus: its length, and nearest-neighbour interchange across it."""

import math

from numpy.random import Generator

from revwrap.jit import inner
from revwrap.likelihood.pruning import Pruning, edge_score, tabulate
from revwrap.likelihood.rearrangement import Facings, swap_neighbours
from revwrap.likelihood.topology import (
    edge_length,
    others,
    set_edge_length,
)
from revwrap.native.state import Status


@inner
def accepts(log_ratio: float, rng: Generator) -> bool:
    """The Metropolis-Hastings decision. NaN is rejected."""
    return log_ratio >= 0.0 or rng.random() < math.exp(log_ratio)


@inner
def bactrian(rng: Generator) -> float:
    """A symmetric step of about unit size that is seldom small."""
    uniform = 2.0 * rng.random() - 1.0
    return uniform + math.copysign(0.45, uniform)


@inner
def update_length(pruning: Pruning, status: Status, node: int, other: int, rng: Generator) -> None:
    """Walk on the square root of the length, whose spread hardly depends on the length."""
    tabulate(pruning, node, other)
    length = edge_length(pruning.tree, node, other)
    step = status.length_step / math.sqrt(status.power * status.sites + 2.0 * status.branch_rate)
    for _ in range(status.length_updates):
        root = math.sqrt(length)
        # Long edges, on which changes saturate, need the occasional long step.
        new_root = abs(root + step * bactrian(rng) * (3.0 if rng.random() < 0.2 else 1.0))
        score = edge_score(pruning, new_root**2)
        log_ratio = status.power * (score - status.log_likelihood)
        log_ratio += math.log(new_root / root) - status.branch_rate * (new_root**2 - length)
        status.counts[0] += 1
        if accepts(log_ratio, rng):
            status.counts[1] += 1
            length, status.log_likelihood = new_root**2, score
    set_edge_length(pruning.tree, node, other, length)


@inner
def interchange(
    pruning: Pruning,
    facings: Facings,
    status: Status,
    node: int,
    other: int,
    rng: Generator,
) -> None:
    """Swap a neighbour of each end of an inner edge. Long edges are seldom worth the attempt."""
    tree = pruning.tree
    length = edge_length(tree, node, other)
    changes = length * status.sites * status.power
    if rng.random() * changes**2 >= status.interchange_changes**2:
        return
    a = others(tree, node, other)[int(rng.random() < 0.5)]
    b = others(tree, other, node)[int(rng.random() < 0.5)]
    swap_neighbours(tree, facings, node, other, a, b)
    tabulate(pruning, node, other)
    score = edge_score(pruning, length)
    status.counts[2] += 1
    if accepts(status.power * (score - status.log_likelihood), rng):
        status.counts[3] += 1
        status.log_likelihood = score
    else:
        swap_neighbours(tree, facings, node, other, b, a)
