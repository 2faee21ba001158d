import numpy as np
import pytest

from revwrap import reference
from revwrap.data.alignment import NO_PAIRS
from revwrap.data.newick import parse_newick
from tests.revbayes.cases import PAIRS, small_alignment, small_tree, some_parameters


@pytest.mark.parametrize("pairs", [NO_PAIRS, PAIRS], ids=["gtr", "doublet"])
@pytest.mark.parametrize("changes", [{}, {"alpha": None}, {"p_invariant": 0}, {"alpha": 1e-2}])
def test_agrees_with_the_reference_on_ambiguous_data(revbayes, pairs, changes):
    case = (small_alignment(), small_tree(), some_parameters(**changes), pairs)
    assert revbayes.log_likelihood(*case) == pytest.approx(
        reference.log_likelihood(*case), abs=1e-7
    )


@pytest.mark.parametrize(
    "newick",
    [
        "(a:0.1,b:0.2);",
        "(a:0.1,b:0.2,c:1e-7,d:0.3,e:0.1);",
        "((a:0,b:0.2):0,c:0.1,(d:0.1,e:0):0.1);",
    ],
)
def test_two_taxa_polytomies_and_zero_lengths(revbayes, newick):
    tree = parse_newick(newick)
    case = (small_alignment(tree.taxa), tree, some_parameters(), NO_PAIRS)
    assert revbayes.log_likelihood(*case) == pytest.approx(
        reference.log_likelihood(*case), abs=1e-7
    )


def test_a_thousand_taxa_do_not_underflow(revbayes):
    taxa = tuple(f"s{i}" for i in range(1000))
    case = (small_alignment(taxa, sites=6), small_tree(taxa), some_parameters(), NO_PAIRS)
    expected = reference.log_likelihood(*case)
    assert expected / 5 < np.log(1e-308)
    assert revbayes.log_likelihood(*case) == pytest.approx(expected, abs=1e-6)
