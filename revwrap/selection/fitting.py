"""Maximum-likelihood branch lengths and parameters of one model on one topology.

Every model uses the same coordinates: the square root, roughly, of each branch length,
exchangeability and frequency, of 1 / alpha and of the invariant share. Their standard errors then
hardly depend on their values, and a boundary at zero is an ordinary peak. A model is the subspace
in which the optimiser may move.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from revwrap.data.alignment import Alignment
from revwrap.data.arrays import Floats
from revwrap.data.parameters import Parameters
from revwrap.data.tree import Tree
from revwrap.likelihood.derivatives import (
    ALPHA,
    ER,
    P_INV,
    PARAMETER_COUNT,
    PI,
    parameter_vector,
    score_with_gradient,
)
from revwrap.likelihood.length_fitting import LONGEST, SHORTEST
from revwrap.likelihood.starting_tree import parsimony_length
from revwrap.likelihood.tree_likelihood import TreeLikelihood
from revwrap.models.model import Model
from revwrap.selection.quasi_newton import Corrections, Guess, Peak, maximise

LARGEST_ALPHA = 1e7

_SIZE = P_INV + 1
# The limits of the exchangeabilities and frequencies before division by their sums, then of
# 1 / alpha and the invariant share.
_LEAST = np.array([1e-8] * ALPHA + [1 / LARGEST_ALPHA, 1e-9])
_MOST = np.array([1e6] * ALPHA + [100.0, 0.9999])


@dataclass(frozen=True, eq=False)
class Fit:
    """`corrections` holds what the optimiser learnt about the curvature on this topology."""

    model: Model
    tree: Tree
    parameters: Parameters
    log_likelihood: float
    converged: bool = True
    corrections: Corrections | None = None

    @property
    def free_parameters(self) -> int:
        return self.model.free_parameters + len(self.tree.lengths) - 1


class Fitter:
    """Fits models to one alignment of three taxa or more. Use one instance per thread."""

    def __init__(self, alignment: Alignment) -> None:
        self.alignment = alignment
        self.likelihood = TreeLikelihood(alignment)
        self._edges = 2 * len(alignment.taxa) - 3
        self._least = np.concatenate([np.full(self._edges, SHORTEST), _LEAST])
        self._most = np.concatenate([np.full(self._edges, LONGEST), _MOST])
        self._constant_share = np.bitwise_and.reduce(alignment.masks).astype(bool).mean()

    def rough_fit(self, topology: Tree) -> Fit:
        """Where to start on a topology: JC with equal branch lengths, not yet scored."""
        binary = topology.binary()
        lengths = np.zeros(len(binary.parents))
        lengths[:-1] = (parsimony_length(self.alignment, binary) + 1) / self.alignment.sites
        tree = replace(binary, lengths=lengths / self._edges)
        return Fit(Model.parse("JC"), tree, Parameters(), -math.inf)

    def fit(self, model: Model, start: Fit) -> Fit:
        """`start` is of this model or one nested in it. Its topology is kept."""
        parents = np.array(start.tree.parents)

        def objective(point: Floats) -> tuple[float, Floats]:
            values, by_point = self._values(point)
            score, gradient = score_with_gradient(
                self.likelihood.pruning, parents, *self._arrays(model, values)
            )
            gradient[self._edges + ALPHA] *= -1
            return score, gradient * by_point

        variances = self._variances(start.tree)
        guess, nudge = self._guess(model, variances), 0.3 * np.sqrt(variances)
        point = np.maximum(self._point(start.tree, self._first_parameters(model, start)), nudge)
        peak = maximise(objective, point, guess, start.corrections or Corrections.none(len(point)))
        # Zero is also a stationary point where the likelihood would rise away from it.
        for _ in range(3):
            stuck = (abs(peak.point) < nudge / 10) & (peak.point * guess(peak.gradient) > 0)
            if not stuck.any():
                break
            again = maximise(objective, np.where(stuck, nudge, peak.point), guess, peak.corrections)
            if again.value < peak.value + 1e-3:
                break
            peak = again
        if peak.value < start.log_likelihood - 0.01:
            point = self._point(start.tree, start.parameters)
            peak = maximise(objective, point, guess, peak.corrections)
        if peak.value < start.log_likelihood:  # by rounding: the submodel is the peak
            alpha = start.parameters.alpha or (LARGEST_ALPHA if model.gamma else None)
            return replace(start, model=model, parameters=replace(start.parameters, alpha=alpha))
        return self._as_fit(model, start.tree, peak)

    def _first_parameters(self, model: Model, start: Fit) -> Parameters:
        first = start.parameters
        if model.invariant and not start.model.invariant:
            first = replace(first, p_invariant=self._constant_share / 2)
            if first.alpha is not None:
                first = replace(first, alpha=first.alpha * (1 + 3 * first.p_invariant))
        if model.gamma and not start.model.gamma:
            first = replace(first, alpha=1.0, p_invariant=first.p_invariant / 2)
        return first

    def _variances(self, tree: Tree) -> Floats:
        sites = self.alignment.sites
        changes = 1 + sites * min(tree.length, self._edges / 10)
        variances = [0.3 / sites, 0.3 / changes, 0.25 / (sites + changes / 2), 3 / sites, 1 / sites]
        return np.repeat(variances, [self._edges, PI - ER, ALPHA - PI, 1, 1])

    def _guess(self, model: Model, variances: Floats) -> Guess:
        tied = np.equal.outer(model.classes, model.classes)
        projector = np.diag(
            [0.0] * PI + [not model.fixed_frequencies] * 4 + [model.gamma, model.invariant]
        )
        projector[ER:PI, ER:PI] = tied / tied.sum(axis=1)

        def guess(gradient: Floats) -> Floats:
            direction = variances * gradient
            direction[self._edges :] = projector @ direction[self._edges :]
            return direction

        return guess

    def _values(self, point: Floats) -> tuple[Floats, Floats]:
        """The bounded values at a point, and the derivatives of their logarithms."""
        room = self._most / (self._most + point**2)
        values = self._least + point**2 * room
        return values, 2 * point * room**2 / values

    def _point(self, tree: Tree, parameters: Parameters) -> Floats:
        values = np.concatenate([tree.lengths[:-1], parameter_vector(parameters)[:_SIZE]])
        values[self._edges + ALPHA] **= -1
        excess = np.clip(values - self._least, 0, 0.99999 * self._most)
        return np.sqrt(excess * self._most / (self._most - excess))

    def _arrays(self, model: Model, values: Floats) -> tuple[Floats, Floats]:
        lengths, free = np.append(values[: self._edges], 0.0), values[self._edges :]
        vector = np.zeros(PARAMETER_COUNT)
        vector[ER:PI] = free[ER:PI] / free[ER:PI].sum()
        vector[PI:ALPHA] = free[PI:ALPHA] / free[PI:ALPHA].sum()
        vector[ALPHA] = 1 / free[ALPHA] if model.gamma else math.inf
        vector[P_INV] = free[P_INV] * model.invariant
        return lengths, vector

    def _as_fit(self, model: Model, topology: Tree, peak: Peak) -> Fit:
        lengths, vector = self._arrays(model, self._values(peak.point)[0])
        alpha = float(vector[ALPHA]) if model.gamma else None
        parameters = Parameters(vector[ER:PI], vector[PI:ALPHA], alpha, float(vector[P_INV]))
        # The next fit starts from this point's mirror image among positive coordinates.
        signs = np.where(peak.point < 0, -1.0, 1.0)
        corrections = Corrections(peak.corrections.steps * signs, peak.corrections.mates * signs)
        tree = replace(topology, lengths=lengths)
        return Fit(model, tree, parameters, peak.value, bool(peak.converged), corrections)
