"""Felsenstein's pruning, with one message per node pointing towards an edge in focus.

At the focus, `tabulate` multiplies the two messages in the eigenbasis, after which `edge_score`
gives the log-likelihood at any length of that edge for a few operations a pattern.

Every message that `facing` records must point towards the last focus. Before changing an edge, move
the focus there with `tabulate`, `send` or `topology.withdraw`.
"""

from revwrap.jit import inlined, inner, kernel
from revwrap.likelihood.lanes import FOUR
from revwrap.likelihood.messages import Edge, fill_table, join, table_slopes
from revwrap.likelihood.parts import Part, Pruning
from revwrap.likelihood.topology import (
    FIRST_TIP,
    Topology,
    forget,
    list_stale,
    others,
    slot_of,
    tip_count,
)


@inlined
def edge_from(tree: Topology, source: int, node: int) -> Edge:
    """An edge is numbered by a slot of its lower node, whichever way it is crossed."""
    lower, tips = min(source, node), tip_count(tree)
    slot = slot_of(tree, lower, max(source, node))
    return source, lower + 2 * max(0, lower - tips) + slot, tree.lengths[lower, slot]


@inner
def _join_listed(pruning: Pruning, part: Part, joins: int) -> None:
    tree, values, doubles = pruning.tree, pruning.values, pruning.doubles
    for row in range(joins - 1, -1, -1):
        node = tree.pending[row, 0] + 0
        left, right = others(tree, node, tree.pending[row, 1])
        edges = edge_from(tree, left, node), edge_from(tree, right, node)
        if part.states == 4:
            join(part, FOUR, values, doubles, tip_count(tree), node, edges)
        else:
            join(part, range(part.states), values, doubles, tip_count(tree), node, edges)


@inner
def _fill_table(pruning: Pruning, part: Part, node: int, other: int) -> None:
    if part.states == 4:
        fill_table(part, FOUR, pruning.values, tip_count(pruning.tree), node, other)
    else:
        fill_table(part, range(part.states), pruning.values, tip_count(pruning.tree), node, other)


@inner
def send(pruning: Pruning, node: int, towards: int) -> None:
    """Make `node` hold its message for the neighbour `towards`."""
    joins = list_stale(pruning.tree, pruning.facing, node, towards)
    for index in range(len(pruning.parts) if joins else 0):
        _join_listed(pruning, pruning.parts[index], joins)


@inner
def tabulate(pruning: Pruning, node: int, other: int) -> None:
    """Move the focus to the edge between two neighbours, ready for `edge_score`."""
    send(pruning, node, other)
    send(pruning, other, node)
    for index in range(len(pruning.parts)):
        _fill_table(pruning, pruning.parts[index], node, other)


@inner
def edge_slopes(pruning: Pruning, length: float) -> tuple[float, float, float]:
    """The log-likelihood if the edge last tabulated had this length, and its derivative.

    The third value, the sum of the sites' squared derivatives, estimates the information.
    """
    score = slope = information = 0.0
    for index in range(len(pruning.parts)):
        part = pruning.parts[index]
        own = table_slopes(part, pruning.values, length)
        score, slope, information = score + part.score, slope + own[0], information + own[1]
    return score, slope, information


@inner
def edge_score(pruning: Pruning, length: float) -> float:
    return edge_slopes(pruning, length)[0]


@inner
def list_all_joins(pruning: Pruning) -> None:
    """Put the focus on the first tip's edge, for `rescore`.

    Partitions that are not then rescored must already have their messages pointing there.
    """
    forget(pruning.facing)
    list_stale(pruning.tree, pruning.facing, pruning.tree.neighbours[0, 0] + 0, FIRST_TIP)


@inner
def rescore(pruning: Pruning, index: int) -> float:
    """One partition's log-likelihood from no stored message, after `list_all_joins`."""
    tree, part = pruning.tree, pruning.parts[index]
    _join_listed(pruning, part, tip_count(tree) - 2)
    _fill_table(pruning, part, FIRST_TIP, tree.neighbours[0, 0] + 0)
    table_slopes(part, pruning.values, tree.lengths[0, 0])
    return part.score


@kernel
def score_afresh(pruning: Pruning) -> float:
    """The log-likelihood from no stored message, with the focus on the first tip's edge."""
    list_all_joins(pruning)
    score = 0.0
    for index in range(len(pruning.parts)):
        score += rescore(pruning, index)
    return score
