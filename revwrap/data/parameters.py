"""Values of a substitution model's parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from revwrap.data.chain import elements


@dataclass(frozen=True, eq=False)
class Parameters:
    """Vectors are divided by their sums on construction. The defaults are Jukes and Cantor's.

    Exchangeabilities run AC, AG, AT, CG, CT, GT, and doublet frequencies AA, AC, ..., TT.
    `alpha` is the gamma shape, or None for equal rates.
    """

    exchangeabilities: NDArray[np.float64] = field(default_factory=lambda: np.ones(6))
    frequencies: NDArray[np.float64] = field(default_factory=lambda: np.ones(4))
    alpha: float | None = None
    p_invariant: float = 0.0
    doublet_frequencies: NDArray[np.float64] | None = None
    d: float | None = None

    def __post_init__(self) -> None:
        for name in ("exchangeabilities", "frequencies", "doublet_frequencies"):
            if getattr(self, name) is not None:
                vector = np.asarray(getattr(self, name), dtype=np.float64)
                object.__setattr__(self, name, vector / vector.sum())

    @classmethod
    def from_log_row(cls, row: Mapping[str, float]) -> Self:
        """Read one sample under our column names. A parameter with no column has its default."""

        def vector(name: str, size: int) -> NDArray[np.float64]:
            return np.array([row.get(column, 1.0) for column in elements(name, size)])

        return cls(
            exchangeabilities=vector("er", 6),
            frequencies=vector("pi", 4),
            alpha=row.get("alpha") if row.get("use_gamma", 1) else None,
            p_invariant=row.get("p_inv", 0.0),
            doublet_frequencies=vector("df", 16) if "df[1]" in row else None,
            d=row.get("d"),
        )
