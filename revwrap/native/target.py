"""The posterior density of a position."""

import math

from revwrap.data.arrays import Floats
from revwrap.jit import inner, kernel
from revwrap.likelihood.process import ALPHA, DF, ER, P_INV, PI, D, set_process
from revwrap.likelihood.pruning import score_afresh
from revwrap.likelihood.topology import Topology
from revwrap.native.state import LOG_LENGTH, POSITION_SIZE, State, Status

# Beyond this the priors have no mass to speak of, and the rate matrix would lose precision.
_LARGEST_LOG = 30.0


@inner
def fill_parameters(position: Floats, status: Status, parameters: Floats) -> None:
    """Turn a position into the vector that `set_process` takes."""
    for start, end in ((ER, PI), (PI, ALPHA), (DF, D)):
        vector_sum = 0.0
        for entry in range(start, end):
            parameters[entry] = math.exp(position[entry])
            vector_sum += parameters[entry]
        for entry in range(start, end):
            parameters[entry] /= vector_sum
    parameters[ALPHA] = math.exp(position[ALPHA]) if status.use_gamma else math.inf
    parameters[P_INV] = 1.0 / (1.0 + math.exp(-position[P_INV])) if status.invariant else 0.0
    parameters[D] = math.exp(position[D])


@inner
def tree_length(tree: Topology) -> float:
    length = 0.0
    for node in range(len(tree.lengths)):
        length += tree.lengths[node, 0] + tree.lengths[node, 1] + tree.lengths[node, 2]
    return length / 2.0


@inner
def _log_half_cauchy(value: float) -> float:
    return math.log(2.0 / math.pi) - math.log1p(value**2)


@inner
def log_mu_prior(status: Status, mu: float) -> float:
    """The density of log(mu)."""
    sd = status.log_mu_sd
    return -0.5 * (math.log(mu) / sd) ** 2 - math.log(sd * math.sqrt(2.0 * math.pi))


@inner
def log_prior(position: Floats, status: Status, branches: int) -> float:
    """The prior density of the parameters themselves, less the terms that never change."""
    density = 0.0
    if status.gamma:
        alpha = math.exp(position[ALPHA])
        density += -alpha if status.exponential_shape else _log_half_cauchy(alpha)
    if status.doublet:
        density += _log_half_cauchy(math.exp(position[D]))
    if status.free_tree:
        rate = status.branch_rate
        density += branches * math.log(rate) - rate * math.exp(position[LOG_LENGTH])
        if status.hierarchical:
            density += log_mu_prior(status, branches / rate) - math.log(branches / rate)
    return density


@inner
def _log_jacobian(position: Floats, parameters: Floats, status: Status, branches: int) -> float:
    # For tied exchangeabilities the product over all six also brings in their Dirichlet prior.
    jacobian = position[ALPHA] + position[D]
    for start, end in ((ER, ALPHA), (DF, D)):
        for entry in range(start, end):
            jacobian += math.log(parameters[entry])
    if status.invariant:
        jacobian += math.log(parameters[P_INV]) + math.log1p(-parameters[P_INV])
    if status.free_tree:
        jacobian += branches * position[LOG_LENGTH]
        if status.hierarchical:
            jacobian -= math.log(status.branch_rate)
    return jacobian


@inner
def move_to(state: State, position: Floats) -> float:
    """Take a position, scaling the tree and mu with it, and return the position's log prior."""
    status, lengths = state.status[0], state.pruning.tree.lengths
    factor = math.exp(position[LOG_LENGTH] - state.position[LOG_LENGTH])
    for node in range(len(lengths)):
        for slot in range(3):
            lengths[node, slot] *= factor
    if status.hierarchical:
        status.branch_rate /= factor
    for entry in range(POSITION_SIZE):
        state.position[entry] = position[entry]
    fill_parameters(position, status, state.parameters)
    branches = len(lengths) - 1
    jacobian = _log_jacobian(position, state.parameters, status, branches)
    return log_prior(position, status, branches) + jacobian


@inner
def in_range(position: Floats) -> bool:
    for entry in range(POSITION_SIZE):  # noqa: SIM110 (Numba has no generator expressions)
        if not abs(position[entry]) < _LARGEST_LOG:
            return False
    return True


@kernel
def evaluate(state: State, position: Floats) -> tuple[float, float]:
    """Take a position; return its log prior and its log-likelihood, computed afresh."""
    prior = move_to(state, position)
    set_process(state.pruning.parts, state.parameters)
    return prior, score_afresh(state.pruning)
