"""Effective samples per CPU second, the measure by which samplers are compared."""

from collections.abc import Sequence

import numpy as np

from revwrap.data.chain import Chain
from revwrap.diagnostics.ess import effective_sizes
from revwrap.diagnostics.mixing import aligned


def pooled_sizes(runs: Sequence[np.ndarray]) -> np.ndarray:
    """For arrays of shape (quantities, samples). What never moved counts as one sample a run."""
    return np.fmax(effective_sizes(aligned(runs).astype(float))[0], len(runs))


def parameter_sizes(chains: Sequence[Chain], names: list[str]) -> np.ndarray:
    return pooled_sizes([chain.values[names].to_numpy().T for chain in chains])
