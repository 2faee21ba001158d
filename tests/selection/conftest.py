import numpy as np
import pytest

from revwrap.data.alignment import Alignment
from revwrap.likelihood.simulation import draw_categories, simulate_sites
from revwrap.likelihood.starting_tree import random_tree


@pytest.fixture(scope="session")
def simulated():
    """Make (alignment, true tree) from parameters."""

    def simulate(parameters, taxa=6, sites=300, mean_length=0.1, seed=1):
        rng = np.random.default_rng(seed)
        tree = random_tree(tuple(f"t{i}" for i in range(taxa)), mean_length, rng)
        tree.lengths[:-1] += mean_length / 4
        bases = simulate_sites(tree, parameters, draw_categories(parameters, sites, rng), rng)
        return Alignment.from_bases(tree.taxa, bases), tree

    return simulate


@pytest.fixture(scope="session")
def oracles(real_data):
    return real_data / "oracles" / "model_selection"
