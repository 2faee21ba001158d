"""Distances between taxa, and the neighbour-joining tree from which a search starts."""

import logging

import numpy as np
from numpy.typing import NDArray

from revwrap.data.alignment import NO_STATE, Alignment
from revwrap.data.arrays import Floats
from revwrap.data.tree import Tree

log = logging.getLogger(__name__)


def base_pair_counts(alignment: Alignment) -> Floats:
    """[s, t, i, j] counts the sites with base i in taxon s and base j in taxon t."""
    taxa = len(alignment.taxa)
    has_base = alignment.bases[:, None, :] == np.arange(4)[:, None]
    rows = has_base.reshape(4 * taxa, -1).astype(np.float32)
    return (rows @ rows.T).astype(np.float64).reshape(taxa, 4, taxa, 4).swapaxes(1, 2)


def logdet_distances(alignment: Alignment) -> Floats:
    """Lake's (1994) paralinear form, over the bases that occur. NaN where it is undefined."""
    counts = base_pair_counts(alignment)
    present = np.flatnonzero(counts.any(axis=(0, 1, 2)))
    counts = counts[:, :, present][:, :, :, present]
    determinants = np.linalg.det(counts)
    defined = determinants > 0.5  # they are whole numbers
    margins = np.sqrt(counts.sum(axis=2).prod(axis=2) * counts.sum(axis=3).prod(axis=2))
    distances = np.full(determinants.shape, np.nan)
    distances[defined] = np.log(margins[defined] / determinants[defined]) / len(present)
    np.fill_diagonal(distances, 0.0)
    return np.maximum(distances, 0.0)


def differing_shares(alignment: Alignment) -> Floats:
    """Of the sites at which each two taxa both have a plain state. NaN if there are none."""
    states = alignment.states

    def together(cells: NDArray[np.bool_]) -> Floats:
        rows = cells.astype(np.float32)
        return (rows @ rows.T).astype(np.float64)

    same = sum(together(states == state) for state in range(max(map(len, alignment.alphabets))))
    with np.errstate(invalid="ignore"):
        return 1 - same / together(states != NO_STATE)


def _poisson_distances(alignment: Alignment) -> Floats:
    """For amino acids, whose 400 kinds of pair are too sparsely seen for LogDet."""
    with np.errstate(invalid="ignore", divide="ignore"):
        distances = -0.95 * np.log(1 - differing_shares(alignment) / 0.95)
    np.fill_diagonal(distances, 0.0)
    return np.where(np.isfinite(distances), distances, np.nan)


def logdet_tree(alignment: Alignment) -> Tree:
    """By neighbour joining. With any amino acids, it is on Poisson distances instead."""
    protein = alignment.protein.any()
    distances = _poisson_distances(alignment) if protein else logdet_distances(alignment)
    if undefined := np.isnan(distances).sum() // 2:
        log.warning(
            "The distance is undefined for %d of the pairs of taxa, which are saturated or "
            "share too few sites. The first tree, which the search goes on to improve, "
            "takes their distance through other taxa.",
            undefined,
        )
        distances = _through_other_taxa(distances)
    return neighbour_joining(alignment.taxa, distances)


def _through_other_taxa(distances: Floats) -> Floats:
    shortest = np.nan_to_num(distances, nan=2 * np.nanmax(distances) + 1)
    for taxon in range(len(shortest)):
        np.minimum(shortest, shortest[:, taxon, None] + shortest[taxon], out=shortest)
    return np.where(np.isnan(distances), shortest, distances)


def neighbour_joining(taxa: tuple[str, ...], distances: Floats) -> Tree:
    """Saitou and Nei's tree of three taxa or more, with negative lengths set to zero."""
    root = 2 * len(taxa) - 3
    parents, lengths = np.full(root + 1, root, dtype=np.int32), np.zeros(root + 1)
    clades, distances = np.arange(len(taxa)), distances.copy()
    for node in range(len(taxa), root):
        divergence = distances.sum(axis=1) / (len(clades) - 2)
        criterion = distances - divergence - divergence[:, None]
        np.fill_diagonal(criterion, np.inf)
        i, j = sorted(divmod(int(criterion.argmin()), len(clades)))
        apart, lead = distances[i, j], divergence[i] - divergence[j]
        parents[clades[[i, j]]] = node
        lengths[clades[[i, j]]] = (apart + lead) / 2, (apart - lead) / 2
        distances[i] = distances[:, i] = (distances[i] + distances[j] - apart) / 2
        clades[i], clades[j] = node, clades[-1]
        distances[j] = distances[:, j] = distances[-1].copy()
        distances[j, j] = 0.0
        clades, distances = clades[:-1], distances[:-1, :-1]
    lengths[clades] = distances.sum(axis=1) - distances.sum() / 4
    parents[root] = -1
    return Tree(taxa, parents, np.maximum(lengths, 0.0))


def path_lengths(tree: Tree) -> Floats:
    """The distance along the tree between each two taxa."""
    root, tips = len(tree.parents) - 1, len(tree.taxa)
    apart = np.zeros((root + 1, root + 1))
    for node in reversed(range(root)):
        above = apart[tree.parents[node], node + 1 :] + tree.lengths[node]
        apart[node, node + 1 :] = apart[node + 1 :, node] = above
    return apart[:tips, :tips]
