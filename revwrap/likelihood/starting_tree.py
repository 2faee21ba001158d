"""Trees from which to start a search or a chain."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from revwrap.data.alignment import ANY_BASE, NO_STATE, Alignment
from revwrap.data.tree import Tree
from revwrap.likelihood.lanes import WIDTH, aligned_zeros
from revwrap.likelihood.parsimony import SETS_PER_NODE, Parsimony, climb_by_parsimony
from revwrap.likelihood.topology import NOWHERE, empty_topology, export_tree, import_tree

_SITES_IN_BLOCK = 32 * WIDTH
_CLIMBS = 3


def parsimony_sets(alignment: Alignment) -> Parsimony:
    """The tips' state sets at the sites that need a change, and room for the other nodes'."""
    masks = _four_state_masks(alignment)
    taxa, sites = masks.shape
    nodes, blocks = 2 * taxa - 2, max(1, -(-sites // _SITES_IN_BLOCK))
    allowed = np.ones((taxa, 4, blocks * _SITES_IN_BLOCK), dtype=bool)
    allowed[:, :, :sites] = masks[:, None, :] & np.array([[1], [2], [4], [8]], dtype=np.uint8)
    words = np.packbits(allowed, axis=2).view(np.uint32).reshape(taxa, 4, blocks, WIDTH)
    sets = aligned_zeros(SETS_PER_NODE * nodes * words[0].size, np.uint32)
    sets[: words.size] = words.swapaxes(1, 2).ravel()
    facing = np.full(nodes, NOWHERE, dtype=np.int32)
    return Parsimony(sets, facing, np.zeros((nodes + 2, 5), dtype=np.int64), words[0].size)


def _four_state_masks(alignment: Alignment) -> NDArray[np.uint8]:
    """The sites that need a change. One of amino acids becomes several of four states.

    The first tells its four commonest residues apart, and each further one tells the next three
    from all the commoner. Rarer residues count as missing, so that each change costs about 1.
    """
    variable = np.bitwise_and.reduce(alignment.masks, axis=0) == 0
    columns = [alignment.take(np.flatnonzero(variable & ~alignment.protein)).masks]
    for states in alignment.take(np.flatnonzero(variable & alignment.protein)).states.T:
        counts = np.bincount(states, minlength=NO_STATE + 1)
        counts[NO_STATE] = 0
        ranks = np.argsort(np.argsort(-counts, kind="stable"))[states]
        for first in range(0, max(1, int(np.sum(counts > 1)) - 1), 3):
            known = (states != NO_STATE) & (ranks < first + 4)
            columns.append(np.where(known, 1 << np.clip(ranks - first, 0, 3), ANY_BASE)[:, None])
    return np.hstack(columns).astype(np.uint8)


def random_tree(taxa: tuple[str, ...], mean_length: float, rng: np.random.Generator) -> Tree:
    """A tree made by joining clades at random, with exponential branch lengths."""
    nodes = 2 * len(taxa) - 2
    parents = np.full(nodes, nodes - 1, dtype=np.int32)
    clades = list(range(len(taxa)))
    for node in range(len(taxa), nodes - 1):
        for _ in range(2):
            parents[clades.pop(rng.integers(len(clades)))] = node
        clades.append(node)
    lengths = rng.exponential(mean_length, nodes)
    parents[-1], lengths[-1] = NOWHERE, 0.0
    return Tree(taxa, parents, lengths)


def starting_tree(alignment: Alignment, rng: np.random.Generator) -> Tree:
    """A random tree of four taxa or more, improved by parsimony, with equal branch lengths.

    Different draws stop on different local optima, which is what runs need to start from.
    """
    tree = random_tree(alignment.taxa, 1.0, rng)
    topology, parsimony = empty_topology(len(alignment.taxa)), parsimony_sets(alignment)
    import_tree(topology, tree.parents, tree.lengths)
    for _ in range(_CLIMBS):
        climb_by_parsimony(topology, parsimony, rng)
    export_tree(topology, tree.parents, tree.lengths)
    return with_even_lengths(alignment, tree)


def with_even_lengths(alignment: Alignment, tree: Tree) -> Tree:
    """A binary tree with its parsimony length shared equally among its branches."""
    changes_per_site = (parsimony_length(alignment, tree) + 1) / alignment.sites
    branches = len(tree.lengths) - 1
    return replace(tree, lengths=np.append(np.full(branches, changes_per_site / branches), 0.0))


def parsimony_length(alignment: Alignment, tree: Tree) -> int:
    """The fewest changes that explain the alignment, with polytomies resolved arbitrarily."""
    sets = dict(enumerate(alignment.masks))
    changes = 0
    for node, parent in enumerate(tree.binary().parents[:-1].tolist()):
        below = sets.pop(node)
        if parent in sets:
            shared = sets[parent] & below
            changes += int(np.count_nonzero(shared == 0))
            below = np.where(shared == 0, sets[parent] | below, shared)
        sets[parent] = below
    return changes
