"""A partitioning scheme on its way to being chosen, as plain values that can be saved."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from revwrap.data.arrays import Floats
from revwrap.data.parameters import Parameters
from revwrap.data.tree import Tree
from revwrap.models.model import Model
from revwrap.selection.coordinates import Estimate
from revwrap.selection.fitting import Fit, count_parameters
from revwrap.selection.subset_models import Scored

Members = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Group:
    """Some of the user's subsets, by position, under one model.

    It is `compared` once that model has beaten every candidate on these members.
    """

    members: Members
    fit: Scored
    compared: bool = False


@dataclass(frozen=True)
class Step:
    """One improvement, and the scheme after it. A merge has its two sides and their new model."""

    action: str
    subsets: int
    log_likelihood: float
    parameters: int
    first: Members = ()
    second: Members = ()
    model: str | None = None


@dataclass(frozen=True, eq=False)
class Scheme:
    """`profiles` has one for each of the user's subsets that has been fitted. `stage` counts those
    of the search that are finished, and `changed` is the last in which the scheme changed."""

    tree: Tree
    groups: tuple[Group, ...]
    profiles: tuple[Floats, ...] = ()
    path: tuple[Step, ...] = ()
    stage: int = 0
    changed: int = 0

    @property
    def fit(self) -> Fit:
        """Not yet scored."""
        return Fit(tuple(group.fit.estimate for group in self.groups), self.tree)

    @property
    def log_likelihood(self) -> float:
        return sum(group.fit.log_likelihood for group in self.groups)

    @property
    def parameters(self) -> int:
        return count_parameters([group.fit.model for group in self.groups], self.tree)

    def with_groups(self, groups: Sequence[Group]) -> Self:
        return replace(self, groups=tuple(sorted(groups, key=lambda group: group.members)))

    def noting(self, action: str) -> Self:
        step = Step(action, len(self.groups), self.log_likelihood, self.parameters)
        return replace(self, path=(*self.path, step))

    def as_dict(self) -> dict[str, Any]:
        """It holds NumPy's arrays."""
        groups = [
            (g.members, g.fit.model.name, vars(g.fit.estimate.parameters), g.fit.log_likelihood)
            for g in self.groups
        ]
        return vars(self) | {
            "tree": [self.tree.parents, self.tree.lengths],
            "groups": groups,
            "compared": [group.compared for group in self.groups],
            "path": list(map(asdict, self.path)),
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any], taxa: tuple[str, ...]) -> Self:
        parents, lengths = saved["tree"]
        groups = tuple(
            Group(
                tuple(own), Scored(Estimate(Model.parse(name), Parameters(**values)), score), done
            )
            for (own, name, values, score), done in zip(
                saved["groups"], saved["compared"], strict=True
            )
        )
        return cls(
            Tree(taxa, np.array(parents, dtype=np.int32), np.array(lengths)),
            groups,
            tuple(map(np.array, saved["profiles"])),
            tuple(
                Step(**step | {side: tuple(step[side]) for side in ("first", "second")})
                for step in saved["path"]
            ),
            saved["stage"],
            saved["changed"],
        )
