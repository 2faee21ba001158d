import numpy as np
import pytest

from revwrap.data.alignment import NO_STATE, Alignment
from revwrap.likelihood.simulation import draw_categories, simulate_characters
from revwrap.likelihood.starting_tree import random_tree
from revwrap.models.rates import process_of


@pytest.fixture(scope="session")
def simulated_blocks():
    """Make (alignment, true tree, each block's sites) from (parameters, characters) pairs.

    A pair's columns are adjacent. A cell is a gap with chance `gaps` x its rate category.
    """

    def simulate(blocks, taxa=6, mean_length=0.1, seed=1, gaps=0.0, tree=None):
        rng = np.random.default_rng(seed)
        if tree is None:
            tree = random_tree(tuple(f"t{i}" for i in range(taxa)), mean_length, rng)
            tree.lengths[:-1] += mean_length / 4
        columns, protein = [], []
        for parameters, count in blocks:
            process = process_of(tree, parameters)
            categories = draw_categories(process, count, rng)
            states = simulate_characters(process, categories, rng)
            if len(process.frequencies) == 16:
                states = np.stack(divmod(states, 4), axis=2).reshape(len(states), -1)
            else:
                states[rng.random(states.shape) < gaps * categories] = NO_STATE
            columns.append(states)
            protein += [len(process.frequencies) == 20] * states.shape[1]
        alignment = Alignment.from_states(tree.taxa, np.hstack(columns), np.array(protein))
        ends = np.cumsum([own.shape[1] for own in columns])
        return alignment, tree, np.split(np.arange(alignment.sites), ends[:-1])

    return simulate


@pytest.fixture(scope="session")
def simulated(simulated_blocks):
    """Make (alignment, true tree) under one process."""

    def simulate(parameters, sites=300, **options):
        return simulated_blocks([(parameters, sites)], **options)[:2]

    return simulate


@pytest.fixture(scope="session")
def oracles(real_data):
    return real_data / "oracles" / "model_selection"
