"""Trees that summarise a posterior, with their support, lengths or ages, and rates."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from revwrap.data.arrays import Floats
from revwrap.data.chain import Chain
from revwrap.data.tree import Tree
from revwrap.diagnostics import ess
from revwrap.diagnostics.forest import Forest, at_nodes, forest_of
from revwrap.diagnostics.summary_tree import AGE, ANCESTOR, INTERVAL, SummaryTree
from revwrap.diagnostics.topologies import ccd_splits, most_credible, most_frequent, splits_of

Method = Literal["ccd", "mcc", "map", "majority"]
Nodes = NDArray[np.int32]

_NODES_AT_ONCE = 64


def consensus_tree(chains: Sequence[Chain]) -> SummaryTree:
    """The splits in more than half of the trees."""
    forest = forest_of(chains)
    assert forest is not None
    return summary_tree(forest, "majority")


def summary_tree(
    forest: Forest, method: Method = "ccd", rates: Mapping[str, NDArray] | None = None
) -> SummaryTree:
    """Lengths, ages and `rates` (trees, nodes) are means over the trees that have the clade."""
    row = None
    if method == "ccd":
        chosen = ccd_splits(forest)
    elif method == "majority":
        chosen = np.flatnonzero(forest.splits.pooled > 0.5)
    else:
        row = most_credible(forest) if method == "mcc" else most_frequent(forest)[0]
        chosen = splits_of(forest, row)
    chosen = chosen[np.argsort(forest.splits.sides(chosen).sum(axis=1), kind="stable")]
    parents, nodes = _nested(forest, chosen), forest.locate(chosen)
    tips, root = len(forest.taxa), len(parents) - 1

    attributes: dict[str, dict[int, Any]]
    if forest.kind == "dated":
        lengths, attributes = _dates(forest, parents, nodes, row)
    else:
        lengths, intervals = _means(np.concatenate([t.lengths for t in forest.samples]), nodes)
        attributes = {f"brlen{INTERVAL}": {n: ends for n, ends in intervals.items() if n < root}}
    for name, values in (rates or {}).items():
        means, intervals = _means(values, nodes)
        key = re.sub(r"[^\w.]", "_", name)
        attributes[key] = {node: float(means[node]) for node in intervals}
        attributes[key + INTERVAL] = intervals

    skip = int(forest.rooted)  # the tip that marks the root
    return SummaryTree(
        Tree(forest.taxa[skip:], (parents[skip:] - skip).clip(-1), lengths[skip:]),
        dict(enumerate(forest.splits.pooled[chosen].tolist(), start=tips - skip)),
        forest.rooted,
        {
            name: {node - skip: value for node, value in values.items() if node >= skip}
            for name, values in attributes.items()
        },
    )


def _nested(forest: Forest, chosen: NDArray[np.int64]) -> Nodes:
    """The parents of the tree with these splits, which are sorted by size."""
    tips = len(forest.taxa)
    parents = np.full(tips + len(chosen) + 1, tips + len(chosen), dtype=np.int32)
    parents[-1] = -1
    topmost = np.arange(tips)
    for node, members in enumerate(forest.splits.sides(chosen), start=tips):
        parents[topmost[members]] = node
        topmost[members] = node
    return parents


def _means(values: NDArray, nodes: Nodes) -> tuple[Floats, dict[int, tuple[float, float]]]:
    """For each column of `nodes`, the mean and the shortest interval with 95% of the values.

    That count is rounded to the nearest, as in TreeAnnotator; RevBayes rounds it down.
    """
    means, intervals = np.full(nodes.shape[1], np.nan), {}
    for start in range(0, nodes.shape[1], _NODES_AT_ONCE):
        block = at_nodes(values, nodes[:, start : start + _NODES_AT_ONCE]).T.copy()
        for node, column in enumerate(block, start):
            if len(known := column[~np.isnan(column)]):
                low, high = ess.hpd(known[None], span=int(0.95 * len(known) + 0.5) - 1)
                means[node], intervals[node] = known.mean(dtype=float), (low.item(), high.item())
    return means, intervals


def _dates(
    forest: Forest, parents: Nodes, nodes: Nodes, row: int | None
) -> tuple[Floats, dict[str, dict[int, Any]]]:
    """Branch lengths and attributes. A node's age is taken from the trees in which the same
    fossil, or none, is the ancestor there."""
    tips = len(forest.taxa)
    ancestors = _ancestors(forest, parents, nodes, row)
    if forest.ancestors.any():
        alike = at_nodes(forest.ancestor_at, nodes) == ancestors
        nodes = np.where(alike | ~alike.any(axis=0), nodes, -1)
    ages, intervals = _means(forest.ages, nodes)
    for extant in np.setdiff1d(np.arange(tips), forest.fossils).tolist():
        ages[extant] = 0
        del intervals[extant]

    # A clade's mean age can exceed that of its parent, which comes from other trees.
    common = None
    for node in range(len(parents) - 2, 0, -1):
        parent = parents[node]
        if ancestors[parent] == node:
            ages[node], intervals[node] = ages[parent], intervals[parent]
        elif ages[node] > ages[parent]:
            common = forest.common_ancestors(parents) if common is None else common
            (age,), ends = _means(forest.ages, common[:, [node]])
            ages[node], intervals[node] = min(age, ages[parent]), ends[0]

    attributes: dict[str, dict[int, Any]] = {
        AGE: dict(enumerate(ages.tolist())),
        AGE + INTERVAL: intervals,
    }
    if forest.ancestors.any():
        shares = forest.ancestors.mean(axis=0).tolist()
        attributes[ANCESTOR] = dict(zip(forest.fossils.tolist(), shares, strict=True))
    return ages[parents] - ages, attributes


def _ancestors(forest: Forest, parents: Nodes, nodes: Nodes, row: int | None) -> Nodes:
    """The tip that is a sampled ancestor at each node, or 0.

    They are those of the sampled tree in `row`. Otherwise a fossil is one if it is so in most of
    the trees that join it where this tree does.
    """
    if row is not None and forest.ancestors.any():
        return forest.ancestor_at[row, nodes[row]]
    joined = forest.fossil_parents == nodes[:, parents[forest.fossils]]
    counts = (joined & forest.ancestors).sum(axis=0)
    ancestors = np.zeros(len(parents), dtype=np.int32)
    for fossil in np.argsort(counts, kind="stable").tolist():
        if 2 * counts[fossil] > joined[:, fossil].sum():
            ancestors[parents[forest.fossils[fossil]]] = forest.fossils[fossil]
    return ancestors
