"""Proposals for all the coordinates of a block together."""

import math

from numpy.random import Generator

from revwrap.data.arrays import Floats
from revwrap.jit import inner
from revwrap.native.state import FIXED, TIES, Block, Packed, Proposal

_DEGREES_OF_FREEDOM = 12.0


@inner
def _log_t_density(
    proposal: Proposal, number: int, block: Block, position: Floats, offsets: Floats
) -> float:
    for entry in range(block.start, block.end):
        slot = proposal.slots[entry]
        if slot != FIXED:
            offsets[slot] = position[entry] - proposal.centre[number, slot]
    distance = 0.0
    for i in range(block.size):
        whitened = 0.0
        for j in range(block.size):
            whitened += proposal.whitening[number, i, j] * offsets[j]
        distance += whitened**2
    return -0.5 * (_DEGREES_OF_FREEDOM + block.size) * math.log1p(distance / _DEGREES_OF_FREEDOM)


@inner
def _add_normal(spread: Floats, size: int, scale: float, steps: Floats, rng: Generator) -> None:
    for j in range(size):
        normal = scale * rng.standard_normal()
        for i in range(size):
            steps[i] += spread[i, j] * normal


@inner
def _add_one_coordinate(whitening: Floats, size: int, steps: Floats, rng: Generator) -> None:
    chosen, precision = int(rng.random() * size), 0.0
    for i in range(size):
        precision += whitening[i, chosen] ** 2
    # The wide range of sizes copes with tails that the normal approximation lacks.
    steps[chosen] = (
        rng.standard_normal() * math.exp(0.5 + 2.0 * rng.random()) / math.sqrt(precision)
    )


@inner
def _keep_submodel(packed: Packed, block: Block, position: Floats, means: Floats) -> None:
    """Project a step of the full model onto the present submodel, which leaves it symmetric."""
    for variable in packed.variables[block.first : block.last]:
        start = variable.start
        if variable.jump == TIES:
            for i in range(6):
                members, log_sum = 0, 0.0
                for j in range(6):
                    if variable.classes[j] == variable.classes[i]:
                        members, log_sum = members + 1, log_sum + position[start + j]
                means[i] = log_sum / members
            for i in range(6):
                position[start + i] = means[i] - means[5]
        elif not variable.on and variable.end > start + 1:
            for entry in range(start, variable.end):
                position[entry] = 0.0


@inner
def propose_position(
    packed: Packed,
    proposal: Proposal,
    number: int,
    old: Floats,
    position: Floats,
    steps: Floats,
    rng: Generator,
) -> float:
    """Fill a block's entries of `position`; return the log Hastings ratio. `steps` is scratch."""
    block, kind = packed.blocks[number], rng.random()
    independent, size = kind < block.independent_chance, block.size
    for i in range(size):
        steps[i] = 0.0
    if independent:
        half = _DEGREES_OF_FREEDOM / 2.0
        scale = math.sqrt(half / rng.standard_gamma(half))
        _add_normal(proposal.spread[number], size, scale, steps, rng)
    elif kind < block.independent_chance + block.joint_chance:
        _add_normal(proposal.spread[number], size, 2.2 / math.sqrt(size), steps, rng)
    else:
        _add_one_coordinate(proposal.whitening[number], size, steps, rng)
    for entry in range(block.start, block.end):
        slot = proposal.slots[entry]
        position[entry] = old[entry]
        if slot != FIXED:
            origin = proposal.centre[number, slot] if independent else old[entry]
            position[entry] = origin + steps[slot]
    if block.jumps:
        _keep_submodel(packed, block, position, steps)
    if not independent:
        return 0.0
    backward = _log_t_density(proposal, number, block, old, steps)
    return backward - _log_t_density(proposal, number, block, position, steps)
