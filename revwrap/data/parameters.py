"""Values of a substitution model's parameters."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from revwrap.errors import InputError


@dataclass(frozen=True, eq=False)
class Parameters:
    """Vectors are divided by their sums on construction. The defaults are Jukes and Cantor's.

    Exchangeabilities run along the upper triangle by rows (AC, AG, AT, CG, CT, GT), and doublet
    frequencies AA, AC, ..., TT. `alpha` is the gamma shape, or None for equal rates. `rate`
    multiplies the tree's lengths.

    As the values of one partition, `frequencies` has that partition's 4, 16 or 20 states.
    """

    exchangeabilities: NDArray[np.float64] = field(default_factory=lambda: np.ones(6))
    frequencies: NDArray[np.float64] = field(default_factory=lambda: np.ones(4))
    alpha: float | None = None
    p_invariant: float = 0.0
    doublet_frequencies: NDArray[np.float64] | None = None
    d: float | None = None
    rate: float = 1.0

    def __post_init__(self) -> None:
        for name in ("exchangeabilities", "frequencies", "doublet_frequencies"):
            if getattr(self, name) is not None:
                vector = np.asarray(getattr(self, name), dtype=np.float64)
                object.__setattr__(self, name, vector / vector.sum())

    def of_stems(self) -> Self:
        """The values of the partition of paired sites."""
        if self.doublet_frequencies is None or self.d is None:
            raise InputError("Paired sites need the parameters doublet_frequencies and d.")
        return replace(self, frequencies=self.doublet_frequencies)
