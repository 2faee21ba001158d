from itertools import combinations

import dendropy
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from revwrap.data.chain import Chain
from revwrap.data.newick import format_newick, parse_newick
from revwrap.data.nexus_trees import write_nexus_trees
from revwrap.data.tree_traces import scan_trees
from revwrap.diagnostics.mixing import Mixing
from revwrap.diagnostics.summary_tree import SummaryTree
from revwrap.errors import InputError
from revwrap.report.style import render_svg
from revwrap.workflows.summary_trees import PosteriorTrees, SummarySettings
from tests.data.strategies import random_tree
from tests.data.test_newick import branches


def summarised(newicks, **settings):
    chain = Chain(pd.DataFrame(index=range(len(newicks))), *scan_trees(newicks))
    return PosteriorTrees(Mixing([chain]), SummarySettings(**settings))


def clades(summary):
    """The nodes of the written file, as DendroPy reads it, by their sorted one-letter taxa."""
    tree = dendropy.Tree.get(data=summary.nexus(), schema="nexus")
    return {"".join(sorted(tip.taxon.label for tip in n.leaf_iter())): n for n in tree}


def noted(node, name):
    return np.array(node.annotations.get_value(name), dtype=float).tolist()


@pytest.mark.parametrize("seed", range(8))
def test_the_ccd_tree_is_the_most_credible_of_all_that_the_clades_can_make(seed):
    rng, names = np.random.default_rng(seed), list("abcdefg")
    sample = [random_tree(names, rng).binary() for _ in range(12)]
    sides = [side for tree in sample for side in branches(tree) if 1 < len(side) < 6]
    best = max(
        np.prod([sides.count(side) / 12 for side in four])
        for four in combinations(set(sides), 4)
        if all(a <= b or b <= a or not a & b for a, b in combinations(four, 2))
    )
    tree = summarised([*map(format_newick, sample)]).summary_tree
    assert tree.resolved == 1
    assert np.prod([*tree.support.values()]) == pytest.approx(best)


def test_the_ccd_tree_need_not_have_been_sampled():
    left, right = ["((a,b),c)", "((a,c),b)", "((b,c),a)"], ["((d,e),f)", "((d,f),e)", "((e,f),d)"]
    newicks = [f"({left[i]},{right[j]});" for i, j in [(0, 1), (0, 2), (1, 0), (2, 0)]]
    assert {"ab", "de"} <= clades(summarised(newicks).summary_tree).keys()
    assert not {"ab", "de"} <= clades(summarised(newicks, summary_tree="mcc").summary_tree).keys()


def test_ages_intervals_and_rates():
    newicks = [f"((a[&rate={n}]:{n},b:{n}):{200 - n},c:200);" for n in [*range(1, 20), 100]]
    found = clades(summarised(newicks).summary_tree)
    assert noted(found["ab"], "age") == found["a"].edge_length == 14.5
    assert noted(found["ab"], "age_95%_HPD") == noted(found["a"], "rate_95%_HPD") == [1, 19]
    assert noted(found["a"], "rate") == 14.5


def test_a_clade_older_than_its_parent_gets_the_age_at_which_its_taxa_meet():
    newicks = ["(((a:1,b:1):19,c:20):1,d:21);"] * 18 + ["((a:1,b:1):4,(c:2,d:2):3);"] * 12
    found = clades(summarised(newicks).summary_tree)
    assert [noted(found[name], "age") for name in ("abcd", "abc", "ab")] == [14.6, 14, 1]
    assert found["abc"].edge_length == pytest.approx(0.6)


@pytest.mark.parametrize("method", ["ccd", "mcc", "map", "majority"])
def test_being_an_ancestor_is_part_of_the_topology(method):
    newicks = ["(((p:2,q:2):2)f:2,r:6);"] * 12 + ["(((p:2,q:2):3,f:1):1,r:6);"] * 5
    trees = summarised([*newicks, *["(((p:2,q:2):1,r:3):1)f;"] * 3], summary_tree=method)
    found = clades(trees.summary_tree)
    assert (found["f"].edge_length, noted(found["fpq"], "age")) == (0, 4)
    assert (noted(found["f"], "sampled_ancestor"), noted(found["fpq"], "posterior")) == (0.75, 0.85)
    assert "f (0.75)" in render_svg(trees.sections()[0].blocks[1])


@pytest.mark.parametrize(
    ("kind", "newicks"),
    [
        ("unrooted", ["(a:1,b:1,c:1);"]),
        ("rooted", ["((a,b),c);"]),
        ("rooted", ["(z:5,((p:1,q:1):1,r:9):1);", "(z:5,((p:1,r:9):3,q:1):1);"]),
        ("rooted", ["((a:1,b:2):1,c:7);", "((a:1.5,b:2):1,c:7);"]),
        ("dated", ["((a:0.333333,b:0.333333):0.333333,c:0.666667);"]),
        ("dated", ["((a:1,b:2):1,c:7);", "((a:2,b:3):1,c:8);"]),
    ],
)
def test_the_kind_of_a_tree(kind, newicks):
    assert summarised(newicks).as_dict()["summary_tree"]["kind"] == kind


def test_mrbayes_clock_trees_are_in_time():
    tree = "[&R] [&clockrate={}] ((a:{n}[&B Igr 4],b:{n}[&B Igr 1]):{n}[&B Igr 1],f:{}[&B Igr 1]);"
    found = clades(summarised([tree.format("1e-1", 1, n=1), tree.format(0.2, 7, n=4)]).summary_tree)
    assert [noted(found[name], "age") for name in ("abf", "ab", "f")] == [30, 15, 7.5]
    assert noted(found["a"], "rate") == pytest.approx(0.3)


@given(st.integers(0, 999), st.integers(3, 12), st.data())
def test_any_branch_can_take_the_root(seed, taxa, data):
    tree = random_tree([f"t{i}" for i in range(taxa)], np.random.default_rng(seed))
    side = data.draw(st.sampled_from(sorted(map(sorted, branches(tree)))))
    support = {node: tree.lengths[node] for node in range(taxa, len(tree.parents) - 1)}
    rooted = SummaryTree(tree, support, False).rooted_on(side)
    assert branches(parse_newick(format_newick(rooted.tree))) == pytest.approx(branches(tree))
    halves = rooted.to_dendropy().seed_node.child_nodes()
    assert side in [sorted(tip.taxon.label for tip in half.leaf_iter()) for half in halves]
    for node, value in rooted.support.items():
        halved = rooted.tree.parents[node] == len(tree.parents)
        assert rooted.tree.lengths[node] * (1 + halved) == pytest.approx(value)


def test_the_outgroups_support_is_stated():
    newicks = ["(a:1,b:1,(c:1,(d:1,e:1):1):1);"] * 3 + ["(a:1,c:1,(b:1,(d:1,e:1):1):1);"]
    assert (
        "split has a posterior probability of 0.750"
        in (summarised(newicks, outgroup=["a", "b"]).blocks()[0])
    )
    assert (
        "NOT a clade of this tree, and has a posterior probability of 0.250"
        in (summarised(newicks, outgroup=["a", "c"]).blocks()[0])
    )
    rooted = ["((a:1,b:1):1,(c:1,d:1):1);"] + ["(((a:1,b:1):1,c:2):1,d:3);"] * 3
    assert summarised(rooted, outgroup=["a", "b"]).outgroup_support == 0.25
    with pytest.raises(InputError, match=r"no taxon is named 'aa'\. Is it 'a'"):
        summarised(newicks, outgroup="aa").blocks()


@pytest.mark.parametrize("rogue", ["A", "x"])
def test_a_wandering_taxon_is_named(rogue):
    tree = "((a,b),(c,d),((e,f),(g,h)));"
    trees = summarised([tree.replace(tip, f"({tip},{rogue})") for tip in "aceg"])
    assert trees.rogues.to_dict() == {rogue: 4 * 0.25 + 0.5}


@pytest.mark.parametrize("newick", ["('a b':1,c:2,(d:3,e:4):5);", "(('a b':1,c:2):2,(d:3,e:4):3);"])
def test_the_sample_goes_to_nexus_and_dendropy(tmp_path, newick):
    sample = summarised([newick] * 2).sample
    write_nexus_trees(sample, tmp_path / "trees.nex")
    for trees in (
        sample.to_dendropy(),
        dendropy.TreeList.get(path=tmp_path / "trees.nex", schema="nexus"),
    ):
        assert [tree.is_rooted for tree in trees] == [newick.startswith("((")] * 2
        text = trees[1].as_string("newick", preserve_spaces=True)
        assert branches(parse_newick(text)) == branches(parse_newick(newick))
