"""The owner of the pruning kernels' arrays."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from revwrap.data.alignment import NO_PAIRS, Alignment, Characters
from revwrap.data.arrays import Floats
from revwrap.data.parameters import Parameters
from revwrap.data.tree import Tree
from revwrap.likelihood.lanes import FOUR, SIXTEEN, WIDTH, aligned_zeros
from revwrap.likelihood.length_fitting import fit_edges
from revwrap.likelihood.patterns import Patterns, site_patterns
from revwrap.likelihood.process import set_process
from revwrap.likelihood.pruning import Pruning, part_dtype, score_afresh
from revwrap.likelihood.topology import NOWHERE, empty_topology, import_tree
from revwrap.models.rates import GAMMA_CATEGORIES

# The square of the floor is still a normal number.
_FLOORS: dict[type, float] = {np.float32: 1e-18, np.float64: 1e-150}
_IMPOSSIBLE_EXPONENT = -1e9
_FITTING_TOURS = 2


def parameter_vector(parameters: Parameters) -> Floats:
    """The flat form that kernels take, laid out as in `likelihood.process`."""
    doublets = parameters.doublet_frequencies
    return np.concatenate(
        [
            parameters.exchangeabilities,
            parameters.frequencies,
            [math.inf if parameters.alpha is None else parameters.alpha, parameters.p_invariant],
            np.full(16, 1 / 16) if doublets is None else doublets,
            [parameters.d or 0.0],
        ]
    )


class TreeLikelihood:
    """Scores one alignment under any tree and parameters. Use one instance per thread.

    Single precision is about twice as fast, and good to about 1e-7 x sites x sqrt(taxa). Trees
    must have the alignment's taxa in its order.
    """

    def __init__(
        self, alignment: Alignment, layout: Sequence[Characters] = (), precision: type = np.float64
    ) -> None:
        pairs = layout[1] if len(layout) > 1 else NO_PAIRS
        self.patterns = site_patterns(alignment, pairs)
        self.pruning = allocate(self.patterns, precision)

    def set_tree(self, tree: Tree) -> None:
        binary = tree.binary()
        import_tree(self.pruning.tree, np.array(binary.parents), np.array(binary.lengths))
        self.pruning.facing[:] = NOWHERE

    def set_parameters(self, *values: Parameters) -> None:
        parameters = values[0]
        if len(values) > 1:
            stems = values[1]
            parameters = replace(parameters, doublet_frequencies=stems.frequencies, d=stems.d)
        set_process(self.pruning.parts, parameter_vector(parameters))
        self.pruning.facing[:] = NOWHERE

    def log_likelihood(self, tree: Tree, *values: Parameters) -> float:
        self.set_tree(tree)
        self.set_parameters(*values)
        return score_afresh(self.pruning)

    def fitted_lengths(self, tree: Tree, parameters: Parameters) -> Floats:
        """Branch lengths near the likeliest, for a binary tree whose own are not far off."""
        self.set_tree(tree)
        self.set_parameters(parameters)
        fit_edges(self.pruning, _FITTING_TOURS)
        return self.pruning.tree.lengths[:, 0] * (tree.parents >= 0)

    def category_log_likelihoods(self, tree: Tree, *values: Parameters) -> list[Floats]:
        """log P(data, rate category) of the unpaired sites and, if there are any, of the pairs.

        Each has shape (sites or pairs, categories + 1). The last column, which index -1 selects,
        is the invariant class. A negligible category may be -inf.
        """
        self.log_likelihood(tree, *values)
        found = []
        for part, patterns in zip(self.pruning.parts, self.patterns, strict=True):
            blocks, categories = part["blocks"], part["categories"]
            states = patterns.allowed.shape[2]
            rows = categories * states
            table = self.pruning.values[part["table"] :][: blocks * (rows + 2) * WIDTH]
            table = table.reshape(blocks, rows + 2, WIDTH).swapaxes(1, 2).reshape(-1, rows + 2)
            terms = (table[:, :rows] * part["coefficients"][:rows]).reshape(-1, categories, states)
            scaled = np.column_stack([terms.sum(axis=2, dtype=np.float64), table[:, rows]])
            with np.errstate(divide="ignore"):
                logs = np.log(np.maximum(scaled, 0.0)) + table[:, -1:].astype(float) * math.log(2)
            found.append(logs[patterns.of_site])
        return found


def allocate(all_patterns: list[Patterns], precision: type) -> Pruning:
    """The arrays for some sites' patterns and, if there is a second entry, some pairs'."""
    taxa = len(all_patterns[0].allowed)
    parts = aligned_zeros(len(all_patterns), part_dtype(precision))
    size = 0
    for part, patterns in zip(parts, all_patterns, strict=True):
        _, count, states = patterns.allowed.shape
        part["floor"] = _FLOORS[precision]
        part["blocks"] = blocks = -(-count // WIDTH)
        part["message_size"] = blocks * GAMMA_CATEGORIES * (states + 1) * WIDTH
        for name, rows in (
            ("weights", 1),
            ("tips", (taxa + 1) * (states + 1)),
            ("messages", (taxa - 2) * GAMMA_CATEGORIES * (states + 1)),
            ("table", GAMMA_CATEGORIES * states + 2),
        ):
            part[name] = size
            size += rows * blocks * WIDTH
    values = aligned_zeros(size, precision)
    for part, patterns in zip(parts, all_patterns, strict=True):
        values[part["weights"] :][: len(patterns.counts)] = patterns.counts
        values[part["tips"] : part["messages"]] = _tip_rows(patterns, part["blocks"]).ravel()
    facing = np.full(2 * taxa - 2, NOWHERE, dtype=np.int32)
    return Pruning(empty_topology(taxa), facing, parts, values, (FOUR, SIXTEEN)[: len(parts)])


def _tip_rows(patterns: Patterns, blocks: int) -> NDArray[np.float32]:
    taxa, count, states = patterns.allowed.shape
    rows = np.ones((taxa + 1, blocks * WIDTH, states + 1), dtype=np.float32)
    shared = patterns.allowed.all(axis=0)
    rows[:taxa, :count, :states] = patterns.allowed
    rows[taxa, :count, :states] = shared
    rows[:, :, states] = 0.0
    rows[taxa, :count, states] = np.where(np.any(shared, axis=1), 0.0, _IMPOSSIBLE_EXPONENT)
    return rows.reshape(taxa + 1, blocks, WIDTH, states + 1).swapaxes(2, 3)
