"""Ages in many trees, and the best tree that their clades can make."""

import math

import numpy as np
from numpy.typing import NDArray

from revwrap.jit import inner, kernel

Nodes = NDArray[np.int32]
Integers = NDArray[np.int64]
Words = NDArray[np.uint64]


@kernel
def node_ages(parents: Nodes, lengths: NDArray[np.float64], ages: NDArray[np.float64]) -> None:
    """Each node's height above the tip furthest from the root. Shapes are (trees, nodes)."""
    root = parents.shape[1] - 1
    for tree in range(len(parents)):
        ages[tree, root] = deepest = 0.0
        for node in range(root - 1, -1, -1):
            ages[tree, node] = ages[tree, parents[tree, node]] + lengths[tree, node]
            deepest = max(deepest, ages[tree, node])
        for node in range(root + 1):
            ages[tree, node] = deepest - ages[tree, node]


@kernel
def common_ancestors(parents: Nodes, guide: Nodes, tips: int, found: Nodes) -> None:
    """Fill `found` (trees, guide's nodes), which holds -1, with where each clade's taxa meet."""
    for tree in range(len(parents)):
        for tip in range(tips):
            found[tree, tip] = tip
        for node in range(len(guide) - 1):
            one, other = found[tree, node], found[tree, guide[node]]
            while other >= 0 and one != other:
                if one < other:
                    one = parents[tree, one]
                else:
                    other = parents[tree, other]
            found[tree, guide[node]] = one


@inner
def _remainder(masks: Words, hashes: Words, by_hash: Integers, whole: int, part: int) -> int:
    """The clade that makes up `whole` with `part`, or -1."""
    for word in range(masks.shape[1]):
        if masks[part, word] & ~masks[whole, word]:
            return -1
    wanted = hashes[whole] - hashes[part]
    low, high = 0, len(by_hash) - 1
    while low < high:
        middle = (low + high) // 2
        if hashes[by_hash[middle]] < wanted:
            low = middle + 1
        else:
            high = middle
    rest = by_hash[low]
    for word in range(masks.shape[1]):
        if masks[rest, word] != masks[whole, word] ^ masks[part, word]:
            return -1
    return rest


@kernel
def best_resolutions(
    masks: Words,
    first_tips: Integers,
    hashes: Words,
    by_hash: Integers,
    scores: NDArray[np.float64],
    parts: Integers,
) -> None:
    """For each clade, the two `parts` that give its subtree the largest sum of `scores`.

    Clades, single tips among them, are sorted by falling first tip and then by size, so that parts
    come before the whole. The hash of a union is the sum of the hashes. `scores` receives the sums.
    """
    start = 0
    for whole in range(len(masks)):
        if first_tips[whole] != first_tips[start]:
            start = whole
        best = 0.0 if whole == start else -math.inf
        for part in range(start, whole):
            if scores[part] > best:
                rest = _remainder(masks, hashes, by_hash, whole, part)
                if rest >= 0 and scores[part] + scores[rest] > best:
                    best = scores[part] + scores[rest]
                    parts[whole, 0], parts[whole, 1] = part, rest
        scores[whole] += best
