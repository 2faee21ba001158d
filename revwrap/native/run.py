"""One native run: its state, its burn-in and its samples."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from revwrap.data.arrays import Floats
from revwrap.data.tree import Tree
from revwrap.likelihood.process import ALPHA, DF, ER, P_INV, PARAMETER_COUNT, PI, D
from revwrap.likelihood.starting_tree import parsimony_sets, starting_tree
from revwrap.likelihood.tree_likelihood import TreeLikelihood
from revwrap.models.analysis import LOG_MU_SD, Analysis
from revwrap.native.adaptation import blend, laplace
from revwrap.native.generation import SAMPLE, advance
from revwrap.native.state import EDGE, FIXED, LOG_LENGTH, POSITION_SIZE, STATUS, Proposal, State
from revwrap.native.target import evaluate

# Past this value of sites x sqrt(taxa), rounding in single precision could reach 0.05 in lnL.
_SINGLE_PRECISION_LIMIT = 500_000

# Cells of the alignment x generations in a call of the kernel, which Ctrl-C cannot interrupt.
_BATCH_WORK = 4_000_000
_BURNIN_EFFORT = 3  # times the usual parameter moves, to learn their posterior sooner
_REFITS_PER_BRANCH = 0.6

Report = Callable[[float], None]


class Samples(NamedTuple):
    """Records of `generation.SAMPLE`, and their trees as in a TreeSample."""

    records: NDArray[Any]
    parents: NDArray[np.int32]
    lengths: Floats


class Run:
    def __init__(self, analysis: Analysis, seed: int) -> None:
        alignment = analysis.alignment
        self.analysis = analysis
        self.rng = np.random.default_rng(seed)
        single = alignment.sites * math.sqrt(len(alignment.taxa)) <= _SINGLE_PRECISION_LIMIT
        precision = np.float32 if single else np.float64
        self._likelihood = TreeLikelihood(
            alignment, [p.characters for p in analysis.partitions], precision
        )
        slots = _slots(analysis)
        size = slots.max() + 1
        self._entries = np.array([list(slots).index(slot) for slot in range(size)], dtype=int)
        self.state = State(
            self._likelihood.pruning,
            parsimony_sets(alignment),
            Proposal(slots, np.zeros(size), np.eye(size), np.eye(size)),
            np.zeros((2, 7), dtype=EDGE),
            np.zeros(POSITION_SIZE),
            np.zeros(PARAMETER_COUNT),
            _initial_status(analysis, size),
        )
        self.status = self.state.status[0]
        tree = analysis.tree or starting_tree(alignment, self.rng)
        self.start_at(tree)
        self._move_to(self.coordinates + self.rng.normal(0.0, 0.3, size))
        self._set_proposal(self.coordinates, np.eye(size) / (1 + alignment.sites / 20))

    def start_at(self, tree: Tree) -> None:
        self._likelihood.set_tree(tree)
        if self.status["free_tree"]:
            self.state.position[LOG_LENGTH] = math.log(tree.length)
            if self.status["hierarchical"]:
                self.status["branch_rate"] = (len(tree.lengths) - 1) / tree.length
        self.refresh()

    @property
    def coordinates(self) -> Floats:
        return self.state.position[self._entries]

    def refresh(self) -> None:
        """Recompute all that follows from the position and the tree."""
        self.status["log_likelihood"] = evaluate(self.state, self.state.position)[1]

    def sample(self, generations: int) -> Samples:
        nodes = len(self.state.pruning.facing) if self.status["free_tree"] else 0
        trees = np.zeros((generations, nodes), dtype=np.int32), np.zeros((generations, nodes))
        samples = Samples(np.zeros(generations, dtype=SAMPLE), *trees)
        advance(self.state, *samples, self.rng)
        return samples

    def batches(self, generations: int, report: Report) -> Iterator[Samples]:
        size = max(1, min(1000, _BATCH_WORK // self.analysis.alignment.codes.size))
        for done in range(0, generations, size):
            yield self.sample(min(size, generations - done))
            report(min(size, generations - done))

    def burn_in(self, generations: int, report: Report) -> None:
        """Find the peak and tune the moves, which then stay as they are."""
        self.status["parameter_updates"] *= _BURNIN_EFFORT
        for share in (0.02, 0.03, 0.05, 0.1, 0.25, 0.55):
            self.settle(round(share * generations), report)
        self.status["parameter_updates"] //= _BURNIN_EFFORT
        if self.analysis.model.jump:
            self._start_jumping()
            list(self.batches(generations // 2, lambda _: report(0)))

    def settle(self, generations: int, report: Report) -> None:
        """Run, keep nothing, and tune the moves to where the run has got to."""
        self.status["refits"] = 0
        records = np.concatenate([batch.records for batch in self.batches(generations, report)])
        if self.status["free_tree"]:
            self._tune_tree_moves(self.status["refits"] / generations)
        if len(self._entries) and not self.status["jump"]:
            # A short window comes early, when the run may still be climbing.
            self._adapt(records[generations // 2 if generations < 30 else 0 :])

    def _tune_tree_moves(self, refits: float) -> None:
        """Hold regrafts to a budget: where they have many candidates, interchanges mix well."""
        status, branches = self.status, len(self.state.pruning.facing) - 1
        status["typical_length"] = math.exp(self.state.position[LOG_LENGTH]) / branches
        chance = status["regraft_chance"] * _REFITS_PER_BRANCH * branches / (refits + 1.0)
        status["regraft_chance"] = status["reconnect_chance"] = np.clip(chance, 0.02, 1.0)

    def _adapt(self, records: NDArray[Any]) -> None:
        """Fit the parameter proposal to the posterior around some recent samples."""
        here, recent = self.coordinates, records["position"][:, self._entries]
        steps = np.linalg.norm(self.state.proposal.whitening, axis=0) ** -1.0
        centre, covariance = laplace(self._move_to, recent.mean(axis=0), steps)
        self._set_proposal(*blend(centre, covariance, recent))
        # Far from the proposal's centre a run would reject every independent draw.
        if self._move_to(here) < self._move_to(centre) - 3 * len(here):
            here = centre
        self._move_to(here)

    def _start_jumping(self) -> None:
        """Leave the full model, to which the proposal was fitted, for reversible jump."""
        self.status["jump"], self.status["jumps"] = True, 6
        self.status["independent_chance"], self.status["joint_chance"] = 0.0, 0.7
        self.status["parameter_updates"] *= 2

    def changing_arrays(self) -> dict[str, NDArray[Any]]:
        """With the random state, all that a checkpoint must hold."""
        state, tree = self.state, self.state.pruning.tree
        return {
            "neighbours": tree.neighbours,
            "edge_lengths": tree.lengths,
            "position": state.position,
            "status": state.status,
            **state.proposal._asdict(),
        }

    def restore(self, saved: Mapping[str, NDArray[Any]]) -> None:
        for name, array in self.changing_arrays().items():
            array[...] = saved[name]
        evaluate(self.state, self.state.position)

    def _move_to(self, coordinates: Floats) -> float:
        position, slots = self.state.position.copy(), self.state.proposal.slots
        position[slots != FIXED] = coordinates[slots[slots != FIXED]]
        prior, self.status["log_likelihood"] = evaluate(self.state, position)
        return prior + self.status["power"] * self.status["log_likelihood"]

    def _set_proposal(self, centre: Floats, covariance: Floats) -> None:
        proposal = self.state.proposal
        proposal.centre[:] = centre
        proposal.spread[:] = np.linalg.cholesky(covariance)
        proposal.whitening[:] = np.linalg.inv(proposal.spread)


def _slots(analysis: Analysis) -> NDArray[np.int64]:
    """Give each free entry of a position a coordinate. A vector's last entry stays at 0."""
    model = analysis.model
    groups = [
        [ER + i for i in range(6) if model.classes[i] == label]
        for label in sorted(set(model.classes) - {model.classes[-1]})
    ]
    for free, entries in (
        (not model.fixed_frequencies, range(PI, ALPHA - 1)),
        (model.gamma, [ALPHA]),
        (model.invariant, [P_INV]),
        (model.doublet, [*range(DF, D - 1), D]),
        (analysis.tree is None, [LOG_LENGTH]),
    ):
        groups += [[entry] for entry in entries if free]
    slots = np.full(POSITION_SIZE, FIXED)
    for slot, group in enumerate(groups):
        slots[group] = slot
    return slots


def _initial_status(analysis: Analysis, coordinates: int) -> NDArray[Any]:
    model, priors, free_tree = analysis.model, analysis.priors, analysis.tree is None
    status = np.zeros(1, dtype=STATUS)
    for name, value in {
        "branch_rate": priors.branch_rate or 1.0,
        "classes": model.classes,
        "free_frequencies": not model.fixed_frequencies,
        "use_gamma": model.gamma,
        "power": 1.0,
        "sites": analysis.alignment.sites,
        "free_tree": free_tree,
        "hierarchical": free_tree and priors.branch_rate is None,
        "log_mu_sd": LOG_MU_SD,
        "gamma": model.gamma,
        "exponential_shape": priors.shape == "exponential",
        "invariant": model.invariant,
        "doublet": model.doublet,
        "length_updates": True,
        "interchanges": True,
        "regraft_chance": 0.5,
        "reconnect_chance": 0.5,
        "parameter_updates": -(-coordinates // 4),
        "independent_chance": 0.75,
        "joint_chance": 0.1,
    }.items():
        status[name] = value
    return status
