"""The samples of one MCMC run."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from revwrap.data.tree import TreeSample

PROBABILITIES = ["Posterior", "Likelihood", "Prior"]


def elements(name: str, size: int) -> list[str]:
    """The log columns of a vector, or of a scalar if `size` is 0."""
    return [f"{name}[{i + 1}]" for i in range(size)] if size else [name]


@dataclass(frozen=True, eq=False)
class Chain:
    """`values` has one float column per logged quantity and is indexed by `Iteration`.

    Row i of `trees` belongs to row i of `values`. `trees` is None when none were logged.

    The other fields concern runs that were read from files. If the logged trees were rooted,
    `rooted_trees` holds them again with a first tip, ROOT, joined to the root, so that their splits
    are clades. If values were logged more often than trees, `all_values` has every row.
    """

    values: pd.DataFrame
    trees: TreeSample | None = None
    rooted_trees: TreeSample | None = None
    all_values: pd.DataFrame | None = None
    files: tuple[Path, ...] = ()

    def __len__(self) -> int:
        return len(self.values)

    @property
    def source(self) -> str:
        """For messages."""
        return " + ".join(map(str, self.files)) or "the run"

    @property
    def trace(self) -> pd.DataFrame:
        """Every logged row of values, whether or not it has a tree."""
        return self.values if self.all_values is None else self.all_values

    @property
    def topologies(self) -> TreeSample | None:
        """The trees to summarise: rooted if they were logged so."""
        return self.trees if self.rooted_trees is None else self.rooted_trees

    def take(self, rows: slice | NDArray[np.int64]) -> "Chain":
        trees, rooted = (t if t is None else t.take(rows) for t in (self.trees, self.rooted_trees))
        return Chain(self.values.iloc[rows], trees, rooted, files=self.files)

    def after_burnin(self, fraction: float) -> "Chain":
        """Without the first floor(fraction x samples) samples."""

        def kept(samples: int) -> slice:
            return slice(int(fraction * samples + 1e-9), None)

        dense = None if self.all_values is None else self.all_values.iloc[kept(len(self.trace))]
        return replace(self.take(kept(len(self))), all_values=dense)
