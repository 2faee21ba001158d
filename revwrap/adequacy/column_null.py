"""Replicates whose columns are independent, but each like the data's in rate and base preference.

Real sites prefer some bases. A column of C and T and a column of A and G then look like a base pair
far more often than GTR+G expects, so its replicates would raise an alarm on most real alignments.
Likewise, a lineage that gains G and C changes A to G and T to C together in unrelated columns.
"""

import dataclasses
import itertools
from collections.abc import Iterator

import numpy as np

from revwrap.adequacy.pair_scores import scoring_rates, searched_columns
from revwrap.adequacy.replicates import category_posteriors
from revwrap.data.alignment import MISSING, Alignment
from revwrap.data.arrays import Bases, Floats
from revwrap.data.parameters import Parameters
from revwrap.data.tree import Tree
from revwrap.likelihood.column_scorer import ColumnScorer
from revwrap.likelihood.patterns import distinct_columns
from revwrap.likelihood.simulation import evolve
from revwrap.likelihood.tree_likelihood import TreeLikelihood
from revwrap.models.rates import rate_matrix, transition_matrices

SHORTEST_BRANCH = 1e-6  # a given tree may have no length where the data have a change

# No preference; then each proper subset of the bases, preferred mildly and preferred strongly.
_SUBSETS = np.array(list(itertools.product((0.0, 1.0), repeat=4)))[1:-1]
_PREFERENCES = np.vstack([np.ones(4), np.maximum(_SUBSETS, 0.25), np.maximum(_SUBSETS, 0.03)])
_RATES = np.array([0.002, 0.02, 0.08, 0.2, 0.45, 0.9, 1.6, 2.8, 5.0, 9.0, 18.0, 40.0])

_EM_STEPS = 30
_CELLS_AT_ONCE = 2**22


def column_replicates(
    bases: Bases, tree: Tree, parameters: Parameters, count: int, rng: np.random.Generator
) -> Iterator[Bases]:
    """Each column evolves in a class drawn from its own posterior, and keeps its missing cells."""
    tree = _without_shrinkage(bases, tree, parameters)
    profiles = _PREFERENCES * parameters.frequencies
    profiles /= profiles.sum(axis=1, keepdims=True)
    posteriors = _class_posteriors(bases, tree, parameters, profiles)
    times = np.outer(tree.lengths, _RATES)
    matrices = (rate_matrix(parameters.exchangeabilities, profile, 0.0) for profile in profiles)
    steps = np.hstack(list(map(transition_matrices, matrices, profiles, itertools.repeat(times))))
    steps[:-1] *= _branch_leanings(bases, tree, parameters)[:, None]
    steps /= steps.sum(axis=3, keepdims=True)
    roots = np.repeat(profiles, len(_RATES), axis=0)
    sites, classes = posteriors.shape
    # Each column's probabilities sum to 1, so column k owns the running sums from k to k + 1.
    running, columns = np.cumsum(posteriors), np.arange(sites)
    missing, at_once = bases == MISSING, max(1, _CELLS_AT_ONCE // bases.size)
    for first in range(0, count, at_once):
        size = min(at_once, count - first)
        places = np.searchsorted(running, columns + rng.random((size, sites)))
        drawn = np.clip(places - columns * classes, 0, classes - 1)
        for replicate in np.hsplit(evolve(tree, steps, roots, drawn.ravel(), rng), size):
            yield np.where(missing, np.uint8(MISSING), replicate)


def _without_shrinkage(bases: Bases, tree: Tree, parameters: Parameters) -> Tree:
    """A prior evens branch lengths out, and unrelated columns then change together too rarely."""
    likelihood = TreeLikelihood(Alignment.from_bases(tree.taxa, bases), precision=np.float32)
    lengths = likelihood.fitted_lengths(tree, parameters)
    return dataclasses.replace(tree, lengths=np.maximum(lengths, SHORTEST_BRANCH))


def _branch_leanings(bases: Bases, tree: Tree, parameters: Parameters) -> Floats:
    """How much more than the whole tree each branch favours each change, as [branch, from, to].

    A branch leans towards a base if it has more changes to it than its starting bases explain, and
    if the fast columns hold more of it there. Each sign alone shows only part of a drift, because
    the ancestral bases are inferred under a model that has none. Complementary bases lean alike:
    only that drift mimics pairing, and noise in any other direction would hide chance pairs.
    """
    scorer, changed = ColumnScorer(tree), ~np.eye(4, dtype=bool)
    scorer.set_process(parameters, scoring_rates(parameters))
    ends = scorer.branch_ends(bases, searched_columns(bases))
    by_rate = np.tensordot(ends.sum(axis=(1, 2, 3), where=changed), ends, 1)
    seen = ends.sum(axis=0, dtype=np.float64) * changed + 1e-9
    expected = by_rate.sum(axis=2, keepdims=True, dtype=np.float64) * changed + 1e-9
    for axes in (0, (1, 2)) * 3:  # match the totals of each kind of change and of each branch
        expected *= seen.sum(axis=axes, keepdims=True) / expected.sum(axis=axes, keepdims=True)
    gains = (seen.sum(axis=1) + 1.0) / (expected.sum(axis=1) + 1.0)
    held = by_rate.sum(axis=1) + 5.0
    leanings = gains * held / held.mean(axis=0)
    return np.where(changed, np.sqrt(leanings * leanings[:, ::-1])[:, None], 1.0)


def _class_posteriors(bases: Bases, tree: Tree, parameters: Parameters, profiles: Floats) -> Floats:
    """P(profile and rate | column), as (sites, classes), with the classes' shares fitted by EM."""
    distinct, counts, of_site = distinct_columns(bases)
    distinct, each = np.ascontiguousarray(distinct), np.arange(len(counts))[:, None]
    scorer, found = ColumnScorer(tree), []
    for profile in profiles:
        preferring = dataclasses.replace(parameters, frequencies=profile)
        for rates in _RATES.reshape(-1, 4):
            scorer.set_process(preferring, rates)
            found.append(scorer.by_category(distinct, each))
    logs = np.vstack(found, dtype=np.float64)
    likelihoods = np.exp(np.maximum(logs - logs.max(axis=0), -100.0))
    shares = np.full(len(logs), 0.5 / len(logs))
    shares[: len(_RATES)] += 0.5 / len(_RATES)
    for _ in range(_EM_STEPS):
        shares *= likelihoods @ (counts / (shares @ likelihoods)) / len(of_site)
        shares += 1e-12
    joint = (likelihoods.T * shares)[of_site]
    missing = (bases == MISSING).sum(axis=0)
    if missing.any():
        return category_posteriors(np.log(joint), missing)
    return joint / joint.sum(axis=1, keepdims=True)
