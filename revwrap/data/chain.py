"""The samples of one MCMC run."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from revwrap.data.tree import TreeSample


@dataclass(frozen=True, eq=False)
class Chain:
    """`values` has one float column per logged quantity and is indexed by `Iteration`.

    Row i of `trees` belongs to row i of `values`. `trees` is None when none were logged.
    """

    values: pd.DataFrame
    trees: TreeSample | None = None

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: slice | NDArray[np.int64]) -> "Chain":
        return Chain(self.values.iloc[rows], None if self.trees is None else self.trees.take(rows))
