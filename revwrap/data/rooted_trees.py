"""Single trees as a program logged them: with their root, and with numbers on their branches."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from revwrap.data.arrays import Floats
from revwrap.data.tree import Tree
from revwrap.errors import InputError

_NOTE = re.compile(r"([^\s,&={}]+)[= ]\{?(-?[\d.]+(?:[eE][-+]?\d+)?)\}?(?=,|$)")


@dataclass(frozen=True, eq=False)
class RootedTree:
    """`notes` holds each number given in comments such as [&rate=0.3], by node, or NaN."""

    tree: Tree
    notes: dict[str, Floats]


def parse_rooted(newick: str, names: Mapping[str, str] | None = None) -> RootedTree:
    """Taxa are sorted by name. A named node with one child is a sampled ancestor."""
    inner, tips = [], {}
    for node in list(_parse(newick).postorder_node_iter()):
        if node.is_internal():
            inner.append(node)
            if node.label is None or len(node.child_nodes()) > 1:
                continue
            node = node.new_child(label=node.label, edge_length=0.0)
        tips[(names or {}).get(node.label, node.label)] = node
    taxa = tuple(sorted(tips))
    nodes: Sequence[Any] = [*(tips[taxon] for taxon in taxa), *inner]
    numbers = {id(node): number for number, node in enumerate(nodes)}
    parents = np.array([numbers.get(id(node.parent_node), -1) for node in nodes], dtype=np.int32)
    lengths = np.array([node.edge_length for node in nodes[:-1]] + [0], dtype=float)
    notes: dict[str, Floats] = {}
    for number, node in enumerate(nodes):
        for comment in (*node.comments, *node.edge.comments):
            for key, value in _NOTE.findall(comment):
                notes.setdefault(key, np.full(len(nodes), np.nan))[number] = float(value)
    return RootedTree(Tree(taxa, parents, lengths.clip(min=0)), notes)


def with_a_tip_first(newick: str) -> str:
    """The same unrooted tree, with a tip as the first child. Comments keep their branches."""
    tree = _parse(newick)
    root = tree.seed_node
    if len(root.child_nodes()) < 3:
        return newick
    while not any(child.is_leaf() for child in root.child_nodes()):
        below = root.remove_child(root.child_nodes()[0])
        root.edge_length, below.edge_length = below.edge_length, root.edge_length
        root.comments, below.comments = below.comments, root.comments
        tree.seed_node = below
        below.add_child(root)
        root = below
    root.set_child_nodes(sorted(root.child_nodes(), key=lambda child: child.is_internal()))

    def written(node: Any) -> str:
        if node.is_leaf():
            plain = re.fullmatch(r"[^\s'():,;\[\]]+", node.label)
            text = node.label if plain else "'" + node.label.replace("'", "''") + "'"
        else:
            text = f"({','.join(texts.pop(id(child)) for child in node.child_nodes())})"
        text += "".join(f"[{comment}]" for comment in node.comments)
        return text if node.edge_length is None else f"{text}:{node.edge_length:.17f}"

    texts: dict[int, str] = {}
    for node in tree.postorder_node_iter():
        texts[id(node)] = written(node)
    return texts[id(root)] + ";"


def _parse(newick: str) -> Any:
    import dendropy

    try:
        return dendropy.Tree.get(
            data=newick,
            schema="newick",
            preserve_underscores=True,
            suppress_leaf_node_taxa=True,
            extract_comment_metadata=False,
        )
    except (dendropy.utility.error.DataParseError, RecursionError) as error:
        raise InputError(f"A logged tree cannot be read: {error}") from None
