"""The owner of the arrays of `column_kernels`."""

from dataclasses import replace

import numpy as np

from revwrap.data.arrays import Bases, Floats
from revwrap.data.parameters import Parameters
from revwrap.data.tree import Tree
from revwrap.likelihood.column_kernels import (
    BATCH,
    Members,
    Singles,
    branch_posteriors,
    score_items,
)
from revwrap.likelihood.lanes import WIDTH, aligned_zeros
from revwrap.likelihood.parts import allocate
from revwrap.likelihood.patterns import Patterns
from revwrap.likelihood.topology import import_tree
from revwrap.likelihood.tree_likelihood import load_values


class ColumnScorer:
    """Scores columns, or with `paired` pairs of them, of any alignment on one binary tree.

    A cell that is not a plain base is missing. Use one instance per thread.
    """

    def __init__(self, tree: Tree, paired: bool = False) -> None:
        blank = np.ones((len(tree.taxa), BATCH), np.uint16)
        patterns = Patterns(blank, np.ones(BATCH, int), np.arange(BATCH), 16 if paired else 4)
        self._pruning = allocate([patterns], np.float32)
        import_tree(self._pruning.tree, np.array(tree.parents), np.array(tree.lengths))
        self._paired, self._order = paired, _depth_first(tree)

    def set_process(self, parameters: Parameters, rates: Floats) -> None:
        """Up to four equally likely `rates` take the place of the parameters' own."""
        values = parameters.of_stems() if self._paired else parameters
        load_values(self._pruning, 0, replace(values, p_invariant=0.0, rate=1.0), np.array(rates))

    def by_category(self, bases: Bases, members: Members) -> Singles:
        """log P(item | rate category), with shape (categories, items)."""
        shape = self._pruning.parts["categories"][0], -(-len(members) // WIDTH) * WIDTH
        found = np.empty(shape, dtype=np.float32)
        score_items(self._pruning, bases, np.ascontiguousarray(members), found)
        return found[:, : len(members)]

    def log_likelihoods(self, bases: Bases, members: Members) -> Singles:
        found = self.by_category(bases, members)
        top = found.max(axis=0)
        return top + np.log(np.exp(found - top).mean(axis=0))

    def branch_posteriors(self, bases: Bases, columns: Members) -> Singles:
        """P(4 x parent's base + child's base | column), shaped (blocks, branches, 16, WIDTH)."""
        shape = -(-len(columns) // WIDTH), len(self._order), 16, WIDTH
        found = aligned_zeros(int(np.prod(shape)), np.float32).reshape(shape)
        branch_posteriors(self._pruning, bases, columns.reshape(-1, 1), self._order, found)
        return found

    def branch_ends(self, bases: Bases, columns: Members) -> Singles:
        """The same, as [column, branch, parent's base, child's base]."""
        by_lane = np.moveaxis(self.branch_posteriors(bases, columns), 3, 1)
        return by_lane.reshape(-1, len(self._order), 4, 4)[: len(columns)]


def _depth_first(tree: Tree) -> Members:
    children, order = tree.children(), []
    pending = children[-1]
    while pending:
        order.append(pending.pop())
        pending += children[order[-1]]
    return np.array(order)
