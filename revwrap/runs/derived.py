"""Quantities that follow from the logged parameters."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from revwrap.data.chain import Chain, elements
from revwrap.diagnostics.mixing import Mixing
from revwrap.models.model import SCHEMES, Model

DOUBLETS = [first + second for first in "ACGT" for second in "ACGT"]


def pooled(chains: Sequence[Chain]) -> pd.DataFrame:
    return pd.concat([chain.values for chain in chains], ignore_index=True)


def doublet_frequencies(samples: pd.DataFrame) -> NDArray[np.float64]:
    """Shape (samples, 16)."""
    return np.array(samples[elements("df", 16)], order="C")


def doublet_summaries(chains: Sequence[Chain]) -> pd.DataFrame:
    """Of d, and of `double_share`: the share of a pair's substitutions that change both bases."""
    traces = [Chain(c.values[["d"]].assign(double_share=_double_shares(c.values))) for c in chains]
    return Mixing(traces).parameters.drop(columns="role")


def _double_shares(samples: pd.DataFrame) -> list[float]:
    from revwrap.models.rates import double_share

    rates = np.array(samples.reindex(columns=elements("er", 6), fill_value=1 / 6), order="C")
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
