"""Turning a run's samples into a Chain."""

import math

import numpy as np
import pandas as pd

from revwrap.data.chain import Chain
from revwrap.data.tree import TreeSample
from revwrap.likelihood.process import ALPHA, DF, ER, P_INV, PI, D
from revwrap.models.analysis import Analysis
from revwrap.models.model import SCHEMES
from revwrap.native.run import Samples


def as_chain(analysis: Analysis, samples: Samples) -> Chain:
    records, parameters = samples.records, samples.records["parameters"]
    prior = records["log_prior"] + _log_prior_constant(analysis)
    columns = {
        "Posterior": records["log_likelihood"] + prior,
        "Likelihood": records["log_likelihood"],
        "Prior": prior,
        "TL": samples.lengths.sum(axis=1),
        "mu": (2 * len(analysis.alignment.taxa) - 3) / records["branch_rate"],
        "alpha": np.exp(records["position"][:, ALPHA]),
        "p_inv": parameters[:, P_INV],
        "d": parameters[:, D],
        "free_frequencies": records["free_frequencies"],
        "use_gamma": records["use_gamma"],
    }
    for name, start, end in (("er", ER, PI), ("pi", PI, ALPHA), ("df", DF, D)):
        columns |= {f"{name}[{i + 1}]": parameters[:, start + i] for i in range(end - start)}
    if analysis.model.jump:
        columns["submodel"] = np.array([_submodel(row) for row in records["classes"].tolist()])
    index = pd.Index(records["generation"], name="Iteration")
    values = pd.DataFrame(
        {name: columns[name] for name in analysis.log_columns}, index, dtype=float
    )
    trees = TreeSample(analysis.alignment.taxa, samples.parents, samples.lengths)
    return Chain(values, trees if analysis.tree is None else None)


def _submodel(labels: list[int]) -> int:
    in_order = list(dict.fromkeys(labels))
    return SCHEMES.index("".join(str(in_order.index(label)) for label in labels)) + 1


def _log_prior_constant(analysis: Analysis) -> float:
    """The flat priors' terms. Tied exchangeabilities count as the flat Dirichlet they average."""
    model = analysis.model
    constant = math.lgamma(6) * (max(model.classes) > 0) + math.lgamma(16) * model.doublet
    constant += math.lgamma(4) * (not model.fixed_frequencies)
    if model.jump:
        constant -= math.log(len(SCHEMES) * 2 * (1 + model.gamma))
    if analysis.tree is None:
        constant -= sum(map(math.log, range(3, 2 * len(analysis.alignment.taxa) - 4, 2)))
    return constant
