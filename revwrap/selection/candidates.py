"""The set of candidate models, and fitting them all on one topology."""

import functools
from collections.abc import Sequence
from dataclasses import replace

from revwrap.data.tree import Tree
from revwrap.models.model import NAMED_SCHEMES, SCHEMES, Model
from revwrap.progress import progress
from revwrap.selection.fitter_pool import FitterPool
from revwrap.selection.fitting import Fit, Fitter


def candidate_models(all_schemes: bool = False) -> list[Model]:
    """The 88 standard models, in jModelTest's order, or the 1,624 of all 203 schemes."""
    return [
        Model(scheme, equal, invariant, gamma)
        for scheme in (SCHEMES if all_schemes else NAMED_SCHEMES)
        for equal in (True, False)
        for gamma in (False, True)
        for invariant in (False, True)
    ]


def is_nested(small: Model, large: Model) -> bool:
    """Whether `small` is `large` with some constraints, or none."""
    return (
        small.fixed_frequencies >= large.fixed_frequencies
        and small.invariant <= large.invariant
        and small.gamma <= large.gamma
        and _merges(small.scheme, large.scheme)
    )


@functools.cache
def _merges(coarse: str, fine: str) -> bool:
    return len(set(zip(coarse, fine, strict=True))) == len(set(fine))


def fit_models(pool: FitterPool, topology: Tree, models: Sequence[Model]) -> dict[Model, Fit]:
    """Fit the smaller models first, and start each from the best that is nested in it."""
    rough = pool.first.rough_fit(topology)
    fits: list[Fit] = []

    def fit_one(fitter: Fitter, model: Model) -> Fit:
        return fitter.fit(model, next((f for f in fits if is_nested(f.model, model)), rough))

    with progress(f"Fitting {len(models)} models", len(models)) as advance:
        for size in sorted({model.free_parameters for model in models}):
            level = [model for model in models if model.free_parameters == size]
            fits = sorted([*fits, *pool.map(fit_one, level)], key=lambda fit: -fit.log_likelihood)
            advance(len(level))
    by_model = {fit.model: replace(fit, corrections=None) for fit in fits}
    return {model: by_model[model] for model in models}


def fit_model(pool: FitterPool, topology: Tree, model: Model) -> Fit:
    """One model, by way of its forms with less rate variation."""
    forms = [
        replace(model, gamma=bool(gamma), invariant=bool(invariant))
        for gamma in range(1 + model.gamma)
        for invariant in range(1 + model.invariant)
    ]
    return fit_models(pool, topology, forms)[model]
