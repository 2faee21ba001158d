"""Quantities that follow from the logged parameters."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from revwrap.data.chain import Chain
from revwrap.diagnostics.mixing import Mixing
from revwrap.models.model import SCHEMES, Model

DOUBLETS = [first + second for first in "ACGT" for second in "ACGT"]


def pooled(chains: Sequence[Chain]) -> pd.DataFrame:
    return pd.concat([chain.values for chain in chains], ignore_index=True)


def doublet_frequencies(samples: pd.DataFrame) -> NDArray[np.float64]:
    """Shape (samples, 16)."""
    return np.array(samples[[f"df[{i + 1}]" for i in range(16)]], order="C")


def double_share_summary(chains: Sequence[Chain]) -> pd.Series:
    """The share of a pair's substitutions that change both bases, summarised as a parameter."""
    traces = [Chain(pd.DataFrame({"share": _double_shares(chain.values)})) for chain in chains]
    return Mixing(traces).parameters.drop(columns="role").iloc[0]


def _double_shares(samples: pd.DataFrame) -> list[float]:
    from revwrap.models.rates import double_share

    rates = np.array(samples[[f"er[{i + 1}]" for i in range(6)]], order="C")
    return list(map(double_share, rates, doublet_frequencies(samples), samples["d"]))


def submodel_probabilities(samples: pd.DataFrame, model: Model) -> pd.DataFrame:
    """The models that a reversible-jump run visited, the most probable first."""
    states = samples.reindex(columns=["submodel", "free_frequencies", "use_gamma"], fill_value=0)
    shares = states.round().astype(int).value_counts(normalize=True)
    visited = [
        Model(SCHEMES[submodel - 1], not free, model.invariant, bool(gamma))
        for submodel, free, gamma in shares.index
    ]
    return pd.DataFrame(
        {
            "scheme": [submodel.scheme for submodel in visited],
            "probability": shares.to_numpy(),
            "cumulative": shares.cumsum().to_numpy(),
        },
        pd.Index([submodel.name for submodel in visited], name="model"),
    )
