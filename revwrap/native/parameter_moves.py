"""Moves of the model's parameters and the tree's length, all together."""

import math

from numpy.random import Generator

from revwrap.data.arrays import Floats
from revwrap.jit import inner
from revwrap.likelihood.process import ALPHA, ER, PI
from revwrap.native.edge_moves import accepts
from revwrap.native.state import FIXED, LOG_LENGTH, POSITION_SIZE, Proposal, State, Status
from revwrap.native.target import log_mu_prior

_DEGREES_OF_FREEDOM = 12.0


@inner
def update_branch_rate(state: State, rng: Generator) -> None:
    """Propose the rate as the branch lengths alone would have it; its prior decides."""
    status, branches = state.status[0], len(state.pruning.facing) - 1
    rate = rng.standard_gamma(float(branches)) / math.exp(state.position[LOG_LENGTH])
    old_prior = log_mu_prior(status, branches / status.branch_rate)
    if accepts(log_mu_prior(status, branches / rate) - old_prior, rng):
        status.branch_rate = rate


@inner
def _log_t_density(proposal: Proposal, position: Floats, offsets: Floats) -> float:
    size = len(proposal.centre)
    for entry in range(POSITION_SIZE):
        slot = proposal.slots[entry]
        if slot != FIXED:
            offsets[slot] = position[entry] - proposal.centre[slot]
    distance = 0.0
    for i in range(size):
        whitened = 0.0
        for j in range(size):
            whitened += proposal.whitening[i, j] * offsets[j]
        distance += whitened**2
    return -0.5 * (_DEGREES_OF_FREEDOM + size) * math.log1p(distance / _DEGREES_OF_FREEDOM)


@inner
def _draw_normal(proposal: Proposal, scale: float, steps: Floats, rng: Generator) -> None:
    size = len(proposal.centre)
    for i in range(size):
        steps[i] = 0.0
    for j in range(size):
        normal = scale * rng.standard_normal()
        for i in range(size):
            steps[i] += proposal.spread[i, j] * normal


@inner
def _draw_one_coordinate(proposal: Proposal, steps: Floats, rng: Generator) -> None:
    size = len(proposal.centre)
    chosen, precision = int(rng.random() * size), 0.0
    for i in range(size):
        steps[i] = 0.0
        precision += proposal.whitening[i, chosen] ** 2
    # The wide range of sizes copes with tails that the normal approximation lacks.
    steps[chosen] = (
        rng.standard_normal() * math.exp(0.5 + 2.0 * rng.random()) / math.sqrt(precision)
    )


@inner
def _keep_submodel(status: Status, position: Floats, old: Floats, means: Floats) -> None:
    """Project a step of the full model onto the present submodel, which leaves it symmetric."""
    for i in range(6):
        members, log_sum = 0, 0.0
        for j in range(6):
            if status.classes[j] == status.classes[i]:
                members, log_sum = members + 1, log_sum + position[ER + j]
        means[i] = log_sum / members
    for i in range(6):
        position[ER + i] = means[i] - means[5]
    if not status.free_frequencies:
        for entry in range(PI, ALPHA):
            position[entry] = old[entry]


@inner
def propose_position(state: State, position: Floats, steps: Floats, rng: Generator) -> float:
    """Fill `position` with a proposal; return the log Hastings ratio. `steps` is scratch."""
    status, proposal, old = state.status[0], state.proposal, state.position
    kind = rng.random()
    independent = kind < status.independent_chance
    if independent:
        half = _DEGREES_OF_FREEDOM / 2.0
        _draw_normal(proposal, math.sqrt(half / rng.standard_gamma(half)), steps, rng)
    elif kind < status.independent_chance + status.joint_chance:
        _draw_normal(proposal, 2.2 / math.sqrt(len(proposal.centre)), steps, rng)
    else:
        _draw_one_coordinate(proposal, steps, rng)
    for entry in range(POSITION_SIZE):
        slot = proposal.slots[entry]
        position[entry] = old[entry]
        if slot != FIXED:
            position[entry] = (proposal.centre[slot] if independent else old[entry]) + steps[slot]
    if status.jump:
        _keep_submodel(status, position, old, steps)
    if not independent:
        return 0.0
    return _log_t_density(proposal, old, steps) - _log_t_density(proposal, position, steps)
