import numpy as np
import pytest

from revwrap.data.alignment import MISSING, Alignment
from revwrap.likelihood.simulation import draw_categories, simulate_sites
from revwrap.likelihood.starting_tree import random_tree


@pytest.fixture(scope="session")
def simulated():
    """Make (alignment, true tree). A cell is a gap with chance `gaps` x its rate category."""

    def simulate(parameters, taxa=6, sites=300, mean_length=0.1, seed=1, gaps=0.0):
        rng = np.random.default_rng(seed)
        tree = random_tree(tuple(f"t{i}" for i in range(taxa)), mean_length, rng)
        tree.lengths[:-1] += mean_length / 4
        categories = draw_categories(parameters, sites, rng)
        bases = simulate_sites(tree, parameters, categories, rng)
        bases[rng.random(bases.shape) < gaps * categories] = MISSING
        return Alignment.from_bases(tree.taxa, bases), tree

    return simulate


@pytest.fixture(scope="session")
def oracles(real_data):
    return real_data / "oracles" / "model_selection"
