import numpy as np
import pytest

from revwrap.data.parameters import Parameters
from revwrap.likelihood.simulation import draw_categories, simulate_characters
from revwrap.models.rates import process_of


@pytest.fixture(scope="session")
def simulated():
    """Columns under one partition's values: so many, or one for each of some rate categories."""

    def simulate(tree, values: Parameters, characters, rng):
        process = process_of(tree, values)
        if np.isscalar(characters):
            characters = draw_categories(process, characters, rng)
        states = simulate_characters(process, characters, rng)
        if len(values.frequencies) == 16:
            return np.dstack(np.divmod(states, 4)).reshape(len(states), -1)
        return states

    return simulate
