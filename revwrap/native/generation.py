"""A generation of the sampler: a tour of the tree, then moves of the parameters."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from revwrap.data.arrays import Floats
from revwrap.jit import inner, kernel
from revwrap.likelihood.assignment import assign_categories, release_categories
from revwrap.likelihood.topology import NOWHERE, export_tree
from revwrap.native.parameter_moves import ROOM_ROWS, update_parameters
from revwrap.native.redraw import SURVEY_ROWS, redraw_clades
from revwrap.native.state import SPEED, STAYS, TIES, State
from revwrap.native.target import log_prior
from revwrap.native.tour import tour

RECORD = np.dtype(
    [("generation", "i8"), ("log_likelihood", "f8"), ("log_prior", "f8"), ("branch_rate", "f8")]
)


class Samples(NamedTuple):
    """A row for each sample, in true units.

    `values` are the free entries of `Packed.values`. `switches` has, for each variable that jumps,
    whether it is on, or its classes as the digits of a number in base 6. `parents` and `lengths`
    hold the trees as in a TreeSample.
    """

    records: NDArray[Any]
    values: Floats
    switches: NDArray[np.int64]
    parents: NDArray[np.int32]
    lengths: Floats


def joined(batches: Sequence[Samples]) -> Samples:
    return Samples._make(map(np.concatenate, zip(*batches, strict=True)))


@inner
def _record(state: State, samples: Samples, row: int) -> None:
    packed, status, record = state.packed, state.status[0], samples.records[row]
    record.log_likelihood = status.log_likelihood
    record.log_prior = log_prior(packed, status, state.pruning.tree)
    record.branch_rate = status.branch_rate / status.unit
    for entry in range(samples.values.shape[1]):
        samples.values[row, entry] = packed.values[entry]
    column = 0
    for variable in packed.variables:
        if variable.kind == SPEED:
            samples.values[row, variable.start] /= status.unit
        if variable.jump != STAYS:
            digits = 0
            for i in range(6):
                digits = 6 * digits + variable.classes[i]
            samples.switches[row, column] = digits if variable.jump == TIES else variable.on
            column += 1
    if status.free_tree:
        export_tree(state.pruning.tree, samples.parents[row], samples.lengths[row])
        for node in range(samples.lengths.shape[1]):
            samples.lengths[row, node] *= status.unit


@kernel
def advance(state: State, samples: Samples, rng: Generator) -> None:
    """Run a generation from a current state for each row of `samples`, and record it there."""
    status, room = state.status[0], np.empty((ROOM_ROWS, len(state.packed.values)))
    width = max(len(state.atlas.keys), len(state.pruning.facing))
    survey, stamp = np.full((SURVEY_ROWS, width), NOWHERE), int(np.intp(0))
    for row in range(len(samples.records)):
        if status.free_tree:
            assigned = status.power == 1.0 and rng.random() < status.assign_chance
            if assigned:
                status.log_likelihood = assign_categories(state.pruning, rng)
            for number in range(1 + status.revisits):
                tour(state, number, rng)
            if len(state.atlas.keys):
                stamp = redraw_clades(state, survey, stamp, rng)
            if assigned:
                status.log_likelihood = release_categories(state.pruning)
        update_parameters(state, room, rng)
        _record(state, samples, row)
