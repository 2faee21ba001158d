"""Which subsets look alike, so that few merges need fitting."""

import numpy as np

from revwrap.data.arrays import Floats
from revwrap.data.parameters import Parameters
from revwrap.data.tree import Tree
from revwrap.selection.coordinates import expected_changes
from revwrap.selection.subset_data import SubsetData


def profile(data: SubsetData, tree: Tree, fitted: Parameters) -> Floats:
    """Two rows: each feature of a rich model's estimates times its precision, and the precision.

    So the profile of several subsets together is the sum of theirs.
    """
    sites, changes = len(data.sites), expected_changes(data, tree, fitted.rate)
    evenness = (1 - fitted.p_invariant) / (1 + 1 / (fitted.alpha or np.inf))
    uneven = min(1 / evenness - 1, 5.0)
    features: list[tuple[Floats | list[float], float]] = [
        ([fitted.rate], 4 / (1 / (1 + sites * tree.length) + fitted.rate * uneven / sites)),
        ([evenness], 4 / (1 / sites + 4 / changes)),
        (fitted.frequencies if len(fitted.frequencies) == 4 else data.frequencies, 4 * sites),
    ]
    if len(fitted.frequencies) == 4:
        features.append((fitted.exchangeabilities, 2 * changes))
    roots = np.sqrt(np.concatenate([values for values, _ in features]))
    precisions = np.concatenate([np.full(len(values), weight) for values, weight in features])
    return np.array([roots * precisions, precisions])


def distances(one: Floats, others: Floats) -> Floats:
    """From one profile to a stack of them: Wald's statistic for their being the same."""
    differences = others[:, 0] / others[:, 1] - one[0] / one[1]
    return (differences**2 / (1 / others[:, 1] + 1 / one[1])).sum(axis=1)
