"""The search for the tree of highest likelihood under given models."""

from dataclasses import dataclass, replace

import numpy as np

from revwrap.data.tree import Tree
from revwrap.likelihood.starting_tree import starting_tree
from revwrap.likelihood.topology import export_tree
from revwrap.likelihood.tree_likelihood import TreeLikelihood
from revwrap.progress import progress
from revwrap.selection.climbing import shake, sweep
from revwrap.selection.fitter_pool import FitterPool
from revwrap.selection.fitting import TOLERANCE, Fit, Fitter

SAME_SCORE = 0.05  # trees this close in log-likelihood count as the same peak
INTERCHANGES_ONLY = 0

_PLACES = 6
_LENGTHS_ONLY = -1
_BATCH = 4


@dataclass(frozen=True, eq=False)
class Search:
    """The best fit, and the log-likelihood at which each climb ended."""

    fit: Fit
    peaks: list[float]

    @property
    def times_found(self) -> int:
        return sum(peak > self.fit.log_likelihood - SAME_SCORE for peak in self.peaks)


def search_tree(pool: FitterPool, start: Fit, patience: int, seed: int) -> Search:
    """Climb from `start`, then from parsimony trees and shaken copies of the best tree in turn,
    until `patience` climbs in a row have found nothing better."""

    def restart(fitter: Fitter, number: int) -> Fit:
        rng = np.random.default_rng([seed, number])
        if number % 2:
            return _climb_from(fitter, best, starting_tree(pool.alignment, rng), rng)
        return _climb_from(fitter, best, _shaken(fitter, best, rng), rng)

    best = climb(pool.first, start, np.random.default_rng([seed, 0]))
    peaks, failures = [best.log_likelihood], 0
    with progress(f"Searching for the best tree under {start.name}", patience) as advance:
        while failures < patience:
            numbers = range(len(peaks), len(peaks) + min(_BATCH, patience - failures))
            for fit in list(pool.map(restart, numbers)):
                peaks.append(fit.log_likelihood)
                better = fit.log_likelihood > best.log_likelihood + SAME_SCORE
                advance(-failures if better else 1)
                best, failures = (fit, 0) if better else (best, failures + 1)
    return Search(best, peaks)


def climb(
    fitter: Fitter,
    fit: Fit,
    rng: np.random.Generator,
    places: int = _PLACES,
    tolerance: float = TOLERANCE,
) -> Fit:
    """Rearrange the tree and refit the model in turn. `fit` itself is returned if it is a peak."""
    while True:
        found = _rearranged(fitter, fit, rng, places)
        if found.log_likelihood < fit.log_likelihood + SAME_SCORE:
            return fit
        fit = fitter.fit(fit.models, found, tolerance)


def _climb_from(fitter: Fitter, best: Fit, tree: Tree, rng: np.random.Generator) -> Fit:
    """Climb with the parameters of `best`, which are refitted only if the tree is its rival."""
    found = _rearranged(fitter, Fit(best.estimates, tree), rng, _LENGTHS_ONLY)
    found = _rearranged(fitter, found, rng, _PLACES)
    if found.log_likelihood < best.log_likelihood - 1.0:
        return found
    fit = fitter.fit(best.models, found)
    return (
        climb(fitter, fit, rng) if fit.log_likelihood > found.log_likelihood + SAME_SCORE else fit
    )


def _rearranged(fitter: Fitter, fit: Fit, rng: np.random.Generator, places: int) -> Fit:
    """Sweep with the parameters held, until little is gained."""
    likelihood, score = fitter.likelihood(fit, np.float32), fit.log_likelihood
    likelihood.set_tree(fit.tree)
    likelihood.set_parameters(*fit.partition_values)
    enough = 50.0 if places == _LENGTHS_ONLY else 2 * SAME_SCORE
    while True:
        before, score = score, sweep(likelihood.pruning, fitter.parsimony, places, rng)
        if not score > before + enough:
            return fitter.scored(Fit(fit.estimates, _held_tree(likelihood, fit.tree)))


def _shaken(fitter: Fitter, fit: Fit, rng: np.random.Generator) -> Tree:
    likelihood, tree = fitter.likelihood(fit, np.float32), fit.tree
    likelihood.set_tree(tree)
    short = np.quantile(tree.lengths[len(tree.taxa) : -1], 0.75)
    shake(likelihood.pruning.tree, fitter.parsimony, short, rng)
    return _held_tree(likelihood, tree)


def _held_tree(likelihood: TreeLikelihood, like: Tree) -> Tree:
    tree = replace(like, parents=like.parents.copy(), lengths=like.lengths.copy())
    export_tree(likelihood.pruning.tree, tree.parents, tree.lengths)
    return tree
