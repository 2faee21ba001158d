from dataclasses import replace

import numpy as np
import pytest

from revwrap import reference
from revwrap.data.alignment import NO_PAIRS
from revwrap.data.alignment_files import read_alignment
from revwrap.data.newick import parse_newick, read_tree
from revwrap.data.parameter_files import read_parameters
from revwrap.data.structure_files import read_paired_alignment, read_structure
from tests.revbayes.cases import PAIRS, small_alignment, small_tree, some_parameters


@pytest.fixture
def score(revbayes, real_data):
    paper = real_data / "paper"

    def score(alignment, pairs=NO_PAIRS, **changes):
        tree = read_tree(paper / "simulation_tree_tunicates.tre", alignment.taxa)
        parameters = replace(read_parameters(paper / "parameters.toml"), **changes)
        return revbayes.log_likelihood(alignment, tree, parameters, pairs)

    return score


@pytest.mark.parametrize(
    ("name", "p_invariant", "expected"),
    [
        ("loop_50.nex", 0, -6379.692115),
        ("loop_50.nex", 0.2, -6380.640480),
        ("tunicate50.fasta", 0, -11031.097501),
    ],
)
def test_gtr_on_the_papers_data(score, real_data, name, p_invariant, expected):
    alignment = read_alignment(real_data / "paper" / name)
    assert score(alignment, p_invariant=p_invariant) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("d", "expected"),
    [
        (0, -3895.933402),
        (0.5, -3826.184556),
        (0.65, -3825.142985),
        (2, -3859.642625),
        (8, -4030.806031),
        (1000, -5668.652825),
    ],
)
def test_doublets_on_the_papers_data(score, real_data, d, expected):
    loops = read_alignment(real_data / "paper/loop_50.nex")
    both, pairs = read_paired_alignment(real_data / "paper/pair_50.nex", loops)
    stems = replace(both, codes=both.codes[:, loops.sites :], columns=both.columns[loops.sites :])
    assert score(stems, pairs - loops.sites, d=d) == pytest.approx(expected, abs=1e-6)


def test_a_half_missing_pair_keeps_its_known_base(score, real_data):
    alignment = read_alignment(real_data / "paper/tunicate50.fasta")
    pairs = read_structure(real_data / "paper/tunicate50.pairs.tsv", alignment)
    assert score(alignment, pairs) == pytest.approx(-10213.286969, abs=1e-6)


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
