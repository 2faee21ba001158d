"""Chains with known answers: autoregressive parameters, and trees made of independent triples."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from revwrap.data.chain import Chain
from revwrap.data.tree import TreeSample


def autoregressive(rng, shape, rho):
    """Standard normal along the last axis, with autocorrelation time (1 + rho) / (1 - rho)."""
    noise = rng.normal(size=shape)
    noise[..., 1:] *= np.sqrt(1 - rho**2)
    return lfilter([1], [1, -rho], noise)


def sticky_states(rng, samples, probabilities, rho):
    """For each row of probabilities, a state that is drawn afresh with probability 1 - rho."""
    shape = samples, len(probabilities)
    fresh = (rng.random((*shape, 1)) > np.cumsum(probabilities, axis=1)[:, :2]).sum(axis=2)
    drawn_at = np.maximum.accumulate((rng.random(shape) > rho) * np.arange(samples)[:, None])
    return np.take_along_axis(fresh, drawn_at, axis=0)


def triple_trees(states, rng):
    """A ladder of triples of taxa. `states` (trees, triples) says which is outside each cherry."""
    trees, k = states.shape
    triple = np.arange(3 * k) // 3
    tips = 3 * k + triple + k * (states[:, triple] == np.arange(3 * k) % 3)
    rungs = 5 * k + np.clip(np.arange(k) - 1, 0, k - 3)
    inner = np.concatenate([4 * k + np.arange(k), rungs, np.arange(5 * k + 1, 6 * k - 2), [-1]])
    parents = np.hstack([tips, np.tile(inner, (trees, 1))]).astype(np.int32)
    lengths = rng.exponential(0.1, parents.shape) * (parents >= 0)
    return TreeSample(tuple(f"t{i:03}" for i in range(3 * k)), parents, lengths)


def make_chain(rng, states, rho=0.5):
    columns = ["Likelihood", "TL", "alpha"]
    values = pd.DataFrame(autoregressive(rng, (3, len(states)), rho).T, columns=columns)
    return Chain(values.rename_axis("Iteration"), triple_trees(states, rng))


def make_runs(rng, probabilities, runs=4, samples=1000, rho=0.5):
    states = (sticky_states(rng, samples, probabilities, rho) for _ in range(runs))
    return [make_chain(rng, run, rho) for run in states]


def some_probabilities(triples):
    return np.random.default_rng(0).dirichlet([0.5] * 3, triples)
