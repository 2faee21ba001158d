"""Choosing by parsimony where to move one end of an edge, or both."""

import math
from typing import NamedTuple

from revwrap.jit import inner
from revwrap.likelihood.parsimony import (
    DEPTH,
    EDGE_SET,
    FAR,
    FIRST_ROW,
    NEAR,
    NEAR_SET,
    Parsimony,
    changes_on_side,
    joining_cost,
    list_places,
)
from revwrap.likelihood.topology import NOWHERE, Topology, edge_length

PlaceRows = tuple[int, int]  # of `Parsimony.places`: the joint's, and the other end's or NOWHERE

_WIDEST_LOG_WEIGHT = 10.0
# Interchange makes the near moves more cheaply, so moves across 1, 2, 3 and more nodes weigh:
_BY_DISTANCE = (0.002, 0.05, 0.22, 1.0)
_ALIKE = 0.02  # for a place with the same sequence as the present one: interchanges reach those
# For moving one end and both: the weight of staying, the most places listed for an end, and the
# least log weight that the search for places will cross.
_STAYING = (0.1, 0.05)
_PLACES = (100, 50)
_VALLEY = (4.0, 12.0)


class Guide(NamedTuple):
    """How to choose a move. `strength` is the log weight lost for each added change.

    `patience`, 1 or more, multiplies the depth of valley that the search will cross.
    """

    joint: int
    subtree: int
    ends: int
    strength: float
    patience: float


@inner
def list_moves(parsimony: Parsimony, tree: Topology, guide: Guide) -> PlaceRows:
    """List each moving end's places, and return where each list ends."""
    reach = guide.patience * _VALLEY[guide.ends - 1] / guide.strength, _PLACES[guide.ends - 1]
    end = list_places(parsimony, tree, guide.subtree, guide.joint, FIRST_ROW, reach)
    if guide.ends == 1:
        return end, end
    return end, list_places(parsimony, tree, guide.joint, guide.subtree, end, reach)


@inner
def _span(parsimony: Parsimony, tree: Topology, row: int) -> float:
    if row == NOWHERE:
        return 1.0
    return edge_length(tree, parsimony.places[row, FAR], parsimony.places[row, NEAR])


@inner
def _edge_set(parsimony: Parsimony, row: int, subtree: int) -> int:
    return subtree if row == NOWHERE else parsimony.places[row, EDGE_SET]


@inner
def _weight(
    parsimony: Parsimony, tree: Topology, guide: Guide, rows: PlaceRows, cost: float
) -> float:
    """The lengths of a move's edges times exp(-strength x its changes beyond the present cost)."""
    here, there = parsimony.places[rows[0], EDGE_SET], _edge_set(parsimony, rows[1], guide.subtree)
    exponent = guide.strength * (cost - joining_cost(parsimony, here, there))
    if exponent < -_WIDEST_LOG_WEIGHT:
        return 0.0
    spans = _span(parsimony, tree, rows[0]) * _span(parsimony, tree, rows[1])
    distance = parsimony.places[rows[0], DEPTH]
    if guide.ends == 2:
        distance += parsimony.places[rows[1], DEPTH] - 1
    elif distance > 1 and not joining_cost(parsimony, here, guide.joint):
        spans *= _ALIKE
    return _BY_DISTANCE[min(distance, 4) - 1] * spans * math.exp(min(exponent, _WIDEST_LOG_WEIGHT))


@inner
def log_weight(parsimony: Parsimony, tree: Topology, guide: Guide, rows: PlaceRows) -> float:
    cost = joining_cost(parsimony, guide.joint, guide.subtree)
    return math.log(_weight(parsimony, tree, guide, rows, cost))


@inner
def weigh_moves(
    parsimony: Parsimony, tree: Topology, guide: Guide, listed: PlaceRows, stop_at: float
) -> tuple[float, PlaceRows]:
    """Add up the weights of staying and of each move; return the sum and the move that passed."""
    weight = _STAYING[guide.ends - 1]
    for end in range(guide.ends):
        first = end * listed[0]
        weight *= _span(parsimony, tree, first) + _span(parsimony, tree, first + 1)
    cost = joining_cost(parsimony, guide.joint, guide.subtree)
    partners = range(listed[0] + 2, listed[1]) if guide.ends == 2 else range(NOWHERE, NOWHERE + 1)
    for row in range(2, listed[0] if weight <= stop_at else 0):
        for other in partners:
            weight += _weight(parsimony, tree, guide, (row, other), cost)
            if weight > stop_at:
                return weight, (row, other)
    return weight, (NOWHERE, NOWHERE)


@inner
def find_place(parsimony: Parsimony, start: int, end: int, first: int, second: int) -> int:
    for row in range(start + 2, end):
        far, near = parsimony.places[row, FAR], parsimony.places[row, NEAR]
        if (far == first and near == second) or (far == second and near == first):
            return row
    return NOWHERE


@inner
def far_share(parsimony: Parsimony, row: int, opposite_row: int, subtree: int) -> float:
    """How much of a listed edge parsimony would leave on the far side of a new joint."""
    arriving = _edge_set(parsimony, opposite_row, subtree)
    far, near = parsimony.places[row, FAR], parsimony.places[row, NEAR_SET]
    beyond = 1.0 + changes_on_side(parsimony, arriving, far, near)
    return beyond / (beyond + 1.0 + changes_on_side(parsimony, arriving, near, far))
