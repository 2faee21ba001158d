"""Models in which each site has its own process on each branch.

Tuffley and Steel (1997) maximise over every site's own branch lengths. The two GTR models of
Huelsenbeck et al. (2011) integrate each site and branch's own parameters out, which leaves one
transition matrix for every branch. Here those lengths are exponential, and their mean is estimated.
"""

import functools
import math
from dataclasses import replace

import numpy as np
import pandas as pd

from revwrap.data.alignment import Alignment
from revwrap.data.arrays import Floats
from revwrap.data.tree import Tree
from revwrap.likelihood.starting_tree import parsimony_length
from revwrap.models.model import Model
from revwrap.models.rates import EXCHANGE
from revwrap.selection.coordinates import UNFITTED, Estimate, estimates_in, pose
from revwrap.selection.criteria import sample_size
from revwrap.selection.fitting import MOST_STEPS
from revwrap.selection.quasi_newton import maximise
from revwrap.selection.subset_data import SubsetData

TUFFLEY_STEEL, SHARED_MATRIX, OWN_MATRICES = "NCM-JC", "NCM-GTR", "NCM-GTRC"

_PRIOR_DRAWS = 4096  # they fix the mean length to about 0.2%, and no likelihood depends on them


def no_common_mechanism(alignment: Alignment, tree: Tree) -> pd.DataFrame | None:
    """A row for each model, on a binary topology, or None if there are amino acids.

    Parameters that are integrated out are not counted.
    """
    if alignment.protein.any():
        return None
    sites, edges = sample_size(alignment), len(tree.lengths) - 1
    changes = parsimony_length(alignment, tree)
    first = (changes + 1) / (sites * edges)
    shared_score, shared_mean, _ = fit_drawn_lengths(alignment, tree, Model.parse("GTR"), first)
    # The priors treat all bases alike, so the average matrix has Jukes and Cantor's form.
    own_score, as_jc, _ = fit_drawn_lengths(alignment, tree, Model.parse("JC"), first)
    rows = {
        TUFFLEY_STEEL: (-(changes + sites) * math.log(4), edges * sites, math.nan),
        SHARED_MATRIX: (shared_score, 9, shared_mean),
        OWN_MATRICES: (own_score, 1, _mean_length_for(as_jc / (1 + 4 * as_jc / 3))),
    }
    table = pd.DataFrame(rows.values(), list(rows), ["log_likelihood", "parameters", "mean_length"])
    deviance, k = -2 * table["log_likelihood"], table["parameters"]
    return table.assign(aic=deviance + 2 * k, bic=deviance + k * math.log(sites))


def fit_drawn_lengths(
    alignment: Alignment, tree: Tree, model: Model, first_mean: float
) -> tuple[float, float, Estimate]:
    """The highest log-likelihood if all lengths are exponential, their mean, and the matrix."""
    data, edges = SubsetData(alignment, np.arange(alignment.sites)), len(tree.lengths) - 1
    even = replace(tree, lengths=np.append(np.full(edges, first_mean), 0.0))
    problem = pose([data], [UNFITTED.adapted(model, data)], even, free_lengths=True)
    problem = problem._replace(sites=problem.sites._replace(drawn_lengths=True))
    problem.space.ties[:edges] = 0
    score, _, _ = maximise(problem, np.empty((0, 2, len(problem.values))), 1e-4, MOST_STEPS, True)
    return score, float(problem.values[0]), estimates_in(problem, [model])[0]


def chance_of_change(mean_length: float) -> float:
    """That a branch ends in another base than it began, if all its parameters are its own.

    Its exchangeabilities and frequencies are flat Dirichlet, and its matrix has a mean rate of 1.
    """
    return 1 - float(np.mean(1 / (1 - mean_length * _prior_eigenvalues())))


def _mean_length_for(chance: float) -> float:
    low, high = 1e-12, 1e6
    for _ in range(40):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if chance_of_change(middle) < chance else (low, middle)
    return low


@functools.cache
def _prior_eigenvalues() -> Floats:
    rng = np.random.default_rng(0)
    rates = rng.dirichlet(np.ones(6), _PRIOR_DRAWS)[:, EXCHANGE] * (EXCHANGE >= 0)
    shares = rng.dirichlet(np.ones(4), _PRIOR_DRAWS)
    leaving = np.einsum("nij,nj->ni", rates, shares)
    symmetric = rates * np.sqrt(shares[:, :, None] * shares[:, None, :])
    symmetric -= leaving[:, :, None] * np.eye(4)
    return np.linalg.eigvalsh(symmetric) / (leaving * shares).sum(axis=1, keepdims=True)
