"""The tour that carries the focus round the tree.

The directed focus edge and the cyclic order of each node's neighbours are uniform auxiliary
variables. A step permutes the directed edges, and every move is reversible with them held, so a
fixed number of steps leaves the posterior unchanged. Starting at a fixed edge, or stopping on
return to the start, would not.

A tour numbered 0 is full. The others visit only the splits that were uncertain or slow in burn-in.
Whether a move is made depends only on splits that it keeps, so it stays reversible.
"""

from numpy.random import Generator

from revwrap.jit import inner
from revwrap.likelihood.parsimony import focus_sets
from revwrap.likelihood.rearrangement import start_tour, step
from revwrap.likelihood.topology import NOWHERE, forget, tip_count, withdraw
from revwrap.native.bearings import (
    LIGHT_REVISITS,
    MOST_WITHIN,
    REVISITS,
    TIPS,
    take_bearings,
    visited_around,
)
from revwrap.native.edge_moves import interchange, update_length
from revwrap.native.regraft import regraft
from revwrap.native.state import State, Status

# Against a full tour: the regrafts of a light revisit, and the lengths and regrafts of the others.
_FEWER_REGRAFTS, _FEWER_LENGTHS, _MORE_REGRAFTS = 0.5, 0.5, 4.0
_ENOUGH_REGRAFTS = 0.25  # a chance beyond which a revisit does not raise it


@inner
def _effort(status: Status, number: int) -> tuple[float, float]:
    """A tour's chance of redrawing a length, and the factor on its chances of regrafting."""
    if number <= LIGHT_REVISITS:
        return status.length_chance, _FEWER_REGRAFTS if number else 1.0
    boost = min(_MORE_REGRAFTS, _ENOUGH_REGRAFTS / status.regraft_chance)
    return _FEWER_LENGTHS * status.length_chance, max(1.0, boost)


@inner
def tour(state: State, number: int, rng: Generator) -> None:
    """Take as many steps as there are directed edges."""
    pruning, parsimony, bearings = state.pruning, state.parsimony, state.bearings
    tree, status, messages = pruning.tree, state.status[0], bearings.messages
    tips, refits = tip_count(tree), status.refits
    facings = pruning.facing, parsimony.facing, bearings.facing
    length_chance, boost = _effort(status, number)
    if number == 0:
        forget(parsimony.facing)
        forget(bearings.facing)
    node, ahead = start_tour(tree, rng)
    withdraw(tree, pruning.facing, node, ahead)
    steps = 4 * tips - 6
    while steps > 0:
        if pruning.facing[node] != ahead:  # the one message that a step turns away
            pruning.facing[node] = NOWHERE
        focus_sets(parsimony, tree, node, ahead)
        if number:
            take_bearings(bearings, tree, node, ahead)
        # Once for the two directions:
        if messages[node, REVISITS] >= number and node > ahead and rng.random() < length_chance:
            update_length(pruning, status, node, ahead, rng)
        inside = min(node, ahead) >= tips
        due = inside and visited_around(bearings, tree, node, ahead, number) > 1
        if due and status.interchanges:
            interchange(pruning, parsimony, facings, status, node, ahead, rng)
            if number:
                take_bearings(bearings, tree, node, ahead)
        for ends in range(1, (ahead >= tips) + inside + 1):
            chance = status.reconnect_chance if ends == 2 else status.regraft_chance
            if messages[node, REVISITS] >= number and rng.random() < boost * chance:
                moved = regraft(pruning, parsimony, status, state.ledger, ahead, node, ends, rng)
                if moved and number:
                    forget(bearings.facing)
                    take_bearings(bearings, tree, node, ahead)
        if messages[ahead, MOST_WITHIN] >= number:
            steps, (node, ahead) = steps - 1, step(tree, node, ahead)
        else:  # as if it had gone round all that lies ahead, where it would do nothing
            steps, node, ahead = steps - 4 * messages[ahead, TIPS] + 3, ahead, node
    if number:
        status.refits = refits  # only the full tour's are held to a budget
