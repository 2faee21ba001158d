"""The set of candidate models, and fitting them all on one topology."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from revwrap.data.alignment import Alignment
from revwrap.data.alphabet import AMINO_ACIDS, Alphabet
from revwrap.data.tree import Tree
from revwrap.models.amino_acids import TABLES
from revwrap.models.model import NAMED_SCHEMES, SCHEMES, Model
from revwrap.progress import progress
from revwrap.selection.coordinates import Estimate
from revwrap.selection.distances import logdet_tree
from revwrap.selection.fitter_pool import FitterPool
from revwrap.selection.fitting import Fit, Fitter
from revwrap.selection.nesting import is_nested
from revwrap.selection.subset_data import SubsetData
from revwrap.selection.subset_models import fit_subset, score_subset

# A table that is this far behind in log-likelihood is fitted with the looser tolerance.
_HOPELESS = 100.0
_ROUGHLY = 0.02


def candidate_models(all_schemes: bool = False) -> list[Model]:
    """The 88 standard models, in jModelTest's order, or the 1,624 of all 203 schemes."""
    schemes = SCHEMES if all_schemes else NAMED_SCHEMES
    matrices = [Model(scheme, equal) for scheme in schemes for equal in (True, False)]
    return [form for matrix in matrices for form in _forms(matrix)]


def candidates_for(alphabet: Alphabet, paired: bool, all_schemes: bool = False) -> list[Model]:
    """Every table for amino acids. For nucleotides that are `paired`, the doublet model too."""
    if alphabet == AMINO_ACIDS:
        matrices = [Model.parse(table + suffix) for table in TABLES for suffix in ("", "+F")]
        return [form for matrix in matrices for form in _forms(matrix)]
    return candidate_models(all_schemes) + _forms(Model(doublet=True)) * paired


def _forms(model: Model) -> list[Model]:
    """With and without each kind of rate variation."""
    both = itertools.product((False, True), repeat=2)
    return [replace(model, gamma=gamma, invariant=invariant) for gamma, invariant in both]


def fit_models(pool: FitterPool, topology: Tree, models: Sequence[Model]) -> dict[Model, Fit]:
    """Fit the smaller models first, and start each from the best that is nested in it.

    One with no submodel borrows the lengths of the best so far. So does each later table, from
    the same form of another, since lengths and curvature hardly depend on the table.
    """
    fits = [pool.first.fit(models[0], pool.first.rough_fit(topology))]

    def fit_one(fitter: Fitter, model: Model) -> Fit:
        nested = next((fit for fit in fits if is_nested(fit.model, model)), None)
        if nested is None or model.table:
            like = (fit for fit in fits if _variation(fit.model) == _variation(model))
            if lender := next(like, None if nested else fits[0]):
                found = fitter.fit(model, replace(lender, log_likelihood=-math.inf), _ROUGHLY)
                if found.log_likelihood > fits[0].log_likelihood - _HOPELESS:
                    found = fitter.fit(model, found)
                if nested is None or found.log_likelihood >= nested.log_likelihood:
                    return found
        return fitter.fit(model, nested or fits[0])

    def level_of(model: Model) -> tuple[bool, int]:
        return bool(model.table) and not leads(model), model.free_parameters

    def leads(model: Model) -> bool:
        return model in _forms(models[0])

    with progress(f"Fitting {len(models)} models", len(models) - 1) as advance:
        for _, same in itertools.groupby(sorted(models[1:], key=level_of), level_of):
            level = list(same)
            fits = sorted([*fits, *pool.map(fit_one, level)], key=lambda fit: -fit.log_likelihood)
            advance(len(level))
    by_model = {fit.model: replace(fit, corrections=None) for fit in fits}
    return {model: by_model[model] for model in models}


def _variation(model: Model) -> tuple[bool, bool]:
    return model.gamma, model.invariant


def fit_model(pool: FitterPool, topology: Tree, model: Model) -> Fit:
    """One model, by way of its forms with less rate variation."""
    forms = [form for form in _forms(model) if is_nested(form, model)]
    return fit_models(pool, topology, forms)[model]


def fit_partitioned(pool: FitterPool, topology: Tree | None, models: Sequence[Model]) -> Fit:
    """A model for each of the pool's subsets. Each is first fitted alone, which is far cheaper."""
    if len(models) == 1:
        return fit_model(pool, topology or logdet_tree(pool.alignment), models[0])
    _, pooled = pooled_fit(pool.alignment, topology)
    starts = {own.model.alphabet: own for own in pooled.estimates}

    def alone(_: Fitter, own: tuple[SubsetData, Model]) -> Estimate:
        data, model = own
        return fit_subset(data, pooled.tree, model, starts[model.alphabet]).estimate

    estimates = pool.map(alone, zip(pool.first.subsets, models, strict=True))
    return pool.first.fit(models, Fit(tuple(estimates), pooled.tree))


def pooled_fit(alignment: Alignment, topology: Tree | None) -> tuple[Fitter, Fit]:
    """The nucleotides under GTR+G and the amino acids under LG+F+G, as a start for partitions."""
    protein = alignment.protein
    subsets = [
        SubsetData(alignment, np.flatnonzero(protein == kind)) for kind in np.unique(protein)
    ]
    models = [Model.parse("LG+F+G" if kind else "GTR+G") for kind in np.unique(protein)]
    fitter = Fitter(alignment, subsets)
    return fitter, fitter.fit(
        models, fitter.rough_fit(topology or logdet_tree(alignment)), _ROUGHLY
    )


def likeliest_table(fitter: Fitter, fit: Fit) -> Fit:
    """Refit a protein under the table that scores best with the lengths and rates of `fit`."""
    (data,), (own,) = fitter.subsets, fit.estimates
    tables = [Model.parse(f"{table}+F+G") for table in TABLES]
    best = max(tables, key=lambda model: score_subset(data, fit.tree, own.adapted(model, data)))
    return fitter.fit(best, replace(fit, log_likelihood=-math.inf))
