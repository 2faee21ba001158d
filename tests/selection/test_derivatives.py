from dataclasses import replace

import numpy as np
import pytest

from revwrap import reference
from revwrap.data.parameters import Parameters
from revwrap.likelihood.derivatives import parameter_vector, score_with_gradient
from revwrap.likelihood.tree_likelihood import TreeLikelihood

RICH = Parameters([1, 5, 2, 0.5, 7, 1], [4, 1, 2, 3], alpha=0.6, p_invariant=0.2)


def numerical_gradient(score, tree, parameters, coordinates):
    edges = len(tree.lengths) - 1
    values = np.concatenate([tree.lengths[:-1], parameter_vector(parameters)[:12]])

    def at(coordinate, step):
        moved = values.copy()
        moved[coordinate] *= np.exp(step)
        lengths, (rates, frequencies, (alpha, share)) = (
            moved[:edges],
            np.split(moved[edges:], [6, 10]),
        )
        shifted = Parameters(rates, frequencies, parameters.alpha and alpha, share)
        return score(replace(tree, lengths=np.append(lengths, 0)), shifted)

    return [(at(i, 1e-4) - at(i, -1e-4)) / 2e-4 for i in coordinates]


def analytic(alignment, tree, parameters):
    pruning = TreeLikelihood(alignment).pruning
    return score_with_gradient(pruning, tree.parents, tree.lengths, parameter_vector(parameters))


@pytest.mark.parametrize(
    "parameters",
    [
        RICH,
        replace(RICH, alpha=None),
        replace(RICH, p_invariant=0.0),
        Parameters(),  # three equal eigenvalues
        Parameters([1, 4, 1, 1, 4, 1], alpha=2.0),  # two
    ],
)
def test_gradient_is_that_of_the_reference_likelihood(simulated, parameters):
    alignment, tree = simulated(RICH, taxa=5, sites=40)
    alignment.codes[0, :6] = [0, 15, 5, 10, 7, 0]

    def score(tree, parameters):
        return reference.log_likelihood(alignment, tree, parameters)

    value, gradient = analytic(alignment, tree, parameters)
    assert value == pytest.approx(score(tree, parameters), abs=1e-9)
    expected = numerical_gradient(score, tree, parameters, range(len(gradient)))
    assert gradient == pytest.approx(expected, abs=1e-5)


def test_gradient_survives_likelihoods_far_below_the_smallest_float(simulated):
    alignment, tree = simulated(RICH, taxa=900, sites=20, mean_length=1.0)
    likelihood = TreeLikelihood(alignment)
    assert likelihood.category_log_likelihoods(tree, RICH)[0].max(axis=1).min() < -750
    coordinates = [0, 450, 1500, *range(-12, 0)]
    expected = numerical_gradient(likelihood.log_likelihood, tree, RICH, coordinates)
    assert analytic(alignment, tree, RICH)[1][coordinates] == pytest.approx(expected, abs=1e-4)
