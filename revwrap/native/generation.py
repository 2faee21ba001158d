"""A generation of the sampler: a tour of the tree, then moves of the parameters."""

import math
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from revwrap.jit import inner, kernel
from revwrap.likelihood.process import PARAMETER_COUNT
from revwrap.likelihood.topology import export_tree, forget
from revwrap.native.edge_moves import accepts
from revwrap.native.jumps import propose_jump
from revwrap.native.parameter_moves import propose_position, update_branch_rate
from revwrap.native.state import LOG_LENGTH, POSITION_SIZE, State
from revwrap.native.target import evaluate, in_range, log_prior, move_to, tree_length
from revwrap.native.tour import tour

SAMPLE = np.dtype(
    [
        ("generation", "i8"),
        ("log_likelihood", "f8"),
        ("log_prior", "f8"),
        ("branch_rate", "f8"),
        ("position", "f8", POSITION_SIZE),
        ("parameters", "f8", PARAMETER_COUNT),
        ("classes", "i8", 6),
        ("free_frequencies", "?"),
        ("use_gamma", "?"),
    ],
    align=True,
)


@inner
def _update_parameters(state: State, room: NDArray[np.float64], rng: Generator) -> None:
    status = state.status[0]
    if status.free_tree:
        state.position[LOG_LENGTH] = math.log(tree_length(state.pruning.tree))
        if status.hierarchical:
            update_branch_rate(state, rng)
    proposed, scratch, kept, kept_classes = room[0], room[1], room[2], room[3]
    for entry in range(POSITION_SIZE):
        kept[entry] = state.position[entry]
    prior, stale = move_to(state, kept), False
    for update in range(status.parameter_updates + status.jumps):
        for i in range(6):
            kept_classes[i] = status.classes[i]
        kept_switches = status.free_frequencies, status.use_gamma
        jumping = update >= status.parameter_updates
        if jumping:
            log_ratio = propose_jump(state, proposed, scratch, rng)
        else:
            log_ratio = propose_position(state, proposed, scratch, rng) - prior
        if in_range(proposed):
            new_prior, score = evaluate(state, proposed)
            log_ratio += 0.0 if jumping else new_prior
            stale = not accepts(log_ratio + status.power * (score - status.log_likelihood), rng)
            if not stale:
                prior, status.log_likelihood = new_prior, score
                kept, proposed = proposed, kept
                continue
        for i in range(6):
            status.classes[i] = kept_classes[i]
        status.free_frequencies, status.use_gamma = kept_switches
        move_to(state, kept)
    if stale and status.free_tree:
        evaluate(state, kept)


@inner
def _record(state: State, sample: Any) -> None:
    status = state.status[0]
    sample.log_likelihood, sample.branch_rate = status.log_likelihood, status.branch_rate
    sample.log_prior = log_prior(state.position, status, len(state.pruning.facing) - 1)
    sample.free_frequencies, sample.use_gamma = status.free_frequencies, status.use_gamma
    for entry in range(POSITION_SIZE):
        sample.position[entry] = state.position[entry]
    for entry in range(PARAMETER_COUNT):
        sample.parameters[entry] = state.parameters[entry]
    for entry in range(6):
        sample.classes[entry] = status.classes[entry]


@kernel
def advance(
    state: State,
    samples: NDArray[Any],
    parents: NDArray[np.int32],
    lengths: NDArray[np.float64],
    rng: Generator,
) -> None:
    """Run a generation for each row of `samples`, and record it there.

    `parents` and `lengths` get the trees as in a TreeSample. The state's process and stored
    log-likelihood must be those of its position.
    """
    status, room = state.status[0], np.empty((4, POSITION_SIZE))
    forget(state.parsimony.facing)
    for row in range(len(samples)):
        if status.free_tree:
            tour(state.pruning, state.parsimony, status, state.ledger, rng)
        _update_parameters(state, room, rng)
        _record(state, samples[row])
        if status.free_tree:
            export_tree(state.pruning.tree, parents[row], lengths[row])
