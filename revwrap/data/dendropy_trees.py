"""Our trees as DendroPy's."""

import math
from collections.abc import Mapping

import dendropy

from revwrap.data.tree import Tree, TreeSample


def dendropy_tree(
    tree: Tree,
    rooted: bool = False,
    attributes: Mapping[str, Mapping[int, object]] | None = None,
    namespace: dendropy.TaxonNamespace | None = None,
) -> dendropy.Tree:
    """`attributes` become the nodes' annotations."""
    namespace = namespace or _namespace(tree.taxa)
    lengths = [None if math.isnan(length) else length for length in tree.lengths[:-1].tolist()]
    nodes = [dendropy.Node(edge_length=length) for length in [*lengths, None]]
    for node, taxon in zip(nodes, namespace, strict=False):
        node.taxon = taxon
    for node, parent in zip(nodes, tree.parents[:-1].tolist(), strict=False):
        nodes[parent].add_child(node)
    for name, values in (attributes or {}).items():
        for index, value in values.items():
            nodes[index].annotations.add_new(name, value)
    return dendropy.Tree(seed_node=nodes[-1], taxon_namespace=namespace, is_rooted=rooted)


def dendropy_trees(sample: TreeSample) -> dendropy.TreeList:
    plain = sample.without_root_tip()
    trees = dendropy.TreeList(taxon_namespace=_namespace(plain.taxa))
    for row in range(len(plain)):
        trees.append(dendropy_tree(plain[row], sample.rooted, namespace=trees.taxon_namespace))
    return trees


def _namespace(taxa: tuple[str, ...]) -> dendropy.TaxonNamespace:
    return dendropy.TaxonNamespace(taxa, is_case_sensitive=True)
