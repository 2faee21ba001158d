import dendropy
import numpy as np
import pytest
from hypothesis import given

from revwrap.data.newick import format_newick, parse_newick, read_tree
from revwrap.errors import InputError
from tests.data.strategies import damaged_copies, trees


def branches(tree):
    """The length of each branch, by the side of it that lacks the alphabetically first taxon."""
    below = [{name} for name in tree.taxa] + [set() for _ in tree.parents[len(tree.taxa) :]]
    for node, parent in enumerate(tree.parents[:-1]):
        assert parent > node
        below[parent] |= below[node]
    assert (tree.parents[-1], tree.lengths[-1]) == (-1, 0)
    sides = [set(tree.taxa) - side if min(tree.taxa) in side else side for side in below[:-1]]
    found = dict(zip(map(frozenset, sides), tree.lengths.tolist(), strict=False))
    assert len(found) == len(sides)
    return found


EXPECTED = {"bcd": 1, "b": 2, "c": 3, "d": 4, "cd": 5}
SPELLINGS = [
    "(a:1,b:2,(c:3,d:4):5);",
    "((a:1,b:2):2,(c:3,d:4):3):9;",
    "(a:0.5,(b:2,(c:3,d:4)95/0.9:5)'a, label':5e-1)root",
    "((((a:1,(b:1):1):2,((c:3,d:4):1):2):7));",
    "[&R] ( 'a' : 1 ,\r\n b[&index=2]:[&rate={1,2}]2, (d:4,c:3)[it's;]:5 ) ;\n",
    "#NEXUS\nbegin trees; translate 1 a, 2 'b', 3 c, 4 d;\n"
    "tree 'x=(y' [&lnP=-1] = [&U] (1:1,2:2,(3:3,4:4)0.9:5);\ntree y = (1:1,2:2,(3:3,4:4):5); end;",
    "#NEXUS\nbegin taxa; taxlabels a b c d; end; begin trees; tree t = (1:1,2:2,(c:3,4:4):5); end;",
]


@pytest.mark.parametrize("text", SPELLINGS)
def test_every_spelling_gives_the_same_unrooted_tree(saved, text):
    tree = read_tree(saved(text), "dcba", need_lengths=True)
    assert tree.taxa == tuple("dcba")
    assert branches(tree) == {frozenset(side): length for side, length in EXPECTED.items()}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(a:1,b:2,(c:3,d:4)", "cut short"),
        ("(a:1,b:2,c:3));", r"'\)' out of place"),
        ("(a:1,,c:3);", "',' out of place"),
        ("(a:1,b:x,c:3);", "'x' is not a number"),
        ("(a:1,b:-2,c:3);", "not negative"),
        ("(a:0,1,b:0,25,c:1,5e-3);", "decimal commas, as in '0,1'"),
        ("(a:1,b:nan,c:3);", "finite"),
        ("(a:1,a:2,c:3);", "2 taxa are named 'a'"),
        ("(a:1,b,c:3);", "lacks branch lengths"),
        ("(a:1,b:2,c:3);(a:1,b:2,c:4);", "more than one tree"),
        (">a\nACGT", r"starts with '\('"),
        ("#NEXUS begin data; end;", "no tree"),
    ],
)
def test_bad_trees(saved, text, message):
    with pytest.raises(InputError, match=f"input.txt: .*{message}"):
        read_tree(saved(text), need_lengths=True)


def test_a_length_that_is_negative_only_by_rounding_is_zero():
    assert branches(parse_newick("((a:1,b:2):-1.7e-13,c:3,d:4);"))[frozenset("cd")] == 0


def test_underscores_are_kept_and_near_matches_are_named():
    tree = parse_newick("(Homo_sapiens,Pan,AB123);")
    with pytest.raises(InputError, match=r"'Homo_sapiens' and 'Homo sapiens'; 'AB123' and 'AB123 "):
        tree.with_taxa(["Homo sapiens", "Pan", "AB123 Gorilla gorilla cytochrome b"])


def test_a_ladder_of_5000_taxa():
    text = "(" * 4999 + "t0:1" + "".join(f",t{i}:1):1" for i in range(1, 5000)) + ";"
    tree = parse_newick(text)
    assert (len(tree.parents), tree.length) == (2 * 5000 - 2, 2 * 5000 - 2)
    assert parse_newick(format_newick(tree.binary())).length == tree.length


def test_labels_and_digits():
    tree = parse_newick("(a:0.12345,'it''s':2,(c:3,d:4):5);")
    assert format_newick(tree, labels={4: "0.9"}, digits=2) == "(a:0.12,'it''s':2,(c:3,d:4)0.9:5);"


@given(trees())
def test_round_trip(tree):
    assert branches(parse_newick(format_newick(tree))) == branches(tree)


@given(trees())
def test_dendropy_reads_what_we_write(tree):
    options = {"preserve_underscores": True, "case_sensitive_taxon_labels": True}
    namespace = dendropy.TaxonNamespace(is_case_sensitive=True)
    # dendropy takes a quoted lone bracket or comma for punctuation.
    tree = type(tree)(tuple(f"x{name}" for name in tree.taxa), tree.parents, tree.lengths)
    theirs = dendropy.Tree.get(
        data=format_newick(tree), schema="newick", taxon_namespace=namespace, **options
    )
    tips = {leaf.taxon.label: leaf.edge_length for leaf in theirs.leaf_nodes()}
    assert tips == dict(zip(tree.taxa, tree.lengths, strict=False))


@given(trees())
def test_resolving_polytomies_adds_only_branches_of_length_zero(tree):
    binary = tree.binary()
    assert np.bincount(binary.parents[:-1])[len(tree.taxa) :].tolist() == (
        [2] * (len(tree.taxa) - 3) + [3]
    )
    assert {side: length for side, length in branches(binary).items() if length} == branches(tree)


@pytest.mark.parametrize("text", SPELLINGS)
def test_damage_gives_a_tree_or_our_error(saved, text):
    refused = 0
    for copy in damaged_copies(text, 200):
        try:
            tree = read_tree(saved(copy))
        except InputError:
            refused += 1
        else:
            assert len(tree.taxa) == 2 or len(branches(tree)) >= len(tree.taxa)
    assert refused
