"""An analysis's parameters as the flat arrays that kernels take."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from revwrap.data.arrays import Floats
from revwrap.likelihood.patterns import Patterns, site_patterns
from revwrap.models.analysis import Analysis
from revwrap.models.parameter import Parameter
from revwrap.models.priors import LOG_MU_SD
from revwrap.native import state
from revwrap.native.state import BLOCK, FIXED, STATUS, VARIABLE, Packed, Proposal

# Past this value of sites x sqrt(taxa), rounding in single precision could reach 0.05 in lnL.
_SINGLE_PRECISION_LIMIT = 500_000

_KINDS = {
    None: state.CONSTANT,
    "dirichlet": state.SIMPLEX,
    "half-cauchy": state.HALF_CAUCHY,
    "exponential": state.EXPONENTIAL,
    "gamma": state.GAMMA,
    "lognormal": state.LOGNORMAL,
    "uniform": state.UNIFORM,
    "beta": state.UNIFORM,
    "rate shares": state.SPEED,
}
_JUMPS = {"er": state.TIES, "pi": state.EQUALISES, "alpha": state.VANISHES}
_C_T = 4
_COMMON_SPEED = Parameter("rate", "rate shares")


class Packing:
    """What all the runs of an analysis share. Parameters of one scope make a block."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        alignment, self.free_tree = analysis.alignment, analysis.tree is None
        self.patterns = [site_patterns(alignment, p.characters) for p in analysis.partitions]
        single = alignment.sites * math.sqrt(len(alignment.taxa)) <= _SINGLE_PRECISION_LIMIT
        self.precision = np.float32 if single else np.float64
        # With no multipliers, the tree's length moves as one speed that every partition uses.
        common = self.free_tree and not analysis.rate_weights
        self._weights = {_COMMON_SPEED: 1.0} if common else analysis.rate_weights
        self._used = [
            (*partition.parameters[:-1], _COMMON_SPEED if common else partition.rate)
            for partition in analysis.partitions
        ]
        every = dict.fromkeys(parameter for used in self._used for parameter in used)
        self._blocks: dict[str, list[Parameter]] = {}
        for parameter in sorted(every, key=lambda parameter: parameter.role == "rate"):
            if parameter.free:
                self._blocks.setdefault(parameter.scope, []).append(parameter)
        free = [parameter for block in self._blocks.values() for parameter in block]
        self.parameters = free + [parameter for parameter in every if not parameter.free]
        self.numbers = {parameter: number for number, parameter in enumerate(self.parameters)}
        self._starts = np.cumsum([0, *(parameter.size for parameter in self.parameters)])

    def entries(self, parameter: Parameter) -> slice:
        number = self.numbers[parameter]
        return slice(self._starts[number], self._starts[number + 1])

    def setters(self, number: int) -> NDArray[np.intp]:
        """For each of a block's coordinates, an entry that it sets."""
        parameters = list(self._blocks.values())[number]
        start, end = self.entries(parameters[0]).start, self.entries(parameters[-1]).stop
        slots, found = np.unique(self.slots[start:end], return_index=True)
        return start + found[slots != FIXED]

    @property
    def free_entries(self) -> int:
        return sum(parameter.size for parameter in self.parameters if parameter.free)

    @property
    def work(self) -> float:
        """A generation's cost, in distinct cells of nucleotides."""
        return sum(patterns.masks.size * (patterns.states / 4) ** 1.7 for patterns in self.patterns)

    @property
    def jumping(self) -> list[Parameter]:
        return [parameter for parameter in self.parameters if parameter.jumps]

    def packed(self) -> Packed:
        """Fresh arrays, at values from which to start."""
        uses = np.array([[self.numbers[parameter] for parameter in used] for used in self._used])
        variables = np.zeros(len(self.parameters), VARIABLE)
        variables["start"], variables["end"] = self._starts[:-1], self._starts[1:]
        variables["on"] = True
        for variable, parameter in zip(variables, self.parameters, strict=True):
            variable["kind"] = _KINDS[parameter.prior]
            if parameter.free:
                variable["hyper"][: len(parameter.hyper)] = parameter.hyper
            variable["jump"] = _JUMPS[parameter.role] if parameter.jumps else state.STAYS
            variable["classes"] = parameter.classes or 0
            variable["filler"] = self._filler(parameter)
            variable["weight"] = self._weights.get(parameter, 0.0)
        blocks = np.zeros(len(self._blocks), BLOCK)
        members = np.zeros((len(blocks), len(uses)), bool)
        sites = np.array([partition.characters.size for partition in self.analysis.partitions])
        for number, parameters in enumerate(self._blocks.values()):
            first, last = self.numbers[parameters[0]], self.numbers[parameters[-1]] + 1
            start, end = self._starts[first], self._starts[last]
            members[number] = ((first <= uses) & (uses < last)).any(axis=1)
            size, own_sites = self.slots[start:end].max() + 1, sites[members[number]].sum()
            blocks[number] = (
                first,
                last,
                start,
                end,
                size,
                own_sites,
                -(-size // 4),
                0.85,
                0.05,
                0,
            )
        scores, stale = np.zeros(len(uses)), np.ones(len(uses), bool)
        return Packed(self._first_values.copy(), variables, blocks, uses, members, scores, stale)

    def proposal(self) -> Proposal:
        count, size = len(self._blocks), self.slots.max(initial=0) + 1
        identities = np.tile(np.eye(size), (count, 1, 1))
        return Proposal(self.slots, np.zeros((count, size)), identities, identities.copy())

    def status(self) -> NDArray[Any]:
        status = np.zeros(1, dtype=STATUS)
        for name, value in {
            "power": 1.0,
            "columns": self.analysis.alignment.sites,
            "free_tree": self.free_tree,
            "fixed_rate": self.analysis.priors.branch_rate or 0.0,
            "log_mu_sd": LOG_MU_SD,
            "speeds": len(self._weights),
            "length_chance": 1.0,
            "interchanges": True,
            "regraft_chance": 0.5,
            "reconnect_chance": 0.5,
            "redraw_effort": 1.0,
            "parameter_effort": 1,
        }.items():
            status[name] = value
        return status

    @functools.cached_property
    def slots(self) -> NDArray[np.int64]:
        """Each free entry's coordinate in its block. A vector's filler has none."""
        slots = np.full(self._starts[-1], FIXED)
        for parameters in self._blocks.values():
            taken = 0
            for parameter in parameters:
                if parameter.role == "rate" and not self.free_tree:
                    continue
                classes = np.array(parameter.classes or range(parameter.size))
                for label in np.unique(classes):
                    if parameter.size == 1 or label != classes[self._filler(parameter)]:
                        slots[self.entries(parameter)][classes == label] = taken
                        taken += 1
        return slots

    def _filler(self, parameter: Parameter) -> int:
        """An element that is seldom small: C-T, or the commonest state."""
        return (
            _C_T if parameter.classes else int(self._first_values[self.entries(parameter)].argmax())
        )

    @functools.cached_property
    def _first_values(self) -> Floats:
        values = np.concatenate([p.value or np.ones(p.size) for p in self.parameters])
        for used, patterns in zip(self._used, self.patterns, strict=True):
            if used[state.FREQUENCIES].free:
                values[self.entries(used[state.FREQUENCIES])] += _state_counts(patterns)
        for parameter in self.parameters:
            own = values[self.entries(parameter)]
            own /= own.sum() if parameter.labels else 2 if parameter.role == "p_inv" else 1
        return values


def _state_counts(patterns: Patterns) -> list[int]:
    plain = (patterns.masks == 1 << state for state in range(patterns.states))
    return [cells.sum(axis=0) @ patterns.counts for cells in plain]
