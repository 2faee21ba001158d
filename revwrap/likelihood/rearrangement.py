"""Rearranging a Topology, and touring its edges.

A rearrangement happens at the focus and keeps each array in `facings` true, provided that the
messages are next sent to the edge that it moved.
"""

from numpy.random import Generator

from revwrap.jit import inner
from revwrap.likelihood.topology import (
    NOWHERE,
    Integers,
    Topology,
    edge_length,
    others,
    slot_of,
    tip_count,
)

Facings = tuple[Integers, ...]


@inner
def _relink(tree: Topology, facings: Facings, node: int, old: int, new: int, length: float) -> None:
    """Give a node a new neighbour in an old one's slot, along with any messages for it."""
    slot = slot_of(tree, node, old)
    tree.neighbours[node, slot], tree.lengths[node, slot] = new, length
    for facing in facings:
        if facing[node] == old:
            facing[node] = new


@inner
def swap_neighbours(
    tree: Topology, facings: Facings, node: int, other: int, a: int, b: int
) -> None:
    """Exchange `a`, next to `node`, with `b`, next to `other`. Swapping back undoes it."""
    a_length, b_length = edge_length(tree, node, a), edge_length(tree, other, b)
    _relink(tree, facings, node, a, b, b_length)
    _relink(tree, facings, other, b, a, a_length)
    _relink(tree, facings, a, node, other, a_length)
    _relink(tree, facings, b, other, node, b_length)
    for facing in facings:
        facing[node] = facing[other] = NOWHERE


@inner
def move_joint(
    tree: Topology,
    facings: Facings,
    subtree: int,
    joint: int,
    ends: tuple[int, int],
) -> None:
    """Close the gap that `joint` leaves, and put it between `ends`, in that cyclic order.

    The cut edge is halved, and the closed one is as long as its two parts were.
    """
    first, second = others(tree, joint, subtree)
    closed = edge_length(tree, joint, first) + edge_length(tree, joint, second)
    _relink(tree, facings, first, joint, second, closed)
    _relink(tree, facings, second, joint, first, closed)
    half = edge_length(tree, ends[0], ends[1]) / 2.0
    for side in range(2):
        _relink(tree, facings, ends[side], ends[1 - side], joint, half)
        slot = (slot_of(tree, joint, subtree) + 1 + side) % 3
        tree.neighbours[joint, slot], tree.lengths[joint, slot] = ends[side], half
    for facing in facings:
        facing[joint] = NOWHERE


@inner
def start_tour(tree: Topology, rng: Generator) -> tuple[int, int]:
    """Draw the cyclic order of each node's neighbours, and a directed edge, uniformly."""
    tips, neighbours, lengths = tip_count(tree), tree.neighbours, tree.lengths
    for node in range(tips, len(neighbours)):
        if rng.random() < 0.5:
            neighbours[node, 1], neighbours[node, 2] = neighbours[node, 2], neighbours[node, 1]
            lengths[node, 1], lengths[node, 2] = lengths[node, 2], lengths[node, 1]
    edge = int(rng.random() * (4 * tips - 6))
    node, slot = (edge, 0) if edge < tips else (tips + (edge - tips) // 3, (edge - tips) % 3)
    return node, neighbours[node, slot] + 0


@inner
def step(tree: Topology, node: int, ahead: int) -> tuple[int, int]:
    """The next directed edge of a tour, which visits all 4 tips - 6 of them."""
    return ahead, node if ahead < tip_count(tree) else others(tree, ahead, node)[0]
