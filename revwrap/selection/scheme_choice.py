"""A chosen partitioning scheme: its names, its scores and what to beware of."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from revwrap.data.alignment import Alignment, Pairs
from revwrap.data.alphabet import NUCLEOTIDES
from revwrap.data.text import listing
from revwrap.models.analysis import Analysis
from revwrap.models.partition import Subset
from revwrap.selection.choice import fit_cautions
from revwrap.selection.criteria import criterion_score, sample_size
from revwrap.selection.fitting import Fit
from revwrap.selection.merging import Question, SchemeSearch
from revwrap.selection.scheme import Members, Scheme
from revwrap.selection.subset_data import SubsetData

_LONGEST_NAME = 48
_FEW_SITES = 30


@dataclass(frozen=True, eq=False)
class SchemeChoice:
    """`names` are those of the user's subsets. `data` and `fit` follow the scheme's groups.

    `doublet_gains` says, for each group with pairs, how far its best doublet model lowers the
    criterion below that of its best other model.
    """

    question: Question
    names: Sequence[str]
    scheme: Scheme
    data: Sequence[SubsetData]
    fit: Fit
    doublet_gains: dict[Members, float]

    @property
    def alignment(self) -> Alignment:
        return self.data[0].alignment

    @cached_property
    def sample_size(self) -> int:
        return sample_size(self.alignment)

    @cached_property
    def subsets(self) -> tuple[Subset, ...]:
        """Their names are ones that every program takes."""
        wanted = [
            Subset(self._joined_name(group.members), data.sites, model)
            for group, data, model in zip(
                self.scheme.groups, self.data, self.fit.models, strict=True
            )
        ]
        plain = Analysis(self.alignment, tuple(wanted)).scopes
        return tuple(Subset(plain[subset], subset.sites, subset.model) for subset in wanted)

    @property
    def pairs(self) -> Pairs:
        """Those that have the doublet model."""
        owned = zip(self.data, self.fit.models, strict=True)
        pairs = np.concatenate([data.pairs[: None if m.doublet else 0] for data, m in owned])
        return pairs[np.argsort(pairs[:, 0])]

    def score(self, criterion: str) -> float:
        fit = self.fit
        return criterion_score(criterion, fit.log_likelihood, fit.free_parameters, self.sample_size)

    def members(self) -> list[list[str]]:
        return [[self.names[member] for member in group.members] for group in self.scheme.groups]

    def path(self) -> pd.DataFrame:
        """Each improvement, and how far it lowered the criterion."""
        criterion, steps = self.question.criterion, self.scheme.path
        scores = [
            criterion_score(criterion, step.log_likelihood, step.parameters, self.sample_size)
            for step in steps
        ]
        columns: dict[str, Any] = {
            "action": [step.action for step in steps],
            "first": [listing([self.names[member] for member in step.first], 3) for step in steps],
            "second": [
                listing([self.names[member] for member in step.second], 3) for step in steps
            ],
            "model": [step.model for step in steps],
            "subsets": [step.subsets for step in steps],
            criterion: scores,
            "gain": [np.nan, *(before - after for before, after in itertools.pairwise(scores))],
        }
        return pd.DataFrame(columns, pd.RangeIndex(1, len(steps) + 1, name="step"))

    def cautions(self) -> Iterator[str]:
        own = zip(self.names, self.question.subsets, strict=True)
        kinds: dict[str, list[str]] = {}
        for name, data in own:
            kinds.setdefault(_weakness(data), []).append(name)
        remedy = "shares a model where that scores better" if self.question.merge else "stays apart"
        for weakness, names in kinds.items():
            if weakness:
                yield (
                    f"{weakness}: {listing(names)}. Such a subset says little about its model, "
                    f"gets only the parameters that it can pay for, and {remedy}."
                )
        yield from fit_cautions(self.alignment, self.fit)

    def _joined_name(self, members: Members) -> str:
        name = "_".join(self.names[member] for member in members)
        if len(name) > _LONGEST_NAME:
            rest = f"_and_{len(members) - 1}_more" * (len(members) > 1)
            name = self.names[members[0]][:_LONGEST_NAME] + rest
        # To MrBayes these would be a column's number, or all of them.
        return name if re.match(r"(?i)(?!all$)[a-z]", name) else f"part_{name}"


def _weakness(data: SubsetData) -> str:
    if data.constant_share == 1:
        return "No site varies"
    if len(data.sites) < _FEW_SITES:
        return f"Fewer than {_FEW_SITES} sites"
    lacks_base = data.alphabet == NUCLEOTIDES and not np.isin(range(4), data.columns.bases).all()
    return "A base never occurs" * lacks_base


def choose_scheme(
    question: Question,
    names: Sequence[str],
    cores: int,
    saved: Scheme | None = None,
    save: Callable[[Scheme], None] = lambda _: None,
) -> SchemeChoice:
    """Go on from `saved`, which is any scheme that an earlier call gave to `save`."""
    search = SchemeSearch(question, cores)
    scheme = saved or search.start()
    for better in search.improve(scheme):
        save(scheme := better)
    data = [search.data(group.members) for group in scheme.groups]
    gains = search.doublet_gains(scheme)
    return SchemeChoice(question, names, scheme, data, search.finish(scheme), gains)
