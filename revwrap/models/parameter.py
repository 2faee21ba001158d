"""A parameter of a model: its name, and its prior or its fixed value."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from revwrap.data.chain import elements

Role = Literal["er", "pi", "alpha", "p_inv", "df", "d", "rate"]
Prior = Literal["dirichlet", "half-cauchy", "exponential", "uniform", "rate shares"]

# The log column that says which submodel is in force, for each role that can jump.
SWITCHES = {"er": "submodel", "pi": "free_frequencies", "alpha": "use_gamma"}


@dataclass(frozen=True)
class Parameter:
    """Partitions share a parameter by holding equal ones. It has a `prior` or else a `value`.

    `scope` tells it from others of its role. `labels` name a vector's elements; a scalar has none.

    The priors are Dirichlet, half-Cauchy(0, 1), Exponential(1), uniform from 0 to 1, and for the
    rate multipliers a flat Dirichlet on the products of each with its share of the sites. A
    vector's elements of one of the `classes` are equal, and the classes' totals have their sizes as
    Dirichlet parameters. One that `jumps` is averaged over its submodels by reversible jump: the
    203 schemes, equal or free frequencies, equal or gamma rates.
    """

    role: Role
    prior: Prior | None = None
    value: tuple[float, ...] = ()
    labels: tuple[str, ...] = ()
    classes: tuple[int, ...] = ()
    jumps: bool = False
    scope: str = ""

    @property
    def free(self) -> bool:
        return self.prior is not None

    @property
    def size(self) -> int:
        return len(self.labels) or 1

    @property
    def name(self) -> str:
        return self._scoped(self.role)

    @property
    def columns(self) -> list[str]:
        return elements(self.name, len(self.labels))

    @property
    def switch(self) -> str | None:
        return self._scoped(SWITCHES[self.role]) if self.jumps else None

    def read(self, row: Mapping[str, float]) -> tuple[float, ...]:
        """Its value in a row of a log."""
        return tuple(row[column] for column in self.columns) if self.free else self.value

    def _scoped(self, name: str) -> str:
        return f"{name}_{self.scope}" if self.scope else name
