"""Choosing a model on one topology, and choosing the model and the tree in turn."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from revwrap.data.alignment import Alignment
from revwrap.data.tree import Tree
from revwrap.models.model import Model
from revwrap.selection.averaging import FREQUENCIES, RATES, average_parameters
from revwrap.selection.candidates import candidate_models, fit_models, likeliest_table, pooled_fit
from revwrap.selection.coordinates import Estimate
from revwrap.selection.criteria import CRITERIA, ranking, sample_size, score_models
from revwrap.selection.distances import logdet_tree
from revwrap.selection.fitter_pool import FitterPool
from revwrap.selection.fitting import Fit
from revwrap.selection.ratio_tests import RatioPath, ratio_paths
from revwrap.selection.tree_search import SAME_SCORE, search_tree

_PATIENCE = 4
_MOST_ROUNDS = 6
_SATURATED = 10.0
_HUGE_RATE = 500.0

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Choice:
    """Every candidate fitted on one topology. `criterion` decides the winner."""

    alignment: Alignment
    fits: dict[Model, Fit]
    criterion: str

    @cached_property
    def scores(self) -> pd.DataFrame:
        return score_models(list(self.fits.values()), sample_size(self.alignment))

    @cached_property
    def rankings(self) -> dict[str, pd.DataFrame]:
        """Of the criteria that are defined."""
        defined = (name for name in CRITERIA if self.scores[name].notna().all())
        return {name: ranking(self.scores, name) for name in defined}

    @cached_property
    def paths(self) -> dict[str, RatioPath]:
        """Among the 88 standard models, so there are none for amino acids."""
        standard = {m: self.fits[m].log_likelihood for m in candidate_models() if m in self.fits}
        return ratio_paths(standard) if standard else {}

    @property
    def doublet_gain(self) -> float | None:
        """How far the best doublet model is ahead of the best other, if it was a candidate."""
        paired = np.array([model.doublet for model in self.fits])
        scores = self.scores["bic" if self.criterion == "dt" else self.criterion]
        return scores[~paired].min() - scores[paired].min() if paired.any() else None

    @property
    def best(self) -> dict[str, str | None]:
        """By criterion, with None for one that is undefined. `hlrt` is the top-down path's."""
        best = dict.fromkeys(CRITERIA) | {name: t.index[0] for name, t in self.rankings.items()}
        return best | {"hlrt": self.paths["top-down"].choice.name if self.paths else None}

    @property
    def winner(self) -> Fit:
        return self.fit_of(self.rankings[self.criterion].index[0])

    @property
    def converged(self) -> bool:
        return all(fit.converged for fit in self.fits.values())

    def fit_of(self, name: str) -> Fit:
        return self.fits[Model.parse(name)]

    @cached_property
    def averages(self) -> dict[str, pd.DataFrame]:
        """Not by decision theory, whose weights leave the worst models a share."""
        fits = list(self.fits.values())
        return {
            name: average_parameters(fits, self.scores[f"{name}_weight"].to_numpy())
            for name in self.rankings
            if name != "dt"
        }

    @property
    def credible(self) -> pd.Series:
        """The weights of the 95% credible set. Decision theory rests on those of BIC."""
        ranked = self.rankings["bic" if self.criterion == "dt" else self.criterion]
        return ranked.loc[ranked["credible"], "weight"]

    def table(self) -> pd.DataFrame:
        """Each model's scores and estimates, the best first."""
        estimates = pd.DataFrame(
            [
                estimates_of(*f.estimates) | {"tree_length": f.tree.length}
                for f in self.fits.values()
            ],
            self.scores.index,
        )
        return self.scores.join(estimates).loc[self.rankings[self.criterion].index]

    def cautions(self) -> Iterator[str]:
        if "aicc" not in self.rankings:
            yield (
                f"AICc is undefined: the {sample_size(self.alignment)} sites are too few for the "
                f"{self.scores['parameters'].max()} parameters of the largest model. The other "
                "criteria assume many more sites than parameters, so take them as a rough guide."
            )
        failed = [fit.model.name for fit in self.fits.values() if not fit.converged]
        if failed:
            yield (
                f"The optimiser did not converge for {', '.join(failed[:10])}"
                f"{' and others' * (len(failed) > 10)}, which may be ranked too low."
            )
        if any(
            table["average"].reindex(RATES).max() > _HUGE_RATE for table in self.averages.values()
        ):
            yield (
                "Some models put the G-T rate at zero, so the averaged rates, which are relative "
                "to it, are arbitrarily large. Use each model's own rates, which sum to 1."
            )
        yield from fit_cautions(self.alignment, self.winner)


def estimates_of(estimate: Estimate) -> dict[str, float]:
    """The exchangeabilities sum to 1. Rate variation that the model lacks is NaN."""
    model, parameters = estimate.model, estimate.parameters
    matrix = [*parameters.frequencies.tolist(), *parameters.exchangeabilities.tolist()]
    return {
        **({} if model.table else dict(zip(FREQUENCIES + RATES, matrix, strict=True))),
        "alpha": parameters.alpha or np.nan,
        "p_invariant": parameters.p_invariant if model.invariant else np.nan,
        **({} if parameters.d is None else {"d": parameters.d}),
    }


def fit_cautions(alignment: Alignment, fit: Fit) -> Iterator[str]:
    """Estimates that the data, or the optimiser, did not determine."""
    if not fit.converged:
        yield f"The estimates under {fit.name} did not converge. Do not rely on them."
    absent = [name for base, name in enumerate("ACGT") if base not in alignment.bases]
    if absent and not alignment.protein.all():
        yield (
            f"The alignment has no {' or '.join(absent)}. Free frequencies put an absent base at "
            "zero, and the rates to and from it mean nothing."
        )
    if saturated := int((fit.tree.lengths > _SATURATED).sum()):
        yield (
            f"Under {fit.name}, {saturated} of the branches are longer than {_SATURATED:g} "
            "substitutions per site. The data cannot measure such lengths, and decision theory "
            "relies on them. Look for misaligned or unrelated sequences."
        )


def choose_on(pool: FitterPool, topology: Tree, models: Sequence[Model], criterion: str) -> Choice:
    return Choice(pool.alignment, fit_models(pool, topology, models), criterion)


def choose_with_search(
    pool: FitterPool, models: Sequence[Model], criterion: str, seed: int
) -> list[Choice]:
    """Select on a LogDet tree, search under the winner, and repeat until the tree stays.

    The choice on each tree is returned, the final one last. Amino acids cost far more, so their
    first tree has already been climbed under a likely table, and their searches are single climbs.
    """
    tree, patience = logdet_tree(pool.alignment), _PATIENCE
    if models[0].table:
        likely = likeliest_table(*pooled_fit(pool.alignment, tree))
        tree, patience = search_tree(pool, likely, 0, seed).fit.tree, 0
    rounds = [choose_on(pool, tree, models, criterion)]
    while len(rounds) < _MOST_ROUNDS:
        winner = rounds[-1].winner
        if len(rounds) > 1 and winner.model == rounds[-2].winner.model:
            return rounds  # this tree came from a search under this model
        found = search_tree(pool, winner, patience, seed).fit
        if found.log_likelihood < winner.log_likelihood + SAME_SCORE:
            return rounds
        rounds.append(choose_on(pool, found.tree, models, criterion))
    log.warning("The tree was still changing after %d rounds; the last is used.", _MOST_ROUNDS)
    return rounds
