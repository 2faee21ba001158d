"""How near a posterior sample of trees is to the true tree: the measures of Magee et al. (2021)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from revwrap.data.chain import Chain
from revwrap.data.splits import find_splits
from revwrap.data.tree import Tree
from revwrap.errors import InputError


@dataclass(frozen=True, eq=False)
class Accuracy:
    """Each sampled tree's distances from the true tree, and the quality of their consensus.

    `rf` counts the splits in one tree and not the other, both ways. `resolved` is the number of
    splits above 0.5 over taxa - 3, and `wrong` the share of them that the true tree lacks (NaN if
    there are none). Trees are compared unrooted.
    """

    rf: NDArray[np.int64]
    branch_score: NDArray[np.float64]
    resolved: float
    wrong: float
    truth: Tree

    def as_dict(self) -> dict[str, Any]:
        return {
            "rf": _summary(self.rf),
            "branch_score": _summary(self.branch_score),
            "consensus": {"resolved": self.resolved, "wrong": self.wrong},
        }


def tree_accuracy(chains: Sequence[Chain], true_tree: Tree) -> Accuracy:
    samples = [chain.trees for chain in chains if chain.trees]
    if not samples:
        raise InputError("A true tree was given, but the runs hold no trees. Add their tree files.")
    splits = find_splits(samples)
    truth, tips = true_tree.with_taxa(splits.taxa), len(splits.taxa)
    numbers = np.concatenate(splits.numbers)
    lengths = np.concatenate([sample.lengths for sample in samples])

    # The last entry gathers the true splits that were never sampled.
    true_numbers, true_inner = splits.numbers_in(truth), truth.lengths[tips:-1]
    is_true, true_length = np.zeros(len(splits) + 1, dtype=bool), np.zeros(len(splits) + 1)
    is_true[true_numbers], true_length[true_numbers] = True, true_inner

    rf = numbers.shape[1] + len(true_numbers) - 2 * is_true[numbers].sum(axis=1)
    matched = true_length[numbers]
    unmatched = (true_inner**2).sum() - (matched**2).sum(axis=1)
    squares = ((lengths[:, tips:-1] - matched) ** 2).sum(axis=1) + np.maximum(unmatched, 0)
    squares += ((lengths[:, :tips] - truth.lengths[:tips]) ** 2).sum(axis=1)

    majority = is_true[:-1][splits.pooled > 0.5]
    wrong = float(1 - majority.mean()) if len(majority) else np.nan
    return Accuracy(rf, np.sqrt(squares), len(majority) / max(1, tips - 3), wrong, truth)


def _summary(distances: NDArray[Any]) -> dict[str, float]:
    quantiles = {"min": 0, "q025": 0.025, "median": 0.5, "q975": 0.975, "max": 1}
    values = np.quantile(distances, list(quantiles.values())).tolist()
    return {"mean": float(distances.mean()), **dict(zip(quantiles, values, strict=True))}
