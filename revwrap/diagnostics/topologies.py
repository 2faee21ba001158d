"""Choosing the clades of a summary tree."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from revwrap.data.arrays import Floats
from revwrap.data.splits import as_masks
from revwrap.diagnostics.forest import Forest
from revwrap.diagnostics.forest_kernels import best_resolutions

MOST_CLADES = 50_000


def most_credible(forest: Forest) -> int:
    """The row of the sampled tree with the largest product of clade frequencies."""
    return int(_credibility(_nodes(forest)).argmax())


def most_frequent(forest: Forest) -> tuple[int, int]:
    """The row of a tree whose topology was sampled most often, and how often.

    Ties go to the most credible.
    """
    nodes = np.sort(_nodes(forest), axis=1)
    keys = [topology.tobytes() for topology in nodes]
    counts = Counter(keys)
    best = int(np.lexsort([_credibility(nodes), np.array([counts[key] for key in keys])])[-1])
    return best, counts[keys[best]]


def splits_of(forest: Forest, row: int) -> NDArray[np.int64]:
    return np.concatenate(forest.splits.numbers)[row].astype(np.int64)


def ccd_splits(forest: Forest) -> NDArray[np.int64]:
    """Those of the CCD0-MAP tree: of all trees made of sampled clades, the most credible.

    An unrooted tree is held from its first taxon, which does not affect the result. The clades are
    the MOST_CLADES most frequent and those of the most credible sampled tree.
    """
    splits, tips = forest.splits, len(forest.taxa)
    if not len(splits):
        return np.empty(0, dtype=int)
    frequent = np.argsort(-splits.pooled, kind="stable")[:MOST_CLADES]
    sampled = np.union1d(frequent, splits_of(forest, most_credible(forest)))
    singles_and_all = np.eye(tips, dtype=bool)
    singles_and_all[0] = ~singles_and_all[0]
    masks = np.concatenate([splits.masks[sampled], as_masks(singles_and_all)])
    numbers = np.concatenate([sampled, np.full(tips, -1)])

    first_words = (masks != 0).argmax(axis=1)
    words = masks[np.arange(len(masks)), first_words]
    first_tips = 64 * first_words + np.bitwise_count(~words & (words - np.uint64(1)))
    order = np.lexsort((np.bitwise_count(masks).sum(axis=1), -first_tips))
    masks, numbers = masks[order], numbers[order]
    pieces = masks.view(np.uint16)
    weights = np.random.default_rng(0).integers(2**64, size=pieces.shape[1], dtype=np.uint64)
    hashes = np.einsum("ij,j", pieces, weights)
    scores = np.where(numbers < 0, 0, np.log(splits.pooled[numbers]))
    parts = np.full((len(masks), 2), -1)
    best_resolutions(masks, first_tips[order], hashes, hashes.argsort(), scores, parts)

    clades = [len(masks) - 1]
    for clade in clades:
        clades += [part for part in parts[clade].tolist() if numbers[part] >= 0]
    return numbers[clades[1:]]


def _nodes(forest: Forest) -> NDArray:
    """A number for each inner node and each fossil, which also tells who is an ancestor."""
    numbers = np.concatenate(forest.splits.numbers)
    if not forest.rooted or not forest.ancestors.any():
        return numbers
    numbers = np.column_stack([numbers, np.full(len(numbers), len(forest.splits))])
    ancestors = forest.ancestor_at[:, len(forest.taxa) :]
    marked = ancestors > 0
    pairs = numbers[marked] * len(forest.taxa) + ancestors[marked]
    numbers[marked] = len(forest.splits) + 1 + np.unique(pairs, return_inverse=True)[1]
    fossils = numbers.max() + 1 + 2 * np.arange(len(forest.fossils)) + forest.ancestors
    return np.hstack([numbers, fossils])


def _credibility(nodes: NDArray) -> Floats:
    return np.log(np.bincount(nodes.ravel()).clip(1))[nodes].sum(axis=1)
