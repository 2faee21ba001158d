import numpy as np

from revwrap.data.newick import parse_newick
from revwrap.data.tree import TreeSample
from revwrap.likelihood.topology import taxon_keys
from revwrap.native.bearings import LIGHT_REVISITS
from revwrap.native.lessons import as_lesson, combined
from revwrap.native.revisits import learn_revisits
from revwrap.native.scouting import held_from_first_tip
from tests.native.prior_draws import taxon_names

TAXA = taxon_names(12)
SLOW, FAST = ("((t1,t2),t3)", "((t1,t3),t2)"), ("((t9,t10),t11)", "((t9,t11),t10)")


def run_of(slow_choices, fast_choices):
    trees = [
        parse_newick(f"(({SLOW[a]},t4),(t0,t5),(t6,(t7,(t8,{FAST[b]}))));").with_taxa(TAXA)
        for a, b in zip(slow_choices, fast_choices, strict=True)
    ]
    parents = np.array([tree.parents for tree in trees])
    return as_lesson([held_from_first_tip(TreeSample(TAXA, parents, np.ones(parents.shape)))])


def learnt(lesson_count):
    rng, keys = np.random.default_rng(1), taxon_keys(len(TAXA))
    runs = [
        run_of(np.cumsum(rng.random(200) < 0.01) % 2, rng.integers(2, size=200)) for _ in "abcd"
    ]
    revisits = learn_revisits([combined(runs)] * lesson_count, len(TAXA))
    return lambda *tips: revisits[np.bitwise_xor.reduce(keys[list(tips)]) % len(revisits)]


def test_after_practice_uncertain_splits_and_their_neighbours_are_revisited_lightly():
    of = learnt(1)
    assert {of(1, 2), of(3), of(9, 10), of(11), of(0, 7)} == {LIGHT_REVISITS}
    assert max(of(0, 5), of(7)) == 0


def test_after_sampling_only_a_slow_split_and_its_neighbours_are_revisited_more():
    of = learnt(2)
    assert min(of(1, 2), of(1, 3), of(3), of(1, 2, 3)) >= LIGHT_REVISITS + 3
    assert max(of(9, 10), of(11)) == LIGHT_REVISITS
    assert max(of(0, 5), of(7)) == 0
