"""Trees that summarise a posterior: the majority-rule consensus and the MAP tree."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from revwrap.data.chain import ROOT, Chain
from revwrap.data.newick import format_newick
from revwrap.data.nexus import quote
from revwrap.data.splits import Splits, find_splits
from revwrap.data.tree import Tree, TreeSample


@dataclass(frozen=True, eq=False)
class SummaryTree:
    """`support` gives the posterior probability of the branch above each inner node.

    Branch lengths are means over the trees that have the branch. If the samples were `rooted`,
    `tree` is held from their root, which may have two children, and its nodes have their mean ages.
    """

    tree: Tree
    support: dict[int, float]
    rooted: bool

    @property
    def resolved(self) -> float:
        """The share that it has of a binary tree's inner branches."""
        return len(self.support) / max(1, len(self.tree.taxa) + self.rooted - 3)

    def newick(self) -> str:
        """With support values as the labels of inner nodes."""
        labels = {node: f"{support:.4g}" for node, support in self.support.items()}
        return format_newick(self.tree, labels=labels, digits=8)

    def nexus(self, name: str) -> str:
        """With support values as the `posterior` attribute that FigTree shows."""
        labels = {node: f"[&posterior={support:.4f}]" for node, support in self.support.items()}
        newick = format_newick(self.tree, labels=labels, digits=8)
        taxa = "".join(f"\t\t{quote(taxon)}\n" for taxon in self.tree.taxa)
        return (
            f"#NEXUS\n\nbegin taxa;\n\tdimensions ntax={len(self.tree.taxa)};\n"
            f"\ttaxlabels\n{taxa}\t;\nend;\n\n"
            f"begin trees;\n\ttree {name} = [&{'R' if self.rooted else 'U'}] {newick}\nend;\n"
        )


def consensus_tree(chains: Sequence[Chain]) -> SummaryTree:
    """The splits in more than half of the trees."""
    samples, splits = _samples_and_splits(chains)
    return _summary_tree(samples, splits, np.flatnonzero(splits.pooled > 0.5))


def map_tree(chains: Sequence[Chain]) -> tuple[SummaryTree, int]:
    """The topology sampled most often, and how often.

    Ties go to the largest product of split frequencies. So if no topology was sampled twice, as is
    usual with many taxa, this is the maximum clade credibility tree.
    """
    samples, splits = _samples_and_splits(chains)
    topologies = np.sort(np.concatenate(splits.numbers), axis=1)
    keys = [topology.tobytes() for topology in topologies]
    counts = Counter(keys)
    credibility = np.log(splits.pooled)[topologies].sum(axis=1)
    best = np.lexsort((credibility, [counts[key] for key in keys]))[-1]
    return _summary_tree(samples, splits, topologies[best]), counts[keys[best]]


def _samples_and_splits(chains: Sequence[Chain]) -> tuple[list[TreeSample], Splits]:
    samples = [trees for chain in chains if (trees := chain.topologies)]
    return samples, find_splits(samples)


def _summary_tree(samples: list[TreeSample], splits: Splits, chosen: NDArray) -> SummaryTree:
    tips, rooted = len(splits.taxa), splits.taxa[0] == ROOT
    clades = sorted(((splits.members(s), s) for s in chosen), key=lambda clade: len(clade[0]))
    order = np.array([split for _, split in clades], dtype=int)
    root = tips + len(clades)
    parents = np.full(root + 1, root, dtype=np.int32)
    parents[root] = -1
    topmost = np.arange(tips)
    for node, (members, _) in enumerate(clades, start=tips):
        parents[topmost[members]] = node
        topmost[members] = node

    measured = np.concatenate([_ages(trees) if rooted else trees.lengths for trees in samples])
    numbers = np.concatenate(splits.numbers).ravel()
    totals = np.bincount(numbers, measured[:, tips:-1].ravel(), minlength=len(splits))
    inner = totals[order] / splits.counts.sum(axis=0)[order]
    means = np.concatenate([measured[:, :tips].mean(axis=0), inner, [measured[:, -1].mean()]])
    support = dict(enumerate(splits.pooled[order].tolist(), start=tips - rooted))
    if not rooted:
        return SummaryTree(Tree(splits.taxa, parents, means), support, rooted)
    for node in range(root):  # A clade's mean age can exceed that of a less certain parent.
        means[parents[node]] = max(means[parents[node]], means[node])
    lengths = means[parents] - means
    return SummaryTree(
        Tree(splits.taxa[1:], (parents[1:] - 1).clip(-1), lengths[1:]), support, True
    )


def _ages(trees: TreeSample) -> NDArray[np.float64]:
    """Each node's height above the tip furthest from the root."""
    depths, rows = np.zeros(trees.lengths.shape), np.arange(len(trees))
    for node in reversed(range(trees.parents.shape[1] - 1)):
        depths[:, node] = depths[rows, trees.parents[:, node]] + trees.lengths[:, node]
    return depths.max(axis=1, keepdims=True) - depths
