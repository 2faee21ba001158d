"""The arrays that the sampler's kernels share.

The tree's lengths are held in a unit of their own, which each partition's speed turns into
substitutions. Changing one partition's rate then leaves the others' likelihoods as they were.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from revwrap.data.arrays import Floats
from revwrap.likelihood.parsimony import Parsimony
from revwrap.likelihood.parts import Pruning
from revwrap.native.bearings import Bearings

Status = Any  # a record of STATUS
Variable = Any  # of VARIABLE
VariableBlock = Any  # of BLOCK

STATUS = np.dtype(
    [
        ("log_likelihood", "f8"),
        ("unit", "f8"),  # substitutions a site in a held length of 1: the speeds' weighted mean
        ("branch_rate", "f8"),  # of the held lengths' exponential prior
        ("sites", "f8"),  # changes in a held length of 1
        # The target:
        ("power", "f8"),
        ("columns", "f8"),
        ("free_tree", "?"),
        ("fixed_rate", "f8"),  # of the prior of true lengths, or 0 if that has a hyperprior
        ("log_mu_sd", "f8"),
        ("speeds", "i8"),  # how many are free
        # How much of each move a generation has:
        ("length_chance", "f8"),
        ("assign_chance", "f8"),  # that the tree moves with each site held in one rate category
        ("revisits", "i8"),  # further tours, of uncertain and of slow splits
        ("interchanges", "?"),
        ("regraft_chance", "f8"),
        ("reconnect_chance", "f8"),
        ("redraw_effort", "f8"),  # times each clade's own number of tries
        ("parameter_effort", "i8"),  # times each block's own number of updates
        # For tuning:
        ("typical_changes", "f8"),  # on an edge
        ("refits", "i8"),  # edges fitted by regrafts so far
        ("redrawn", "f8"),  # the cost of redraws so far, in edges scored
    ],
    align=True,
)

# A variable's support and prior.
CONSTANT, SIMPLEX, HALF_CAUCHY, EXPONENTIAL, UNIFORM, SPEED, GAMMA, LOGNORMAL = range(8)
# What reversible jump does to it.
STAYS, TIES, EQUALISES, VANISHES = range(4)

VARIABLE = np.dtype(
    [
        ("kind", "i8"),
        ("start", "i8"),  # and end, of its entries in `Packed.values`
        ("end", "i8"),
        ("filler", "i8"),  # the element of a vector whose class takes what the others leave
        ("jump", "i8"),
        ("classes", "i8", 6),  # of exchangeabilities
        ("on", "?"),  # frequencies are free, or rates are gamma
        ("weight", "f8"),  # a speed's share of the sites
        ("hyper", "f8", 20),  # `Parameter.hyper`; UNIFORM is any beta distribution
    ],
    align=True,
)

# The columns of `Packed.uses`, in the order of `Partition.parameters`.
EXCHANGEABILITIES, FREQUENCIES, ALPHA, P_INVARIANT, D, RATE = range(6)

# Variables that move together, and rescore only the partitions that use them.
BLOCK = np.dtype(
    [
        ("first", "i8"),  # and last, exclusive, of its variables
        ("last", "i8"),
        ("start", "i8"),  # and end, of their entries
        ("end", "i8"),
        ("size", "i8"),  # free coordinates
        ("sites", "f8"),
        ("updates", "i8"),
        ("fitted_chance", "f8"),  # of a draw from the fitted approximation
        ("joint_chance", "f8"),  # of a random walk; the other updates change one coordinate
        ("jumps", "i8"),
    ],
    align=True,
)

FIXED = -1

# An edge that a move makes or removes: its ends, the slot that it takes at each, its length, and
# where the fit of that starts.
EDGE = np.dtype(
    [(name, "i8") for name in ("node", "other", "node_slot", "other_slot")]
    + [("length", "f8"), ("guess", "f8")]
)


class Atlas(NamedTuple):
    """Clades seen in burn-in, by their sorted `keys`, and the divisions seen of each.

    Those of clade c run from `starts[c]` to `starts[c + 1]`, and it is redrawn `tries[c]` times a
    generation. Its `porosity` is 2 if it or a half was stuck on one division, and 1 if one was
    slow, if only among scouts. Its `slowness`, up to 1, is how much it is worth making or breaking.

    A division has its two `halves`, the lesser clade first, its chance of being drawn, and
    `guesses` of the true lengths above the clade and above each half. Its `witnesses` have a bit
    for each of the `segments` of burn-in that saw it.
    """

    taxon_keys: NDArray[np.int64]
    keys: NDArray[np.int64]
    starts: NDArray[np.int64]
    tries: Floats
    porosity: NDArray[np.int64]
    slowness: Floats
    halves: NDArray[np.int64]
    chances: Floats
    guesses: Floats
    witnesses: NDArray[np.int64]
    segments: int


class Proposal(NamedTuple):
    """For each block, a normal approximation to the posterior of its coordinates.

    A position has an entry for each of `Packed.values`; see `target.find_position`. `slots` gives
    the coordinate that sets each entry, or FIXED. `spread` is a square root of the covariance, and
    `whitening` its inverse. Blocks are padded to the largest.
    """

    slots: NDArray[np.int64]
    centre: Floats
    spread: Floats
    whitening: Floats


class Packed(NamedTuple):
    """`uses` gives each partition's variables, and `members` marks each block's partitions.

    `scores` are the partitions' log-likelihoods at `values`. Those that are `stale` have the
    process and the messages of a rejected proposal.
    """

    values: Floats
    variables: NDArray[Any]
    blocks: NDArray[Any]
    uses: NDArray[np.int64]
    members: NDArray[np.bool_]
    scores: Floats
    stale: NDArray[np.bool_]


class State(NamedTuple):
    """One run. `status` holds a single record."""

    pruning: Pruning
    parsimony: Parsimony
    packed: Packed
    proposal: Proposal
    atlas: Atlas
    bearings: Bearings
    ledger: NDArray[Any]
    status: NDArray[Any]
