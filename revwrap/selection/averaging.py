"""Parameters and splits averaged over models."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from revwrap.data.arrays import Floats
from revwrap.data.splits import find_splits
from revwrap.data.tree import TreeSample
from revwrap.diagnostics.mixing import split_name
from revwrap.progress import progress
from revwrap.selection.fitter_pool import FitterPool
from revwrap.selection.fitting import Fit, Fitter
from revwrap.selection.tree_search import climb

FREQUENCIES = ["fA", "fC", "fG", "fT"]
RATES = ["rAC", "rAG", "rAT", "rCG", "rCT", "rGT"]

_VARIATION = ["pinv(I)", "alpha(G)", "pinv(IG)", "alpha(IG)"]
_ORDER = [*FREQUENCIES, "kappa", "titv", *RATES, *_VARIATION]
_UNRESOLVED = 1e-6  # a shorter branch supports no split


def average_parameters(fits: Sequence[Fit], weights: Floats) -> pd.DataFrame:
    """Each parameter's importance, the weight of the models that have it, and its mean in them."""
    order = _VARIATION if fits[0].model.table else _ORDER
    values = pd.DataFrame(map(_own_parameters, fits), columns=order, dtype=float)
    importance = values.notna().mul(weights, axis=0).sum()
    average = values.mul(weights, axis=0).sum() / importance
    return pd.DataFrame({"importance": importance, "average": average}).rename_axis("parameter")


def _own_parameters(fit: Fit) -> dict[str, float | None]:
    """As jModelTest counts them: rates are relative to GT's, and K80 and HKY have only kappa."""
    model, parameters = fit.model, fit.parameters
    own: dict[str, float | None] = {}
    rates = parameters.exchangeabilities / (parameters.exchangeabilities[-1] or 1.0)
    if not (model.fixed_frequencies or model.table):
        own |= zip(FREQUENCIES, parameters.frequencies, strict=True)
    if model.scheme == "010010":
        a, c, g, t = parameters.frequencies
        own |= {"kappa": rates[1], "titv": rates[1] * (a * g + c * t) / ((a + g) * (c + t))}
    elif model.scheme != "000000":
        free = [i for i in range(5) if model.classes[i] != model.classes[5]]
        own |= {RATES[i]: rates[i] for i in [*free, 5]}
    kind = "I" * model.invariant + "G" * model.gamma
    if model.invariant:
        own[f"pinv({kind})"] = parameters.p_invariant
    if model.gamma:
        own[f"alpha({kind})"] = parameters.alpha
    return own


def split_support(
    pool: FitterPool, fits: Sequence[Fit], weights: Floats, seed: int
) -> pd.DataFrame:
    """Climb to each model's best tree, and give each split the weight of the models that have it.

    The fits share one topology. `in_tree` says whether a split belongs to it.
    """

    def best_tree(fitter: Fitter, fit: Fit) -> Fit:
        peak = climb(fitter, fit, np.random.default_rng(seed))
        advance(1)
        return peak

    with progress(f"Finding the best tree under {len(fits)} models", len(fits)) as advance:
        trees = [fit.tree for fit in pool.map(best_tree, fits)]
    taxa, lengths = pool.alignment.taxa, np.array([tree.lengths for tree in trees])
    splits = find_splits([TreeSample(taxa, np.array([tree.parents for tree in trees]), lengths)])
    resolved = lengths[:, len(taxa) : -1] > _UNRESOLVED
    shares = resolved * (weights / weights.sum())[:, None]
    table = pd.DataFrame(
        {
            "support": np.bincount(splits.numbers[0].ravel(), shares.ravel()).round(12),
            "in_tree": np.isin(range(len(splits)), splits.numbers_in(fits[0].tree)),
            "taxa": [split_name(splits, split) for split in range(len(splits))],
        }
    )
    return table[table["support"] > 0].sort_values("support", ascending=False, ignore_index=True)
