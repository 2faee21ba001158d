import dendropy
import numpy as np
import pandas as pd
import pytest
from dendropy.calculate import treecompare

from revwrap.data.chain import Chain
from revwrap.data.newick import parse_newick
from revwrap.data.splits import find_splits
from revwrap.data.tree_traces import format_trees, scan_trees
from revwrap.diagnostics.accuracy import tree_accuracy
from revwrap.diagnostics.consensus import consensus_tree, summary_tree
from revwrap.diagnostics.forest import forest_of
from revwrap.diagnostics.topologies import most_frequent
from revwrap.diagnostics.tree_space import frechet_ess, rf_distances, tree_map
from tests.diagnostics.synthetic import make_runs, some_probabilities, sticky_states, triple_trees


def chain_of(*newicks):
    return Chain(pd.DataFrame(index=range(len(newicks))), *scan_trees(newicks))


def map_tree(chains):
    forest = forest_of(chains)
    return summary_tree(forest, "map"), most_frequent(forest)[1]


def test_the_consensus_has_majority_splits_with_their_mean_lengths():
    chain = chain_of(
        "(a:1,b:1,(c:1,(d:1,e:1):1):2);",
        "(a:2,b:1,(d:1,(c:1,e:1):1):4);",
        "(a:3,b:1,(e:1,(c:1,d:1):1):6);",
        "(a:2,c:1,(b:1,(d:1,e:1):1):9);",
    )
    consensus = consensus_tree([chain])
    assert consensus.newick() == "(a:2,b:1,(c:1,d:1,e:1)0.75:4);"
    assert consensus.resolved == 0.5
    best, count = map_tree([chain])
    assert (best.newick(), count) == ("(a:2,b:1,(c:1,(d:1,e:1)0.5:1)0.75:4);", 1)
    best, count = map_tree([chain.take(np.array([0, 1, 2, 3, 3]))])
    assert (best.newick(), count) == ("(a:2,c:1,(b:1,(d:1,e:1)0.6:1)0.4:9);", 2)


def test_rooted_samples_give_a_rooted_tree_with_mean_ages():
    chain = chain_of("((a:1,b:1):1,'c d':2);", "((a:3,b:3):2,'c d':5);", "((a:1,'c d':1):1,b:2);")
    consensus = consensus_tree([chain])
    assert consensus.newick() == "('c d':3,(a:2,b:2)0.6667:1);"
    tree = dendropy.Tree.get(data=consensus.nexus("consensus"), schema="nexus")
    assert tree.is_rooted
    assert tree.mrca(taxon_labels=["a", "b"]).annotations.get_value("posterior") == "0.6667"


def test_distances_are_those_of_dendropy():
    (chain,) = make_runs(np.random.default_rng(1), some_probabilities(3), 1, 12, rho=0)
    truth = "(t000:1,t001:2,(t002:1,t008:1,t003:.5):3,(t004:1,(t005:1,(t006:1,t007:2):.1):.2):.3);"
    *trees, true = dendropy.TreeList.get(
        data="".join([*format_trees(chain.trees), truth]), schema="newick"
    )
    accuracy = tree_accuracy([chain], parse_newick(truth))
    assert accuracy.rf.tolist() == [treecompare.symmetric_difference(t, true) for t in trees]
    assert accuracy.branch_score == pytest.approx(
        [treecompare.euclidean_distance(t, true) for t in trees]
    )
    pairwise = [[treecompare.symmetric_difference(a, b) for a in trees] for b in trees]
    assert rf_distances(find_splits([chain.trees]).numbers[0]).tolist() == pairwise


def test_tree_ess_is_that_of_a_chain_with_a_known_autocorrelation():
    """A tree is either kept or drawn afresh, so every distance has autocorrelation 0.8^lag."""
    rng = np.random.default_rng(2)
    fresh = sticky_states(rng, 1500, some_probabilities(10), 0)
    kept = fresh[np.maximum.accumulate((rng.random(1500) > 0.8) * np.arange(1500))]
    sizes = [
        frechet_ess(find_splits([triple_trees(s, rng)]).numbers[0]) for s in (fresh, kept, 0 * kept)
    ]
    assert sizes == pytest.approx([1500, 1500 / 9, np.nan], rel=0.2, nan_ok=True)


def test_the_map_of_tree_space_keeps_the_distance_between_two_peaks():
    rng = np.random.default_rng(3)
    first, second = tree_map(find_splits([triple_trees(np.full((9, 4), s), rng) for s in (0, 1)]))
    assert np.linalg.norm(first - second, axis=1) == pytest.approx(8)
