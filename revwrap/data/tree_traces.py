"""Samples of trees to and from Newick strings, far faster than a general parser."""

import re
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from revwrap.data import trace_kernels
from revwrap.data.chain import ROOT
from revwrap.data.nexus import quote
from revwrap.data.taxa import check_taxa, match_taxa
from revwrap.data.text import naming
from revwrap.data.tree import TreeSample
from revwrap.errors import InputError

# Only a quote that begins a label opens one: old RevBayes versions write O'Brien bare.
_TOKEN = re.compile(r"[\x00- ]*('(?:[^']|'')*'|\[[^\]]*\]?|[(),:;]|[^(),:;\[]*[^(),:;\[\x00- ])")
_FAULTS = {
    trace_kernels.MALFORMED: "is not valid Newick, or has a negative branch length",
    trace_kernels.OTHER_TAXA: "does not hold each taxon of the first tree once",
    trace_kernels.POLYTOMY: "has a polytomy, so it is a summary tree and not an MCMC sample",
}


def scan_trees(
    newicks: Sequence[str],
    where: Callable[[int], str] = lambda row: f"Tree {row + 1}",
    translation: Mapping[str, str] | None = None,
) -> tuple[TreeSample, TreeSample | None]:
    """The trees unrooted and, if they are all rooted, also as in `Chain.rooted_trees`.

    Taxa are sorted by name. `where(row)` says where a faulty tree is.
    """
    labels = sorted(_tip_labels(newicks[0]), key=str.encode)
    names = [label.replace("''", "'") for label in labels]
    with naming(where(0)):
        if len(names) < 3:
            raise InputError("a sampled tree needs three taxa or more.")
        taxa = check_taxa([(translation or {}).get(name, name) for name in names])
    packed, bounds = _pack(labels)
    parents = np.full((len(newicks), 2 * len(taxa) - 1), -1, dtype=np.int32)
    lengths = np.zeros(parents.shape)
    stack = np.zeros((max(map(len, newicks)) // 2 + 1, 2), dtype=np.int64)
    all_rooted = True
    for row, newick in enumerate(newicks):
        text = newick.encode()
        fault, at, rooted = trace_kernels.scan_tree(
            np.frombuffer(text, np.uint8), packed, bounds, stack, parents[row], lengths[row]
        )
        if fault:
            near = text[at : at + 30].decode(errors="replace")
            place = f"at {near!r}" if near else "at its end"
            raise InputError(f"{where(row)}: the tree {_FAULTS[fault]} ({place}).")
        all_rooted &= rooted
    lengths[:, -1] = 0
    order = tuple(sorted(taxa))
    unrooted = reorder_tips(_unrooted(taxa, parents, lengths), order)
    if not all_rooted:
        return unrooted, None
    return unrooted, reorder_tips(_with_root_tip(taxa, parents, lengths), (ROOT, *order))


def format_trees(trees: TreeSample) -> list[str]:
    """Newick strings with ten significant digits in each branch length."""
    packed, bounds = _pack([quote(name) for name in trees.taxa])
    nodes = trees.parents.shape[1]
    width = len(packed) + nodes - len(trees.taxa) + (nodes - 1) * (trace_kernels.LENGTH_WIDTH + 1)
    texts = np.empty((len(trees), width), dtype=np.uint8)
    parents = np.ascontiguousarray(trees.parents, dtype=np.int32)
    lengths = np.ascontiguousarray(trees.lengths, dtype=np.float64)
    trace_kernels.write_trees(parents, lengths, packed, bounds, np.empty((2, nodes), int), texts)
    return [text.tobytes().decode() + ";" for text in texts]


def reorder_tips(trees: TreeSample, taxa: tuple[str, ...]) -> TreeSample:
    """The same trees with their tips in the order of `taxa`, which must be the same names."""
    if taxa == trees.taxa:
        return trees
    nodes = np.arange(trees.parents.shape[1])
    nodes[match_taxa(trees.taxa, taxa, "the sampled trees")] = range(len(taxa))
    return TreeSample(taxa, trees.parents.take(nodes, axis=1), trees.lengths.take(nodes, axis=1))


def _pack(labels: Sequence[str]) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    encoded = [label.encode() for label in labels]
    return np.frombuffer(b"".join(encoded), np.uint8), np.cumsum([0, *map(len, encoded)])


def _tip_labels(newick: str) -> list[str]:
    """The labels of tips and of sampled ancestors, which are nodes with one child."""
    labels = []
    branching: list[bool] = []
    taxon_next = False
    for token in _TOKEN.findall(newick):
        if token == "(":
            branching.append(False)
            taxon_next = True
        elif token == "," and branching:
            branching[-1] = taxon_next = True
        elif token == ")" and branching:
            taxon_next = not branching.pop()
        elif not token.startswith("["):
            if taxon_next and token not in ",:;)":
                labels.append(token[1:-1] if token.startswith("'") else token)
            taxon_next = False
    return labels


def _unrooted(
    taxa: tuple[str, ...], parents: NDArray[np.int32], lengths: NDArray[np.float64]
) -> TreeSample:
    """Join the root's two branches. The last node but one is always a child of the root."""
    root = parents.shape[1] - 1
    parents, lengths = parents[:, :root].copy(), lengths[:, :root].copy()
    rows, other_child = np.arange(len(parents)), np.argmax(parents == root, axis=1)
    parents[rows, other_child] = root - 1
    lengths[rows, other_child] += lengths[:, -1]
    parents[:, -1], lengths[:, -1] = -1, 0
    return TreeSample(taxa, parents, lengths)


def _with_root_tip(
    taxa: tuple[str, ...], parents: NDArray[np.int32], lengths: NDArray[np.float64]
) -> TreeSample:
    parents = np.insert(parents + 1, 0, parents.shape[1], axis=1)
    parents[:, -1] = -1
    return TreeSample((ROOT, *taxa), parents, np.insert(lengths, 0, 0, axis=1))
