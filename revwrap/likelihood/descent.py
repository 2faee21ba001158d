"""The kernel that evolves sites down a tree."""

import numpy as np
from numpy.typing import NDArray

from revwrap.data.arrays import Floats
from revwrap.jit import kernel


@kernel
def descend(
    parents: NDArray[np.int32],
    cumulative: Floats,
    classes: NDArray[np.int64],
    rng: np.random.Generator,
) -> NDArray[np.uint8]:
    """Draw the states of every node, with shape (nodes, sites).

    `cumulative` has shape (nodes, classes, states, states): the running sums of each row of the
    transition matrix into a node, and for the root those of its frequencies, in row 0. `classes`
    gives each site's class.
    """
    nodes, sites, count = len(parents), len(classes), cumulative.shape[3]
    states = np.zeros((nodes + 1, sites), dtype=np.uint8)  # the root's parent -1 is in state 0
    for node in range(nodes - 1, -1, -1):
        above, sums = states[parents[node]], cumulative[node]
        for site in range(sites):
            draw, state = rng.random(), 0
            row = sums[classes[site], above[site]]
            for boundary in range(count - 1):
                state += draw >= row[boundary]
            states[node, site] = state
    return states[:nodes]
