"""Information criteria and decision theory, with jModelTest's conventions."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from revwrap.data.alignment import ANY_BASE, Alignment
from revwrap.data.tree import Tree
from revwrap.likelihood.starting_tree import parsimony_length
from revwrap.selection.fitting import Fit

CRITERIA = {"aic": "AIC", "aicc": "AICc", "bic": "BIC", "dt": "DT"}
CREDIBLE = 0.95

_BANDS = {2: "substantial", 4: "moderate", 10: "weak", math.inf: "none"}


def sample_size(alignment: Alignment) -> int:
    """The number of sites, but for those with only gaps, which hold no data."""
    return int((alignment.masks != ANY_BASE).any(axis=0).sum())


def score_models(fits: Sequence[Fit], sites: int) -> pd.DataFrame:
    """A row for each fit, all on one topology: each criterion's score, delta and weight.

    If AICc is undefined for any model it is NaN for all, since the rest cannot be ranked alone.
    """
    log_likelihood = np.array([fit.log_likelihood for fit in fits])
    k = np.array([fit.free_parameters for fit in fits])
    aic, bic = 2 * k - 2 * log_likelihood, k * math.log(sites) - 2 * log_likelihood
    aicc = aic + (2 * k * (k + 1) / (sites - k - 1) if sites > k.max() + 1 else math.nan)
    lengths = np.array([fit.tree.lengths for fit in fits])
    probabilities = special.softmax(-bic / 2)
    risk = np.array([np.linalg.norm(lengths - row, axis=1) @ probabilities for row in lengths])
    safety = 1 / np.maximum(risk, 1e-12)
    table = {
        "scheme": [fit.model.scheme for fit in fits],
        "log_likelihood": log_likelihood,
        "parameters": k,
    }
    for name, score in {"aic": aic, "aicc": aicc, "bic": bic, "dt": risk}.items():
        weight = safety / safety.sum() if name == "dt" else special.softmax(-score / 2)
        table |= {name: score, f"{name}_delta": score - score.min(), f"{name}_weight": weight}
    return pd.DataFrame(table, pd.Index([fit.model.name for fit in fits], name="name"))


def ranking(scores: pd.DataFrame, criterion: str) -> pd.DataFrame:
    """The models from best to worst by a defined criterion. Of equals, the smaller comes first."""
    ordered = scores.iloc[np.lexsort((scores["parameters"], scores[criterion].round(6)))]
    weight = ordered[f"{criterion}_weight"]
    table = ordered[["log_likelihood", "parameters", criterion]].assign(
        delta=ordered[f"{criterion}_delta"],
        weight=weight,
        cumulative=weight.cumsum(),
        credible=weight.cumsum() - weight < CREDIBLE,
    )
    if criterion != "dt":  # a risk is not on the scale of a deviance
        table["support"] = np.take(
            list(_BANDS.values()), np.searchsorted([*_BANDS], table["delta"])
        )
    return table


def no_common_mechanism(alignment: Alignment, tree: Tree) -> dict[str, float]:
    """Tuffley and Steel's model, in which each site has its own length for each branch."""
    sites = sample_size(alignment)
    log_likelihood = -(parsimony_length(alignment, tree) + sites) * math.log(4)
    k = (2 * len(alignment.taxa) - 3) * sites
    return {
        "log_likelihood": log_likelihood,
        "parameters": k,
        "aic": 2 * k - 2 * log_likelihood,
        "bic": k * math.log(sites) - 2 * log_likelihood,
    }
