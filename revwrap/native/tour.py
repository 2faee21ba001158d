"""The tour that carries the focus round the tree.

The directed focus edge and the cyclic order of each node's neighbours are uniform auxiliary
variables. A step permutes the directed edges, and every move is reversible with them held, so a
fixed number of steps leaves the posterior unchanged. Starting at a fixed edge, or stopping on
return to the start, would not.
"""

from numpy.random import Generator

from revwrap.jit import inner
from revwrap.likelihood.parsimony import Parsimony, focus_sets
from revwrap.likelihood.parts import Pruning
from revwrap.likelihood.rearrangement import start_tour, step
from revwrap.likelihood.topology import forget, tip_count, withdraw
from revwrap.native.edge_moves import interchange, update_length
from revwrap.native.refitting import Edges
from revwrap.native.regraft import regraft
from revwrap.native.state import Status


@inner
def tour(
    pruning: Pruning, parsimony: Parsimony, status: Status, ledger: Edges, rng: Generator
) -> None:
    """Take as many steps as there are directed edges."""
    tree = pruning.tree
    tips = tip_count(tree)
    forget(parsimony.facing)
    node, ahead = start_tour(tree, rng)
    for _ in range(4 * tips - 6):
        focus_sets(parsimony, tree, node, ahead)
        if node > ahead and rng.random() < status.length_chance:  # once for the two directions
            update_length(pruning, status, node, ahead, rng)
        else:
            withdraw(tree, pruning.facing, node, ahead)
        if ahead >= tips:
            if status.interchanges and node >= tips:
                interchange(pruning, parsimony, status, node, ahead, rng)
            for ends in range(1, 2 + (node >= tips)):
                if rng.random() < (status.reconnect_chance if ends == 2 else status.regraft_chance):
                    regraft(pruning, parsimony, status, ledger, ahead, node, ends, rng)
        node, ahead = step(tree, node, ahead)
