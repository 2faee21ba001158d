import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from revwrap import reference
from revwrap.data.alignment import AMINO_GAP, SYMBOLS, Alignment
from revwrap.data.alignment_files import read_alignment
from revwrap.data.newick import parse_newick, read_tree
from revwrap.data.parameters import Parameters
from revwrap.likelihood.starting_tree import parsimony_length, random_tree, starting_tree
from revwrap.likelihood.tree_likelihood import TreeLikelihood

PRECISIONS = pytest.mark.parametrize(
    ("precision", "tolerance"), [(np.float64, 1e-11), (np.float32, 2e-6)]
)


def random_case(rng, taxa, sites, pairs=0, mean_length=0.1):
    names = tuple(f"t{i}" for i in range(taxa))
    common = np.array([1, 2, 4, 8], dtype=np.uint8)[rng.integers(4, size=sites)]
    other = rng.integers(16, size=(taxa, sites), dtype=np.uint8)
    codes = np.where(rng.random((taxa, sites)) < rng.random(sites) ** 2, other, common)
    parameters = Parameters(
        rng.dirichlet(np.ones(6)),
        rng.dirichlet(np.full(4, 2.0)),
        [None, 0.2, 3.0][rng.integers(3)],
        [0.0, 0.4][rng.integers(2)],
        rng.dirichlet(np.full(16, 2.0)),
        [0.0, 0.7, 1000.0][rng.integers(3)],
    )
    paired = rng.permutation(sites)[: 2 * pairs].reshape(-1, 2)
    alignment = Alignment(names, codes, np.arange(1, sites + 1))
    return alignment, random_tree(names, mean_length, rng), parameters, paired


def stems_and_loops(alignment, pairs, precision=np.float64):
    return TreeLikelihood(alignment, [alignment.unpaired(pairs)[:, None], pairs], precision)


@PRECISIONS
@given(st.integers(0, 2**31), st.integers(3, 9), st.lists(st.booleans(), min_size=1, max_size=3))
def test_partitions_of_either_alphabet_add_up(precision, tolerance, seed, taxa, proteins):
    rng, expected = np.random.default_rng(seed), 0.0
    alignment, tree, nucleotide, _ = random_case(rng, taxa, 18 * len(proteins))
    layout, values = np.split(rng.permutation(alignment.sites)[:, None], len(proteins)), []
    for sites, protein in zip(layout, proteins, strict=True):
        own = dataclasses.replace(nucleotide, rate=rng.lognormal())
        if protein:
            residues = rng.integers(AMINO_GAP, len(SYMBOLS), size=(taxa, 18, 1))
            alignment.codes[:, sites] = np.where(rng.random(residues.shape) < 0.7, 20, residues)
            vectors = rng.exponential(size=190) + 0.01, rng.dirichlet(np.full(20, 5.0))
            own = Parameters(*vectors, own.alpha, own.p_invariant, rate=own.rate)
        values.append(own)
        stretched = dataclasses.replace(tree, lengths=tree.lengths * own.rate)
        unit = dataclasses.replace(own, rate=1.0)
        expected += reference.log_likelihood(alignment.take(sites[:, 0]), stretched, unit)
    found = TreeLikelihood(alignment, layout, precision).log_likelihood(tree, *values)
    assert found == pytest.approx(expected, rel=tolerance, abs=tolerance)


@PRECISIONS
@given(st.integers(0, 2**31), st.integers(3, 12), st.integers(1, 40), st.floats(0, 1))
def test_it_matches_the_reference(precision, tolerance, seed, taxa, sites, paired_share):
    case = random_case(np.random.default_rng(seed), taxa, sites, int(paired_share * sites / 2))
    alignment, tree, parameters, pairs = case
    found = stems_and_loops(alignment, pairs, precision).log_likelihood(
        tree, parameters, parameters.of_stems()
    )
    assert found == pytest.approx(reference.log_likelihood(*case), rel=tolerance, abs=tolerance)


@PRECISIONS
@pytest.mark.parametrize(("taxa", "mean_length"), [(3000, 0.3), (65, 1e-6), (32, 50.0)])
def test_extreme_trees_lose_no_accuracy(precision, tolerance, taxa, mean_length):
    alignment, tree, values, _ = random_case(np.random.default_rng(1), taxa, 17, 0, mean_length)
    parameters = dataclasses.replace(values, alpha=0.5, p_invariant=0.2)
    found = TreeLikelihood(alignment, precision=precision).log_likelihood(tree, parameters)
    expected = reference.log_likelihood(alignment, tree, parameters)
    assert found == pytest.approx(expected, rel=tolerance)


@pytest.mark.parametrize("newick", ["(t0:.1,t1:.3);", "(t0:.1,t1:.2,t2:0,(t3:.1,t4:.1,t5:.3):.2);"])
def test_two_taxa_and_polytomies(newick):
    tree = parse_newick(newick)
    alignment, _, parameters, _ = random_case(np.random.default_rng(2), 6, 30)
    alignment = Alignment(tree.taxa, alignment.codes[: len(tree.taxa)], alignment.columns)
    expected = reference.log_likelihood(alignment, tree, parameters)
    assert TreeLikelihood(alignment).log_likelihood(tree, parameters) == pytest.approx(expected)


def test_categories_add_up_to_each_site():
    alignment, tree, values, pairs = random_case(np.random.default_rng(3), 7, 24, pairs=3)
    parameters = dataclasses.replace(values, alpha=0.5, p_invariant=0.2)
    sites, paired = stems_and_loops(alignment, pairs).category_log_likelihoods(
        tree, parameters, parameters.of_stems()
    )
    for row, site in zip(sites, alignment.unpaired(pairs), strict=True):
        column = Alignment(alignment.taxa, alignment.codes[:, [site]], np.array([1]))
        assert logsumexp(row) == pytest.approx(reference.log_likelihood(column, tree, parameters))
    whole = reference.log_likelihood(alignment, tree, parameters, pairs)
    assert logsumexp(np.vstack([sites, paired]), axis=1).sum() == pytest.approx(whole)


def test_without_double_changes_uniform_doublets_are_independent_sites():
    alignment, tree, values, pairs = random_case(np.random.default_rng(4), 8, 30, pairs=10)
    parameters = Parameters(values.exchangeabilities, doublet_frequencies=np.ones(16), d=0.0)
    paired = stems_and_loops(alignment, pairs).log_likelihood(
        tree, parameters, parameters.of_stems()
    )
    assert paired == pytest.approx(TreeLikelihood(alignment).log_likelihood(tree, parameters))


def test_starting_trees_differ_and_are_parsimonious(examples):
    alignment, rng = read_alignment(examples / "rna.fasta"), np.random.default_rng(5)
    true_length = parsimony_length(alignment, read_tree(examples / "tree.tre", alignment.taxa))
    trees = [starting_tree(alignment, rng) for _ in range(6)]
    assert all(parsimony_length(alignment, tree) <= 1.02 * true_length for tree in trees)
    assert len({tree.parents.tobytes() for tree in trees}) > 1


def test_parsimony_length_by_hand():
    tree = parse_newick("((a,b),c,d);")
    columns = np.array([[0, 0, 1, 1], [0, 1, 0, 1], [0, 1, 2, 3], [4, 0, 0, 0]], dtype=np.uint8)
    assert parsimony_length(Alignment.from_bases(tree.taxa, columns.T), tree) == 1 + 2 + 3 + 0
