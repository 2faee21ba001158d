"""How well some runs have mixed: tables of their parameters and splits, worked out on demand."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from revwrap.data.arrays import Floats
from revwrap.data.chain import Chain
from revwrap.data.splits import Splits
from revwrap.data.tree import ROOT
from revwrap.diagnostics import ess
from revwrap.diagnostics.ess import Draws
from revwrap.diagnostics.forest import Forest, forest_of

TREE_LENGTH_COLUMNS = ("TL", "TL{all}", "Tree.treeLength", "treeLength", "tree_length")
LIKELIHOOD_COLUMNS = ("Likelihood", "likelihood", "LnL", "lnLike")
_DENSITIES = re.compile(r"posterior|prior|lnpr|lnprior|joint", re.IGNORECASE)
_CATEGORIES = re.compile(r"submodel|gtrsubmodel(\{.*\})?")
_BRANCH_LENGTHS = re.compile(r"bl|br_?lens?|branch_?lengths?", re.IGNORECASE)
_ASDSF_CUTOFF = 0.05
_FEWEST_IN_USE = 100
LISTED_FREQUENCY = 0.02  # a split that is rarer in every run is left out of the table


@dataclass(frozen=True, eq=False)
class Mixing:
    """Runs without their burn-in.

    Summaries use every sample. ESS, R-hat and PSRF need runs of one length, and use the last
    samples of each, as many as the shortest run has.
    """

    chains: Sequence[Chain]

    @cached_property
    def traces(self) -> list[pd.DataFrame]:
        """The logged values, and the tree length as TL if only the trees give it."""
        traces = [chain.trace[list(self.chains[0].trace)] for chain in self.chains]
        lengths = self._unlogged_lengths
        if not lengths or self._has_sparse_trees:
            return traces
        return [trace.assign(TL=run) for trace, run in zip(traces, lengths, strict=True)]

    @property
    def parts(self) -> list["Mixing"]:
        """This, and the tree length alone if it cannot join traces that have more rows."""
        if self._unlogged_lengths and self._has_sparse_trees:
            return [self, Mixing([Chain(pd.DataFrame({"TL": run})) for run in self.tree_lengths])]
        return [self]

    @property
    def _unlogged_lengths(self) -> list[Floats]:
        logged = any(name in self.chains[0].values for name in TREE_LENGTH_COLUMNS)
        return [] if logged else self.tree_lengths

    @property
    def _has_sparse_trees(self) -> bool:
        return any(chain.all_values is not None for chain in self.chains)

    @cached_property
    def tree_lengths(self) -> list[Floats]:
        """For each run; empty if they are not known."""
        lengths = [chain.trees.lengths.sum(axis=1) for chain in self.chains if chain.trees]
        if lengths and not any(np.isnan(run).any() for run in lengths):
            return lengths
        names = [name for name in TREE_LENGTH_COLUMNS if name in self.chains[0].values]
        return [chain.trace[names[0]].to_numpy() for chain in self.chains] if names else []

    @cached_property
    def draws(self) -> Floats:
        """Shape (columns, runs, samples)."""
        return aligned([trace.to_numpy(np.float64).T for trace in self.traces])

    @cached_property
    def roles(self) -> pd.Series:
        """Each column's role. Only a `parameter` is judged by its R-hat and ESS.

        A `density` is the log prior or posterior. A `branch` column belongs to a numbered node,
        which is another node in another tree. A `choice` is a switch or a model's number. A
        `switched` column is nearly always held at one value by a choice, which is judged instead.
        """
        names = list(self.traces[0].columns)
        vectors = pd.Series([name.partition("[")[0] for name in names], dtype=str)
        sizes = vectors.map(vectors.value_counts())
        trees = self.chains[0].trees
        branches = 2 * len(trees.taxa) - 3 if trees else np.inf
        roles = []
        for name, vector, size, draws in zip(names, vectors, sizes, self.draws, strict=True):
            per_branch = size > 16 and 0 <= size - branches <= 2
            if draws.min() == draws.max():
                roles.append("constant")
            elif _DENSITIES.fullmatch(name):
                roles.append("density")
            elif per_branch or (size > 1 and _BRANCH_LENGTHS.fullmatch(vector)):
                roles.append("branch")
            elif _CATEGORIES.fullmatch(name) or ((draws == 0) | (draws == 1)).all():
                roles.append("choice")
            else:
                roles.append("parameter")
        if "choice" in roles:
            for i, draws in enumerate(self.draws):
                if roles[i] == "parameter" and (draws == np.median(draws)).mean() > 0.9:
                    roles[i] = "switched"
        return pd.Series(roles, index=names, dtype=str)

    @cached_property
    def parameters(self) -> pd.DataFrame:
        """By column: mean, sd, median, hpd_low, hpd_high (95%), ess, rhat and role."""
        pooled = pd.concat(self.traces)
        table = _summaries(pooled)
        if {"alpha", "use_gamma"} <= {*pooled}:  # while it is switched off, it follows its prior
            in_use = pooled.loc[pooled["use_gamma"] == 1, ["alpha"]]
            enough = len(in_use) >= _FEWEST_IN_USE
            table.loc["alpha"] = _summaries(in_use).iloc[0] if enough else np.nan
        sizes, rhat = ess.rank_diagnostics(self.draws)
        rhat = np.where(self.roles != "constant", rhat, np.nan)
        return table.assign(ess=sizes, rhat=rhat, role=self.roles).rename_axis("parameter")

    @cached_property
    def forest(self) -> Forest | None:
        return forest_of(self.chains)

    @property
    def branch_rates(self) -> dict[str, NDArray]:
        """Numbers logged for the branches, of shape (trees, nodes)."""
        samples = self.forest.samples if self.forest else []
        names = [name for name in samples[0].annotations if name != "index"] if samples else []
        return {name: np.concatenate([t.annotations[name] for t in samples]) for name in names}

    @property
    def splits(self) -> Splits | None:
        return None if self.forest is None else self.forest.splits

    @cached_property
    def split_deviations(self) -> Floats:
        """The standard deviation across runs of each split whose mean frequency is above 0.05."""
        if self.splits is None or len(self.chains) < 2:
            return np.empty(0)
        frequencies = self.splits.frequencies
        return frequencies[:, frequencies.mean(axis=0) > _ASDSF_CUTOFF].std(axis=0, ddof=1)

    @cached_property
    def listed_splits(self) -> NDArray[np.int64]:
        """The numbers of the splits in `events`, most frequent first."""
        if self.splits is None:
            return np.empty(0, dtype=int)
        listed = np.flatnonzero(self.splits.frequencies.max(axis=0) >= LISTED_FREQUENCY)
        return listed[np.argsort(-self.splits.pooled[listed], kind="stable")]

    @cached_property
    def split_events(self) -> "Events":
        if self.splits is None:
            return Events([], [np.empty((0, len(chain)), dtype=bool) for chain in self.chains])
        names = [split_name(self.splits, split) for split in self.listed_splits]
        return Events(names, self.splits.indicators(self.listed_splits))

    @cached_property
    def choice_events(self) -> "Events":
        """Each common value of each `choice` column, named like `submodel = 12`."""
        return choice_events(self.traces, list(self.roles.index[self.roles == "choice"]))


@dataclass(frozen=True, eq=False)
class Events:
    """Things that a sample has or lacks, such as splits. `runs[r]` has shape (events, samples)."""

    names: list[str]
    runs: list[NDArray[np.bool_]]

    @cached_property
    def frequencies(self) -> Floats:
        """Shape (events, runs)."""
        return np.column_stack([run.mean(axis=1) for run in self.runs])

    @cached_property
    def draws(self) -> Draws:
        return aligned(self.runs)

    @cached_property
    def table(self) -> pd.DataFrame:
        """By event: pooled frequency, each run's, the largest difference between runs, and ESS.

        `ess` is pooled and `ess_within` ignores differences between runs. Both are NaN for an event
        that is nearly certain in every run.
        """
        frequencies = self.frequencies
        uncertain = frequencies.min(axis=1) <= 1 - LISTED_FREQUENCY
        pooled, within = np.full((2, len(self.names)), np.nan)
        pooled[uncertain], within[uncertain] = ess.effective_sizes(
            ess.halves(self.draws[uncertain])
        )
        table = {
            "frequency": np.average(frequencies, axis=1, weights=[r.shape[1] for r in self.runs]),
            **{f"run_{run + 1}": column for run, column in enumerate(frequencies.T)},
            "difference": np.ptp(frequencies, axis=1),
            "ess": pooled,
            "ess_within": within,
        }
        return pd.DataFrame(table, index=pd.Index(self.names, dtype=str))

    def p_values(self, least_ess: float) -> Floats:
        """Of a G-test that the runs share each event's frequency, on their effective samples.

        Each run is credited with `least_ess` or more. Otherwise a run that sits for a long time on
        a peak of its own would be excused by the very autocorrelation that this causes.
        """
        samples = np.array([run.shape[1] for run in self.runs])
        efficiency = self.table["ess_within"].to_numpy() / (len(samples) * samples.min())
        sizes = np.fmax(
            np.minimum(efficiency, 1)[:, None] * samples, np.minimum(least_ess, samples)
        )
        each = self.frequencies
        shared = np.average(each, axis=1, weights=sizes)[:, None].clip(0, 1)
        divergence = special.rel_entr(each, shared) + special.rel_entr(1 - each, 1 - shared)
        return special.chdtrc(len(samples) - 1, 2 * (sizes * divergence).sum(axis=1).clip(0))


def _summaries(samples: pd.DataFrame) -> pd.DataFrame:
    values = samples.to_numpy(np.float64).T
    low, high = ess.hpd(values)
    table = {
        "mean": values.mean(axis=1),
        "sd": values.std(axis=1),
        "median": np.median(values, axis=1),
        "hpd_low": low,
        "hpd_high": high,
    }
    return pd.DataFrame(table, index=samples.columns)


def aligned(runs: Sequence[NDArray]) -> NDArray:
    """Stack arrays of shape (quantities, samples) as (quantities, runs, samples)."""
    shortest = min(run.shape[1] for run in runs)
    return np.stack([run[:, run.shape[1] - shortest :] for run in runs], axis=1)


def _common_values(column: pd.Series) -> set[float]:
    """The values worth following in a `choice` column. A switch needs only one of its two."""
    shares = column.value_counts(normalize=True)
    return {1.0} if set(shares.index) <= {0, 1} else set(shares.index[shares >= LISTED_FREQUENCY])


def choice_events(traces: Sequence[pd.DataFrame], choice_columns: list[str]) -> Events:
    choices = [
        (name, value)
        for name in choice_columns
        for value in sorted(set().union(*(_common_values(trace[name]) for trace in traces)))
    ]
    columns, values = [name for name, _ in choices], [value for _, value in choices]
    names = [f"{name} = {value:g}" for name, value in choices]
    return Events(names, [(trace[columns].to_numpy() == values).T for trace in traces])


def split_name(splits: Splits, split: int) -> str:
    """The taxa of a clade, or of the smaller side of an unrooted split."""
    tips = splits.members(split)
    if splits.taxa[0] != ROOT and 2 * len(tips) > len(splits.taxa):
        tips = np.setdiff1d(np.arange(len(splits.taxa)), tips, assume_unique=True)
    return ", ".join(splits.taxa[tip] for tip in tips.tolist())
