"""The tour that carries the focus round the tree.

The directed focus edge and the cyclic order of each node's neighbours are uniform auxiliary
variables. A step permutes the directed edges, and every move is reversible with them held, so a
fixed number of steps leaves the posterior unchanged. Starting at a fixed edge, or stopping on
return to the start, would not.
"""

from numpy.random import Generator

from revwrap.jit import inner
from revwrap.likelihood.parsimony import Parsimony, send_sets
from revwrap.likelihood.pruning import Pruning, send
from revwrap.likelihood.rearrangement import start_tour, step
from revwrap.likelihood.topology import tip_count
from revwrap.native.edge_moves import interchange, update_length
from revwrap.native.regraft import regraft
from revwrap.native.state import Status


@inner
def tour(pruning: Pruning, parsimony: Parsimony, status: Status, rng: Generator) -> None:
    """Take as many steps as there are directed edges."""
    tree, facings = pruning.tree, (pruning.facing, parsimony.facing)
    tips = tip_count(tree)
    node, ahead = start_tour(tree, rng)
    for _ in range(4 * tips - 6):
        send_sets(parsimony, tree, node, ahead)
        send_sets(parsimony, tree, ahead, node)
        if node >= tips:
            update_length(pruning, status, node, ahead, rng)
        else:  # the step before was on this edge too
            send(pruning, ahead, node)
        if ahead >= tips:
            if node >= tips:
                interchange(pruning, facings, status, node, ahead, rng)
            if rng.random() < status.regraft_chance:
                regraft(pruning, parsimony, status, node, ahead, rng)
        node, ahead = step(tree, node, ahead)
