"""Fitch parsimony on bit sets, to find promising places for a pruned subtree."""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from revwrap.jit import inner, kernel
from revwrap.likelihood.lanes import FOUR, WIDTH, bit_count, load, store, total, union_of_rows
from revwrap.likelihood.rearrangement import move_joint, start_tour, step
from revwrap.likelihood.topology import Topology, forget, list_stale, others, tip_count

_BLOCK = 4 * WIDTH
_ALL = np.uint32(0xFFFFFFFF)


class Parsimony(NamedTuple):
    """Fitch's state sets, one message per node as in `Pruning`, and room to list edges.

    `sets` is flat, [2 nodes, block, base, lane], with a site in each bit; its second half holds
    sets that point away from a pruned subtree. `edges` has rows (far node, near node, the near
    side's set), and `costs` and `weights` an entry for each.
    """

    sets: NDArray[np.uint32]
    facing: NDArray[np.int32]
    edges: NDArray[np.int64]
    costs: NDArray[np.float64]
    weights: NDArray[np.float64]


@inner
def _set_size(parsimony: Parsimony) -> int:
    return len(parsimony.sets) // (2 * len(parsimony.facing))


@inner
def _disjoint(left: Any, right: Any) -> Any:
    return union_of_rows(left & right) ^ _ALL


@inner
def _combined(left: Any, right: Any) -> Any:
    return (left & right) | ((left | right) & _disjoint(left, right))


@inner
def _combine(parsimony: Parsimony, left: int, right: int, out: int) -> None:
    sets, size = parsimony.sets, _set_size(parsimony)
    for block in range(0, size, _BLOCK):
        a, b = load(sets, left * size + block, FOUR), load(sets, right * size + block, FOUR)
        store(sets, out * size + block, _combined(a, b))


@inner
def _cost(parsimony: Parsimony, subtree: int, near: int, far: int) -> float:
    sets, size = parsimony.sets, _set_size(parsimony)
    cost = 0.0
    for block in range(0, size, _BLOCK):
        a, b = load(sets, near * size + block, FOUR), load(sets, far * size + block, FOUR)
        pruned = load(sets, subtree * size + block, FOUR)
        cost += total(bit_count(_disjoint(_combined(a, b), pruned)))
    return cost


@inner
def changes_on_side(parsimony: Parsimony, subtree: int, side: int, opposite: int) -> float:
    """The sites at which a subtree placed on an edge agrees with the opposite side only."""
    sets, size = parsimony.sets, _set_size(parsimony)
    changes = 0.0
    for block in range(0, size, _BLOCK):
        pruned = load(sets, subtree * size + block, FOUR)
        shared = pruned & load(sets, opposite * size + block, FOUR)
        alone = _disjoint(shared, load(sets, side * size + block, FOUR))
        changes += total(bit_count(union_of_rows(shared) & alone))
    return changes


@inner
def send_sets(parsimony: Parsimony, tree: Topology, node: int, towards: int) -> None:
    """Make `node` hold its set for the neighbour `towards`."""
    for row in range(list_stale(tree, parsimony.facing, node, towards) - 1, -1, -1):
        source, target = tree.pending[row, 0], tree.pending[row, 1]
        left, right = others(tree, source, target)
        _combine(parsimony, left, right, source)


@inner
def list_places(
    parsimony: Parsimony, tree: Topology, subtree: int, joint: int, margin: float
) -> int:
    """List the edges that a subtree, now attached at `joint`, could move to; return their number.

    The first two rows are both its present place, seen from either end. The search goes on past
    an edge only if that costs at most `margin` changes more than the present place.
    """
    send_sets(parsimony, tree, subtree, joint)
    send_sets(parsimony, tree, joint, subtree)
    edges, costs, nodes = parsimony.edges, parsimony.costs, len(parsimony.facing)
    first, second = others(tree, joint, subtree)
    edges[0, 0], edges[0, 1], edges[0, 2] = first, joint, second
    edges[1, 0], edges[1, 1], edges[1, 2] = second, joint, first
    costs[0] = costs[1] = _cost(parsimony, subtree, first, second)
    done, count = 0, 2
    while done < count:
        node, near, behind = edges[done, 0], edges[done, 1], edges[done, 2]
        if node >= tip_count(tree) and costs[done] <= costs[0] + margin:
            far, aside = others(tree, node, near)
            for _ in range(2):
                _combine(parsimony, behind, aside, nodes + far)
                edges[count, 0], edges[count, 1], edges[count, 2] = far, node, nodes + far
                costs[count] = _cost(parsimony, subtree, nodes + far, far)
                far, aside, count = aside, far, count + 1
        done += 1
    return count


@kernel
def climb_by_parsimony(tree: Topology, parsimony: Parsimony, rng: Generator) -> None:
    """One tour that moves each subtree to its most parsimonious place. Lengths are lost."""
    facings = (parsimony.facing,)
    forget(parsimony.facing)
    node, ahead = start_tour(tree, rng)
    for _ in range(4 * tip_count(tree) - 6):
        if ahead >= tip_count(tree):
            best = 0
            for row in range(2, list_places(parsimony, tree, node, ahead, 1e9)):
                if parsimony.costs[row] < parsimony.costs[best]:
                    best = row
            if best > 0:
                ends = parsimony.edges[best, 0], parsimony.edges[best, 1]
                move_joint(tree, facings, node, ahead, ends, (0.0, 0.0), 0.0)
                send_sets(parsimony, tree, ahead, node)
        node, ahead = step(tree, node, ahead)
