"""How much likelier two columns are as a base pair than apart, on one tree."""

import dataclasses
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from revwrap.data.alignment import MISSING, Pairs
from revwrap.data.arrays import Bases, Floats
from revwrap.data.parameters import Parameters
from revwrap.data.tree import Tree
from revwrap.likelihood.column_kernels import Singles, screen_pairs
from revwrap.likelihood.column_scorer import ColumnScorer
from revwrap.models.rates import gamma_rates, rate_matrix, transition_matrices

Columns = NDArray[np.int64]

# The work for each replicate grows with the square of the number of columns that are searched.
MOST_COLUMNS = 2000

# The kind of each doublet: a mismatch, AT, GC or GT.
_KINDS = np.array([0, 0, 0, 1, 0, 0, 2, 0, 0, 2, 0, 3, 1, 0, 3, 0])

_SCREENING_RATE = 2.0  # the columns that vary are the faster ones
_SHORTEST_SCREENED = 1e-4  # keeps the ratios within single precision
_LEAST_SCREENED = 7.0  # log2 of a ratio that is worth computing exactly


class Stems(NamedTuple):
    """A doublet model for any RNA: the odds of each kind of pair against a mismatch, and d."""

    at: float
    gc: float
    gt: float
    d: float

    def on(self, parameters: Parameters) -> Parameters:
        """The model for an alignment with these base frequencies and exchangeabilities."""
        by_chance = np.outer(parameters.frequencies, parameters.frequencies).ravel()
        odds = np.array([1.0, self.at, self.gc, self.gt])[_KINDS]
        return dataclasses.replace(parameters, doublet_frequencies=by_chance * odds, d=self.d)


# Fitted to five Rfam families by benchmarks/generic_stems.py.
GENERIC_STEMS = Stems(at=12.7, gc=22.6, gt=3.41, d=1.63)


class Scored(NamedTuple):
    pairs: Pairs
    scores: Floats


class PairScorer:
    """Scores the data and its replicates alike, on a binary tree. Use one instance per thread."""

    def __init__(self, tree: Tree, parameters: Parameters, stems: Stems = GENERIC_STEMS) -> None:
        rates, doublets = scoring_rates(parameters), stems.on(parameters)
        self._columns, self._pairs = ColumnScorer(tree), ColumnScorer(tree, paired=True)
        self._columns.set_process(parameters, rates)
        self._pairs.set_process(doublets, rates)
        self._parents, self._ratios = tree.parents, _transition_ratios(tree, doublets)

    def candidates(self, bases: Bases) -> Pairs:
        """Each searched column with its most promising partner, if that has any promise.

        The screen treats branches as if the bases at their ends were independent of the other
        branches', which reduces the likelihood ratio to one small matrix product for each.
        """
        columns = searched_columns(bases)
        best, partners = np.full(len(columns), -np.inf, np.float32), np.zeros_like(columns)
        screen_pairs(self._columns.branch_posteriors(bases, columns), self._ratios, best, partners)
        return distinct_pairs(np.column_stack([columns, columns[partners]])[best > _LEAST_SCREENED])

    def log_likelihoods(self, bases: Bases, pairs: Pairs) -> Floats:
        return self._pairs.log_likelihoods(bases, pairs).astype(np.float64)

    def log_ratios(self, bases: Bases, pairs: Pairs) -> Floats:
        """log P(both columns) - log P(one) - log P(the other), all under the doublet model.

        Taking each column's own probability from that model too means that a column gains nothing
        by merely looking like a stem's, with only C and T, say.
        """
        columns, places = np.unique(pairs, return_inverse=True)
        padded = np.hstack([bases, np.full((len(bases), 1), MISSING, dtype=np.uint8)])
        alone = np.column_stack([columns, np.full_like(columns, bases.shape[1])])
        logs = self.log_likelihoods(padded, np.vstack([pairs, alone]))
        return logs[: len(pairs)] - logs[len(pairs) :][places.reshape(-1, 2)].sum(axis=1)

    def substitutions(self, bases: Bases, columns: Columns) -> Floats:
        """For each column, the expected number of changed branches between taxa with a base."""
        ends = self._columns.branch_ends(bases, columns)
        changed = ends.sum(axis=(2, 3), where=~np.eye(4, dtype=bool), dtype=np.float64)
        below = np.zeros((len(self._parents), len(columns)))
        below[: len(bases)] = bases[:, columns] != MISSING
        for node, parent in enumerate(self._parents[:-1]):
            below[parent] += below[node]
        return changed.sum(axis=1, where=((below[:-1] > 0) & (below[:-1] < below[-1])).T)


def scoring_rates(parameters: Parameters) -> Floats:
    """A model with equal rates is no reason to score the data as if they had them."""
    return gamma_rates(float(parameters.alpha or 1.0)) / (1.0 - parameters.p_invariant)


def minority_counts(bases: Bases) -> NDArray[np.int64]:
    """How many taxa have a base other than the commonest, in each column."""
    counts = np.array([(bases == base).sum(axis=0) for base in range(4)])
    return counts.sum(axis=0) - counts.max(axis=0)


def searched_columns(bases: Bases) -> Columns:
    """Those in which two taxa or more depart from the commonest base; at most MOST_COLUMNS."""
    minority = minority_counts(bases)
    most_varied = np.argsort(-minority, kind="stable")[:MOST_COLUMNS]
    return np.sort(most_varied[minority[most_varied] > 1])


def pair_keys(pairs: Pairs) -> NDArray[np.int64]:
    return pairs.min(axis=1) << 32 | pairs.max(axis=1)


def distinct_pairs(pairs: Pairs) -> Pairs:
    return np.column_stack(np.divmod(np.unique(pair_keys(pairs)), 1 << 32))


def _transition_ratios(tree: Tree, parameters: Parameters) -> Singles:
    """P(two changes, as a pair) / P(each alone), as [branch, one column's ends, the other's]."""
    singles, doublets = parameters.frequencies, parameters.doublet_frequencies
    assert doublets is not None
    times = np.maximum(tree.lengths[:-1], _SHORTEST_SCREENED) * _SCREENING_RATE
    alone, together = (
        transition_matrices(
            rate_matrix(parameters.exchangeabilities, frequencies, float(parameters.d or 0.0)),
            frequencies,
            times,
        )
        for frequencies in (singles, doublets)
    )
    # The last branch starts at the root, so it also carries the ratio of the root's frequencies.
    together[-1] *= (doublets / np.outer(singles, singles).ravel())[:, None]
    together = together.reshape(-1, 4, 4, 4, 4).swapaxes(2, 3).reshape(-1, 16, 16)
    ratios = together / (alone.reshape(-1, 16, 1) * alone.reshape(-1, 1, 16))
    return np.ascontiguousarray(ratios, dtype=np.float32)
