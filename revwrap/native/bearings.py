"""What a tour needs to know of the subtrees around it, to visit only some parts of a tree."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from revwrap.jit import inlined, inner
from revwrap.likelihood.topology import NOWHERE, Integers, Topology, list_stale, others, taxon_keys

KEY, TIPS, REVISITS, MOST_WITHIN = range(4)
LIGHT_REVISITS = 2  # these come first, and every uncertain split has them


class Bearings(NamedTuple):
    """One message for each node, as in `Pruning`, and the table of `learn_revisits`.

    A message has the key of the split that it crosses, the tips behind it, that split's revisits,
    and the most of any split behind it.
    """

    messages: NDArray[np.int64]
    facing: Integers
    revisits: NDArray[np.uint8]


def new_bearings(taxa: int, revisits: NDArray[np.uint8]) -> Bearings:
    messages, keys = np.zeros((2 * taxa - 2, 4), np.int64), taxon_keys(taxa)
    messages[:taxa, KEY], messages[:taxa, TIPS] = keys, 1
    messages[:taxa, REVISITS] = revisits[keys % len(revisits)]
    return Bearings(messages, np.full(len(messages), NOWHERE, np.int32), revisits)


@inner
def take_bearings(bearings: Bearings, tree: Topology, node: int, other: int) -> None:
    messages, revisits = bearings.messages, bearings.revisits
    for row in range(list_stale(tree, bearings.facing, node, other) - 1, -1, -1):
        source = tree.pending[row, 0]
        a, b = others(tree, source, tree.pending[row, 1])
        messages[source, KEY] = key = messages[a, KEY] ^ messages[b, KEY]
        messages[source, TIPS] = messages[a, TIPS] + messages[b, TIPS]
        messages[source, REVISITS] = revisits[key % len(revisits)]
        deeper = max(messages[a, MOST_WITHIN], messages[b, MOST_WITHIN])
        messages[source, MOST_WITHIN] = max(deeper, messages[a, REVISITS], messages[b, REVISITS])


@inlined
def visited_around(bearings: Bearings, tree: Topology, node: int, other: int, number: int) -> int:
    """How many of the four splits around an inner edge the tour of this number visits."""
    count = 0
    for neighbour in others(tree, node, other) + others(tree, other, node):
        count += bearings.messages[neighbour, REVISITS] >= number
    return count
