"""Subtree pruning and regrafting, guided by parsimony."""

import math

from numpy.random import Generator

from revwrap.jit import inner
from revwrap.likelihood.parsimony import Parsimony, changes_on_side, list_places
from revwrap.likelihood.pruning import Pruning, edge_score, tabulate
from revwrap.likelihood.rearrangement import move_joint
from revwrap.likelihood.topology import (
    NOWHERE,
    Topology,
    edge_length,
    others,
    set_edge_length,
)
from revwrap.native.edge_moves import accepts
from revwrap.native.state import Status


@inner
def _weigh_places(
    parsimony: Parsimony, tree: Topology, status: Status, subtree: int, joint: int, margin: float
) -> tuple[int, float]:
    """Fill `parsimony.weights`; return their number and their sum."""
    count = list_places(parsimony, tree, subtree, joint, margin)
    costs, weights = parsimony.costs, parsimony.weights
    strength = status.parsimony_weight * math.sqrt(status.power)
    weight_sum = 0.0
    for row in range(count):
        length = edge_length(tree, parsimony.edges[row, 0], parsimony.edges[row, 1])
        weights[row] = length * math.exp(min(strength * (costs[0] - costs[row]), 30.0))
        if row < 2:
            weights[row] *= status.staying_weight
        weight_sum += weights[row]
    return count, weight_sum


@inner
def _share_shape(
    parsimony: Parsimony, status: Status, subtree: int, row: int
) -> tuple[float, float]:
    """The Beta distribution of the share of a listed edge that lies on the joint's far side."""
    far, near = parsimony.edges[row, 0], parsimony.edges[row, 2]
    trust = status.tune[0] * status.power
    return (
        1.0 + trust * changes_on_side(parsimony, subtree, far, near),
        1.0 + trust * changes_on_side(parsimony, subtree, near, far),
    )


@inner
def _log_beta_density(share: float, a: float, b: float) -> float:
    normaliser = math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
    return normaliser + (a - 1.0) * math.log(share) + (b - 1.0) * math.log1p(-share)


@inner
def _find_edge(parsimony: Parsimony, count: int, first: int, second: int) -> int:
    for row in range(2, count):
        far, near = parsimony.edges[row, 0], parsimony.edges[row, 1]
        if (far == first and near == second) or (far == second and near == first):
            return row
    return NOWHERE


@inner
def regraft(
    pruning: Pruning, parsimony: Parsimony, status: Status, subtree: int, joint: int, rng: Generator
) -> None:
    """Move the subtree behind the focus to a point on another edge.

    The rest of the tree keeps its lengths, and the subtree's stem grows with its parsimony cost.
    Drawing the present place ends the move before any likelihood is computed.
    """
    tree, facings = pruning.tree, (pruning.facing, parsimony.facing)
    margin = -status.mean_margin * math.log1p(-rng.random())
    count, weight_sum = _weigh_places(parsimony, tree, status, subtree, joint, margin)
    row, rest = 0, rng.random() * weight_sum - parsimony.weights[0]
    while rest > 0.0 and row < count - 1:
        row += 1
        rest -= parsimony.weights[row]
    if row < 2:
        return

    old_ends = others(tree, joint, subtree)
    old_lengths = edge_length(tree, joint, old_ends[0]), edge_length(tree, joint, old_ends[1])
    old_span, old_stem = old_lengths[0] + old_lengths[1], edge_length(tree, joint, subtree)
    far, near = parsimony.edges[row, 0], parsimony.edges[row, 1]
    span = edge_length(tree, far, near)
    a, b = _share_shape(parsimony, status, subtree, row)
    share = rng.beta(a, b)
    growth = ((parsimony.costs[row] + status.tune[1]) / (parsimony.costs[0] + status.tune[1])) ** (
        status.power * status.tune[2]
    )
    forward = math.log(parsimony.weights[row] / weight_sum / span) + _log_beta_density(share, a, b)

    ends, lengths = (far, near), (share * span, (1.0 - share) * span)
    if rng.random() < 0.5:
        ends, lengths = (near, far), (lengths[1], lengths[0])
    move_joint(tree, facings, subtree, joint, ends, lengths, old_span)

    count, weight_sum = _weigh_places(parsimony, tree, status, subtree, joint, margin)
    row = _find_edge(parsimony, count, old_ends[0], old_ends[1])
    if row != NOWHERE:
        a, b = _share_shape(parsimony, status, subtree, row)
        old_share = old_lengths[int(parsimony.edges[row, 0] == old_ends[1])] / old_span
        backward = math.log(parsimony.weights[row] / weight_sum / old_span)
        backward += _log_beta_density(old_share, a, b)
        stem = old_stem * growth
        tabulate(pruning, subtree, joint)
        score = edge_score(pruning, stem)
        log_ratio = status.power * (score - status.log_likelihood)
        log_ratio += math.log(growth) - status.branch_rate * (stem - old_stem)
        status.counts[4] += 1
        if accepts(log_ratio + backward - forward, rng):
            status.counts[5] += 1
            status.log_likelihood = score
            set_edge_length(tree, joint, subtree, stem)
            return
    move_joint(tree, facings, subtree, joint, old_ends, old_lengths, span)
