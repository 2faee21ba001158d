"""Felsenstein's pruning, with one message per node pointing towards an edge in focus.

At the focus, `tabulate` multiplies the two messages in the eigenbasis, after which `edge_slopes`
gives the log-likelihood at any length of that edge for a few operations a pattern.

Every message that `facing` records must point towards the last focus. Before changing an edge, move
the focus there with `tabulate` or `topology.withdraw`.
"""

from collections.abc import Sized

import numpy as np
from numpy.typing import NDArray

from revwrap.jit import inlined, inner, kernel
from revwrap.likelihood.lanes import FOUR, ONE
from revwrap.likelihood.messages import Edge, fill_table, join, table_slopes
from revwrap.likelihood.parts import Part, Pruning, Values
from revwrap.likelihood.topology import (
    FIRST_TIP,
    NOWHERE,
    Topology,
    edge_length,
    forget,
    list_stale,
    others,
    slot_of,
    tip_count,
)
from revwrap.likelihood.turns import DONE, OFFERED, peek, publish, take

# The log-likelihood at a length of the edge in focus, its derivative, and the sum of the sites'
# squared derivatives, which estimates the information.
Slopes = tuple[float, float, float]
Task = tuple[int, int, int, float]

_PATIENCE = 100_000  # looks for a task: about a millisecond


@inlined
def edge_from(tree: Topology, source: int, node: int) -> Edge:
    """An edge is numbered by a slot of its lower node, whichever way it is crossed."""
    lower, tips = min(source, node), tip_count(tree)
    slot = slot_of(tree, lower, max(source, node))
    return source, lower + 2 * max(0, lower - tips) + slot, tree.lengths[lower, slot]


@inlined
def _score(part: Part, states: Sized, span: Sized, values: Values, tips: int) -> None:
    if part.ends[0] != NOWHERE:
        fill_table(part, states, span, values, tips, part.ends[0], part.ends[1])
    table_slopes(part, states, span, values, part.length)


@inner
def _work(pruning: Pruning, part: Part) -> None:
    """Make the listed `joins`, tabulate the edge between any `ends`, and score it at `length`."""
    tree, values, doubles = pruning.tree, pruning.values, pruning.doubles
    tips, states = tip_count(tree), range(part.states)
    for row in range(part.joins - 1, -1, -1):
        node = tree.pending[row, 0] + 0
        left, right = others(tree, node, tree.pending[row, 1])
        edges = edge_from(tree, left, node), edge_from(tree, right, node)
        if part.states == 4:
            join(part, FOUR, values, doubles, tips, node, edges)
        else:
            join(part, states, values, doubles, tips, node, edges)
    if part.states == 4 and part.span == 1:
        _score(part, FOUR, ONE, values, tips)
    elif part.states == 4 and part.span == 4:
        _score(part, FOUR, FOUR, values, tips)
    else:
        _score(part, states, range(part.span), values, tips)


@inner
def _accept_offer(pruning: Pruning, part: Part) -> bool:
    if peek(part.turn) != OFFERED or not take(part.turn):
        return False
    _work(pruning, part)
    publish(part.turn, DONE)
    return True


@inner
def _evaluate(pruning: Pruning, first: int, last: int, task: Task) -> Slopes:
    """Set some parts a task. Offers that no helper has taken up are taken back."""
    parts = pruning.parts[first:last]
    for part in parts:
        part.joins, part.ends[0], part.ends[1], part.length = task
        if part.helper:
            publish(part.turn, OFFERED)
    for part in parts:
        if not part.helper:
            _work(pruning, part)
    for index in range(len(parts) - 1, -1, -1):
        _accept_offer(pruning, parts[index])
    score = slope = information = 0.0
    for part in parts:
        while peek(part.turn) != DONE:
            pass
        score, slope = score + part.score, slope + part.slope
        information += part.information
    return score, slope, information


@kernel
def help_out(pruning: Pruning, own: NDArray[np.intp]) -> None:
    """Do the tasks that another thread offers for some parts, until they stop coming."""
    idle = 0
    while idle < _PATIENCE:
        for index in own:
            idle = 0 if _accept_offer(pruning, pruning.parts[index]) else idle + 1


@inner
def tabulate(pruning: Pruning, node: int, other: int) -> Slopes:
    """Move the focus to the edge between two neighbours, and score it at its present length."""
    tree = pruning.tree
    task = (
        list_stale(tree, pruning.facing, node, other),
        node,
        other,
        edge_length(tree, node, other),
    )
    return _evaluate(pruning, pruning.starts[0], pruning.starts[-1], task)


@inner
def edge_slopes(pruning: Pruning, length: float) -> Slopes:
    """If the edge last tabulated had this length."""
    return _evaluate(pruning, pruning.starts[0], pruning.starts[-1], (0, NOWHERE, NOWHERE, length))


@inner
def edge_score(pruning: Pruning, length: float) -> float:
    return edge_slopes(pruning, length)[0]


@inner
def partition_score(pruning: Pruning, index: int) -> float:
    """Its share of the last score."""
    score = 0.0
    for part in pruning.parts[pruning.starts[index] : pruning.starts[index + 1]]:
        score += part.score
    return score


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
    tree = pruning.tree
    task = tip_count(tree) - 2, 0, tree.neighbours[0, 0] + 0, tree.lengths[0, 0]
    return _evaluate(pruning, pruning.starts[index], pruning.starts[index + 1], task)[0]


@kernel
def score_afresh(pruning: Pruning) -> float:
    """The log-likelihood from no stored message, with the focus on the first tip's edge."""
    forget(pruning.facing)
    return tabulate(pruning, FIRST_TIP, pruning.tree.neighbours[0, 0] + 0)[0]
