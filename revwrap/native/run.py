"""One native run: its state, its burn-in and its samples."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from revwrap.data.arrays import Floats
from revwrap.data.tree import Tree
from revwrap.likelihood.parts import allocate
from revwrap.likelihood.starting_tree import parsimony_sets, starting_tree
from revwrap.likelihood.topology import NOWHERE, import_tree
from revwrap.native.adaptation import blend, laplace, memories
from revwrap.native.bearings import new_bearings
from revwrap.native.clades import empty_atlas
from revwrap.native.generation import RECORD, Samples, advance, joined
from revwrap.native.packing import Packing
from revwrap.native.revisits import Revisits
from revwrap.native.state import EDGE, FIXED, SPEED, STAYS, Atlas, State, Status, VariableBlock
from revwrap.native.target import make_current, move_block, positions
from revwrap.native.tuning import SAMPLING, start_counting, tune_redraws, tune_tours

# Cells of the alignment x generations in a call of the kernel, which Ctrl-C cannot interrupt.
_BATCH_WORK = 4_000_000
_BURNIN_EFFORT = 3  # times the usual parameter moves, to learn their posterior sooner
_ENOUGH_TO_JUDGE = 30  # generations
_MOST_UPDATES = 60
_FORGETTING = 0.7  # of a block's position, in e-folds a generation

Report = Callable[[float], None]
Windows = tuple[float, ...]
EARLY: Windows = (0.02, 0.03, 0.05, 0.1, 0.2)
LATE: Windows = (0.15, 0.45)
Saved = Mapping[str, NDArray[Any]]


def window_lengths(generations: int, windows: Windows) -> dict[float, int]:
    """By share. A window of one generation would not repay the tuning that follows it."""
    kept = [share for share in windows if share * generations >= 2] or windows[-1:]
    return {share: max(1, round(share * generations)) for share in kept}


class Run:
    def __init__(self, packing: Packing, seed: int) -> None:
        """The run has no state until it is started or restored."""
        self.packing, self.analysis = packing, packing.analysis
        self.rng = np.random.default_rng(seed)
        self.state = State(
            allocate(packing.patterns, packing.precision),
            parsimony_sets(self.analysis.alignment),
            packing.packed(),
            packing.proposal(),
            empty_atlas(len(self.analysis.alignment.taxa)),
            new_bearings(len(self.analysis.alignment.taxa), np.zeros(1, np.uint8)),
            np.zeros((2, 2 * len(self.analysis.alignment.taxa) + 2), dtype=EDGE),
            packing.status(),
        )
        self.status, self.blocks = self.state.status[0], self.state.packed.blocks
        self.leaping = False

    def start(self) -> Run:
        """From a tree and values of its own."""
        self.start_at(self.analysis.tree or starting_tree(self.analysis.alignment, self.rng))
        position = self._position()
        for number in np.flatnonzero(self.blocks["size"]).tolist():
            size, sites = self.blocks[number][["size", "sites"]]
            here, spread = position[self.packing.setters(number)], 0.3
            while self._move(number, here + self.rng.normal(0.0, spread, size)) == -np.inf:
                spread *= 0.8
            self._set_proposal(number, here, np.eye(size) / (1 + sites / 20))
        make_current(self.state)
        return self

    def start_at(self, tree: Tree) -> None:
        """Take a tree, keeping the rate multipliers."""
        packed, binary = self.state.packed, tree.binary()
        import_tree(self.state.pruning.tree, np.array(binary.parents), np.array(binary.lengths))
        speeds = packed.variables[packed.variables["kind"] == SPEED]
        packed.values[speeds["start"]] /= packed.values[speeds["start"]] @ speeds["weight"]
        self.status["branch_rate"] = (len(binary.lengths) - 1) / (tree.length or 1.0)
        self.refresh()

    def refresh(self) -> None:
        """Recompute all that follows from the values and the tree."""
        self.state.packed.stale[:] = True
        make_current(self.state)

    def sample(self, generations: int) -> Samples:
        nodes = len(self.state.pruning.facing) if self.status["free_tree"] else 0
        samples = Samples(
            np.zeros(generations, dtype=RECORD),
            np.zeros((generations, self.packing.free_entries)),
            np.zeros((generations, len(self.packing.jumping)), dtype=np.int64),
            np.zeros((generations, nodes), dtype=np.int32),
            np.zeros((generations, nodes)),
        )
        advance(self.state, samples, self.rng)
        return samples

    def batches(self, generations: int, report: Report) -> Iterator[Samples]:
        size = max(1, min(1000, int(_BATCH_WORK / self.packing.work)))
        for done in range(0, generations, size):
            yield self.sample(min(size, generations - done))
            report(min(size, generations - done))

    def burn_in(self, generations: int, report: Report, windows: Windows = EARLY + LATE) -> Samples:
        """Find the peak and tune the moves; return the last window's samples.

        `windows` are shares of `generations`. After the late ones the moves stay as they are.
        """
        for share, length in window_lengths(generations, windows).items():
            self.status["parameter_effort"] = 1 if share == LATE[-1] else _BURNIN_EFFORT
            samples = self.settle(length, report)
        self.status["parameter_effort"] = 1
        if self.packing.jumping and windows != EARLY and not self.blocks["jumps"].any():
            self._start_jumping()
            list(self.batches(generations // 2, lambda _: report(0)))
        return samples

    def settle(self, generations: int, report: Report) -> Samples:
        """Run, and tune the moves to where the run has got to."""
        start_counting(self.state)
        samples, visited = [], []
        for _ in range(generations):
            samples.append(self.sample(1))
            visited.append(self._position())
            report(1)
        if self.status["free_tree"]:
            tune_tours(self.state, generations, self.leaping)
        # A short window comes early, when the run may still be climbing.
        recent = np.array(visited[generations // 2 if generations < 30 else 0 :])
        adapting = (self.blocks["size"] > 0) & (self.blocks["jumps"] == 0)
        for number in np.flatnonzero(adapting).tolist():
            self._adapt(number, recent[:, self.packing.setters(number)])
            report(0)
        make_current(self.state)
        return joined(samples)

    def settle_tree_moves(self, tours: bool = True, limits: tuple[float, float] = SAMPLING) -> None:
        """Tune only the redraws, and perhaps the tours, briefly."""
        for _ in range(2):
            start_counting(self.state)
            self.sample(2)
            tune_redraws(self.state, 2, limits)
            if tours:
                tune_tours(self.state, 2, self.leaping)

    def use(self, atlas: Atlas, leaping: bool = False) -> None:
        """With `leaping`, tuning leaves distant moves to the atlas, and spends less on the rest."""
        self.leaping = leaping
        self.state = self.state._replace(atlas=atlas)

    def revisit(self, revisits: Revisits) -> None:
        self.state = self.state._replace(
            bearings=new_bearings(len(self.analysis.alignment.taxa), revisits)
        )
        self.status["revisits"] = revisits.max()

    def take_values(self, row: Mapping[str, float]) -> None:
        """Those in a row of a log. A tree must be taken next."""
        packed = self.state.packed
        for parameter in self.analysis.parameters:
            packed.values[self.packing.entries(parameter)] = parameter.read(row)
            if parameter.switch and not parameter.classes:
                packed.variables["on"][self.packing.numbers[parameter]] = row[parameter.switch]

    def lift_short_edges(self) -> None:
        """An optimiser, or a log's rounding, leaves lengths at which no run would be."""
        lengths = self.state.pruning.tree.lengths
        held = self.state.pruning.tree.neighbours != NOWHERE
        np.maximum(lengths, 0.3 / self.status["sites"], out=lengths, where=held)
        self.refresh()

    def saved(self) -> dict[str, NDArray[Any]]:
        """With the random state, all that a checkpoint must hold."""
        return {name: array.copy() for name, array in self._changing_arrays().items()}

    def _changing_arrays(self) -> dict[str, NDArray[Any]]:
        state, tree = self.state, self.state.pruning.tree
        return {
            "neighbours": tree.neighbours,
            "edge_lengths": tree.lengths,
            "present_values": state.packed.values,
            "variables": state.packed.variables,
            "blocks": state.packed.blocks,
            "status": state.status,
            **state.proposal._asdict(),
        }

    def restore(self, saved: Saved) -> None:
        for name, array in self._changing_arrays().items():
            array[...] = saved.get(name, array)
        self.refresh()

    def _adapt(self, number: int, recent: Floats) -> None:
        """Fit a block's proposal to the posterior around some recent samples."""
        position, size = self._position(), recent.shape[1]
        here = position[self.packing.setters(number)]
        if len(recent) >= _ENOUGH_TO_JUDGE:
            _count_updates(self.blocks[number], self.blocks["sites"].mean(), self.status, recent)

        def density(coordinates: Floats) -> float:
            return self._move(number, coordinates, position)

        spread = self.state.proposal.spread[number, :size, :size]
        centre, covariance = laplace(density, recent.mean(axis=0), spread)
        self._set_proposal(number, *blend(centre, covariance, recent))
        # Far from the proposal's centre a run would reject every independent draw.
        density(centre if density(here) < density(centre) - 3 * size else here)

    def _start_jumping(self) -> None:
        """Leave the full model, to which the proposal was fitted, for reversible jump."""
        jumps = self.state.packed.variables["jump"] != STAYS
        for block in self.blocks:
            if jumps[block["first"] : block["last"]].any():
                block["jumps"], block["updates"] = 6, 2 * block["updates"]
                block["fitted_chance"], block["joint_chance"] = 0.0, 0.7

    def _position(self) -> Floats:
        position = np.zeros(len(self.state.packed.values))
        positions(self.state.packed, self.state.pruning.tree.lengths.sum() / 2, position)
        return position

    def _move(self, number: int, coordinates: Floats, position: Floats | None = None) -> float:
        position = self._position() if position is None else position
        start, end = self.blocks["start"][number], self.blocks["end"][number]
        slots = self.packing.slots[start:end]
        np.copyto(position[start:end], coordinates[slots], where=slots != FIXED)
        return move_block(self.state, number, position)

    def _set_proposal(self, number: int, centre: Floats, covariance: Floats) -> None:
        proposal, size = self.state.proposal, len(centre)
        spread = np.linalg.cholesky(covariance)
        proposal.centre[number, :size] = centre
        proposal.spread[number, :size, :size] = spread
        proposal.whitening[number, :size, :size] = np.linalg.inv(spread)


def _count_updates(
    block: VariableBlock, usual_sites: float, status: Status, recent: Floats
) -> None:
    """A block that mixes badly needs more updates, and a small one can afford many."""
    memory, size = np.clip(np.quantile(memories(recent), 0.8), 0.05, 0.99), block["size"]
    if status["parameter_effort"] == 1 or memory > 0.75:
        most = np.clip(1.5 * status["columns"] / block["sites"], 3 + size, _MOST_UPDATES)
        least = max(2, size // 6, min(8, round(1.4 * usual_sites / block["sites"])))
        wanted = block["updates"] * _FORGETTING / -np.log(memory)
        block["updates"] = np.clip(round(wanted), least, most)
