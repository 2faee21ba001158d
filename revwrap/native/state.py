"""The arrays that the sampler's kernels share."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from revwrap.data.arrays import Floats
from revwrap.likelihood.parsimony import Parsimony
from revwrap.likelihood.process import PARAMETER_COUNT
from revwrap.likelihood.pruning import Pruning

Status = Any  # a record of STATUS

# A position holds the logarithm of each parameter (vectors unnormalised, p_inv as its logit) and
# then that of the tree's length.
LOG_LENGTH = PARAMETER_COUNT
POSITION_SIZE = PARAMETER_COUNT + 1
FIXED = -1

STATUS = np.dtype(
    [
        ("log_likelihood", "f8"),
        ("branch_rate", "f8"),
        ("classes", "i8", 6),  # of the exchangeabilities
        ("free_frequencies", "?"),
        ("use_gamma", "?"),
        # The target:
        ("power", "f8"),
        ("sites", "f8"),
        ("free_tree", "?"),
        ("hierarchical", "?"),
        ("log_mu_sd", "f8"),
        ("gamma", "?"),
        ("exponential_shape", "?"),
        ("invariant", "?"),
        ("doublet", "?"),
        ("jump", "?"),
        # How much of each move a generation has:
        ("length_updates", "?"),
        ("interchanges", "?"),
        ("regraft_chance", "f8"),
        ("reconnect_chance", "f8"),
        ("parameter_updates", "i8"),
        ("independent_chance", "f8"),
        ("joint_chance", "f8"),  # the other parameter updates change one coordinate
        ("jumps", "i8"),
        # For tuning:
        ("typical_length", "f8"),
        ("refits", "i8"),  # edges fitted by regrafts so far
    ],
    align=True,
)

# An edge that a regraft makes or removes: its ends, its length, and where the fit of that starts.
EDGE = np.dtype([("node", "i8"), ("other", "i8"), ("length", "f8"), ("guess", "f8")], align=True)


class Proposal(NamedTuple):
    """A normal approximation to the free coordinates' posterior.

    `slots` gives the coordinate that sets each entry of a position, or FIXED. `spread` is a square
    root of the covariance, and `whitening` its inverse.
    """

    slots: NDArray[np.int64]
    centre: Floats
    spread: Floats
    whitening: Floats


class State(NamedTuple):
    """One run. `parameters` follows from `position`, and `status` holds a single record."""

    pruning: Pruning
    parsimony: Parsimony
    proposal: Proposal
    ledger: NDArray[Any]
    position: Floats
    parameters: Floats
    status: NDArray[Any]
