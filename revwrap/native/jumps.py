"""Reversible jumps between submodels of GTR+G.

Each function changes the submodel in `status`, fills `position`, and returns the log of the whole
acceptance ratio but for the likelihood.
"""

import math

from numpy.random import Generator

from revwrap.data.arrays import Floats
from revwrap.jit import inner
from revwrap.likelihood.process import ALPHA, ER, PI
from revwrap.native.state import POSITION_SIZE, State, Status


@inner
def _log_split_density(status: Status, shares: Floats, concentration: float) -> float:
    """The symmetric Dirichlet density of the shares within each class, over the flat one."""
    density = 0.0
    for label in range(6):
        members, class_sum, log_sum = 0, 0.0, 0.0
        for i in range(6):
            if status.classes[i] == label:
                members += 1
                class_sum += shares[i]
                log_sum += math.log(shares[i])
        if members > 1:
            density += (concentration - 1.0) * (log_sum - members * math.log(class_sum))
            density += math.lgamma(members * concentration) - math.lgamma(float(members))
            density -= members * math.lgamma(concentration)
    return density


@inner
def _class_mean(status: Status, values: Floats, entry: int) -> float:
    members, class_sum = 0, 0.0
    for i in range(6):
        if status.classes[i] == status.classes[entry]:
            members, class_sum = members + 1, class_sum + values[i]
    return class_sum / members


@inner
def _reassign(state: State, position: Floats, shares: Floats, rng: Generator) -> float:
    """Move one exchangeability to another class, or to a new one.

    The prior is that of class means of a flat Dirichlet. The move draws the hidden shares within
    each class, keeps them while the classes change, and takes the means again.
    """
    status = state.status[0]
    concentration = math.exp(4.0 * rng.random())
    for i in range(6):
        position[i] = rng.standard_gamma(concentration)
    for i in range(6):
        shares[i] = state.parameters[ER + i] * position[i] / _class_mean(status, position, i)
    forward = _log_split_density(status, shares, concentration)

    # Choosing among the classes of the other five, and one new class, is symmetric.
    moved, in_use = int(rng.random() * 6), 0
    for i in range(6):
        if i != moved:
            in_use |= 1 << status.classes[i]
    unused = 0
    while in_use >> unused & 1:
        unused += 1
    present = status.classes[moved] if in_use >> status.classes[moved] & 1 else unused
    label = present
    while label == present or not (label == unused or in_use >> label & 1):
        label = int(rng.random() * 6)
    status.classes[moved] = label

    for i in range(6):
        position[ER + i] = math.log(_class_mean(status, shares, i) / _class_mean(status, shares, 5))
    return _log_split_density(status, shares, concentration) - forward


@inner
def _switch_frequencies(state: State, position: Floats, shares: Floats, rng: Generator) -> float:
    """Equal frequencies win only where free ones are near them, so propose free ones there."""
    status = state.status[0]
    concentration = 1.0 + status.power * status.sites * 0.25 * rng.random() ** 2
    share_sum, log_sum = 0.0, 0.0
    for i in range(4):
        freed = not status.free_frequencies
        shares[i] = rng.standard_gamma(concentration) if freed else state.parameters[PI + i]
        share_sum, log_sum = share_sum + shares[i], log_sum + math.log(shares[i])
    over_prior = (concentration - 1.0) * (log_sum - 4.0 * math.log(share_sum))
    over_prior += math.lgamma(4.0 * concentration) - 4.0 * math.lgamma(concentration)
    over_prior -= math.lgamma(4.0)
    status.free_frequencies = not status.free_frequencies
    for i in range(4):
        position[PI + i] = math.log(shares[i] / shares[3]) if status.free_frequencies else 0.0
    return -over_prior if status.free_frequencies else over_prior


@inner
def _switch_gamma(status: Status, position: Floats, rng: Generator) -> float:
    """While gamma is off its shape follows the prior, so a fresh one is drawn at each switch."""
    uniform = rng.random()
    alpha = -math.log1p(-uniform) if status.exponential_shape else math.tan(math.pi / 2 * uniform)
    position[ALPHA] = math.log(alpha)
    status.use_gamma = not status.use_gamma
    return 0.0


@inner
def propose_jump(state: State, position: Floats, scratch: Floats, rng: Generator) -> float:
    for entry in range(POSITION_SIZE):
        position[entry] = state.position[entry]
    kind = rng.random()
    if kind < 0.1:
        return _switch_frequencies(state, position, scratch, rng)
    if kind < 0.2 and state.status[0].gamma:
        return _switch_gamma(state.status[0], position, rng)
    return _reassign(state, position, scratch, rng)
