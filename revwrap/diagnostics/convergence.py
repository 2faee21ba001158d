"""Whether runs have converged, what failed if not, and how much longer they need."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from revwrap.data.arrays import Floats
from revwrap.data.chain import Chain
from revwrap.diagnostics import ess
from revwrap.diagnostics.mixing import Events, Mixing, aligned
from revwrap.diagnostics.phrases import brief_split, count, some

FEWEST_SAMPLES = 20
FALSE_ALARMS = 0.01  # the chance that the test between runs fails any split of well-mixed runs
_NEGLIGIBLE, _NEGLIGIBLE_IN_SHORT_RUNS = 0.05, 0.3  # differences in a split's frequency


@dataclass(frozen=True)
class MixingRule:
    """Limits on R-hat, on ESS (pooled, or `per_run`) and on the KS distance between runs."""

    name: str = "default"
    rhat: float = 1.02
    ess: float = 400
    per_run: bool = False
    ks_distance: float | None = None

    @property
    def description(self) -> str:
        size = "an ESS in each run" if self.per_run else "a pooled ESS"
        distance = ""
        if self.ks_distance:
            distance = f", a Kolmogorov-Smirnov distance between runs of at most {self.ks_distance}"
        return (
            f"Runs were taken to have converged given a rank R-hat of at most {self.rhat}"
            f"{distance} and {size} of at least {self.ess:g} (Vehtari et al. 2021) for the "
            "log-likelihood, the tree length and every model parameter; the same ESS for every "
            "split with a frequency between 0.1 and 0.9; and no split differing between runs by "
            "more than its ESS explains."
        )


@dataclass(frozen=True)
class FilterRule:
    """The filter of Magee et al. (2021). With no tree length, every parameter's PSRF is judged."""

    name: str = "paper"
    asdsf: float = 0.05
    psrf: float = 1.1

    @property
    def description(self) -> str:
        return (
            f"Runs were taken to have converged given an ASDSF of at most {self.asdsf} and a PSRF "
            f"of at most {self.psrf} for the tree length or, on a fixed tree, for every parameter."
        )


Rule = MixingRule | FilterRule
RULES: dict[str, Rule] = {
    "default": MixingRule(),
    "paper": FilterRule(),
    # The thresholds of the R package convenience (Fabreti and Höhna 2022).
    "strict": MixingRule("strict", ess=625, per_run=True, ks_distance=0.0921),
}
WELL_INSIDE_PAPER = FilterRule("paper, with a margin", asdsf=0.025, psrf=1.05)


@dataclass(frozen=True)
class Problem:
    """`growth` is the factor by which the runs should lengthen; infinite if that cannot help."""

    finding: str
    growth: float
    remedy: str = ""


@dataclass(frozen=True, eq=False)
class Convergence:
    """The judgement of some runs. Tables are worked out when first asked for."""

    mixing: Mixing
    rule: Rule
    problems: tuple[Problem, ...]

    @property
    def converged(self) -> bool:
        return not self.problems

    @property
    def growth(self) -> float:
        """About how many times longer the runs must be: 1 if converged, inf if that cannot help."""
        return max((problem.growth for problem in self.problems), default=1.0)

    @property
    def verdict(self) -> str:
        """One sentence that names what failed."""
        if self.converged:
            return f"The {len(self.mixing.chains)} runs converged, by the {self.rule.name} rule."
        return f"Not converged: {'; '.join(problem.finding for problem in self.problems)}."

    @property
    def advice(self) -> str:
        """What to do; empty if the runs converged."""
        remedies = list(dict.fromkeys(problem.remedy for problem in self.problems))
        if "" in remedies:
            growth = max(problem.growth for problem in self.problems if not problem.remedy)
            times = f"about {max(2, math.ceil(growth))}" if growth < 20 else "at least 20"
            remedies[remedies.index("")] = f"Make the runs {times} times as long."
        return " ".join(remedies)

    @property
    def parameters(self) -> pd.DataFrame:
        """By log column: mean, sd, median, hpd_low, hpd_high, ess, rhat and role."""
        return self.mixing.parameters

    @cached_property
    def splits(self) -> pd.DataFrame:
        """By split, named by its smaller side: frequencies, difference between runs, and ESS."""
        return self.mixing.split_events.table.drop(columns="ess_within").rename_axis("split")

    @property
    def asdsf(self) -> float | None:
        deviations = self.mixing.split_deviations
        return float(deviations.mean()) if len(deviations) else None

    @property
    def max_sdsf(self) -> float | None:
        deviations = self.mixing.split_deviations
        return float(deviations.max()) if len(deviations) else None

    @cached_property
    def psrf_tree_length(self) -> float | None:
        lengths = self.mixing.tree_lengths
        value = ess.psrf(aligned([run[None] for run in lengths])[0]) if lengths else math.nan
        return None if math.isnan(value) else value

    @property
    def min_split_ess(self) -> float | None:
        """Among splits with a frequency between 0.1 and 0.9."""
        sizes = self.splits["ess"][self.splits["frequency"].between(0.1, 0.9)].dropna()
        return float(sizes.min()) if len(sizes) else None

    def as_dict(self) -> dict[str, Any]:
        return {
            "converged": self.converged,
            "rule": self.rule.name,
            "problems": [problem.finding for problem in self.problems],
            "advice": self.advice,
            "runs": len(self.mixing.chains),
            "samples": [len(trace) for trace in self.mixing.traces],
            "asdsf": self.asdsf,
            "max_sdsf": self.max_sdsf,
            "min_split_ess": self.min_split_ess,
            "psrf_tree_length": self.psrf_tree_length,
            "parameters": self.parameters.to_dict(orient="index"),
        }


def assess(chains: Sequence[Chain], rule: str | Rule = "default") -> Convergence:
    """Judge runs whose burn-in has been removed, by a rule or by its name in RULES."""
    mixing = Mixing(chains)
    rule = RULES[rule] if isinstance(rule, str) else rule
    result = Convergence(mixing, rule, ())
    shortest = min(map(len, chains))
    if shortest < FEWEST_SAMPLES:
        finding = f"a run has {count(shortest, 'sample')}, too few to judge"
        problems = [Problem(finding, max(2, 100 / max(shortest, 1)))]
    elif isinstance(rule, FilterRule):
        problems = [*_broken_runs(mixing), *_filter_problems(result, rule)]
    else:
        problems = [
            *_broken_runs(mixing),
            *(problem for part in mixing.parts for problem in _parameter_problems(part, rule)),
            *_event_problems(mixing.split_events, rule, "split"),
            *_event_problems(mixing.choice_events, rule, "model choice"),
        ]
    return replace(result, problems=tuple(problems))


def _broken_runs(mixing: Mixing) -> Iterator[Problem]:
    chains = mixing.chains
    if len(chains) == 1:
        remedy = "Start a second run from another seed, and give both."
        yield Problem("one run cannot show that it is not caught on one peak", math.inf, remedy)
    still = (mixing.draws == mixing.draws[:, :, :1]).all(axis=2)
    frozen = [
        run
        for run, chain in enumerate(chains)
        if still[:, run].all()
        and (not chain.trees or not np.ptp(chain.trees.parents, axis=0).any())
    ]
    stuck = mixing.roles.index[still.any(axis=1) & (mixing.roles == "parameter")]
    if frozen or len(stuck):
        what = (
            f"run {frozen[0] + 1} never" if frozen else f"in one run or more, {some(stuck)} never"
        )
        remedy = "Check that every parameter has a move, and that the moves are ever accepted."
        yield Problem(f"{what} moved", math.inf if frozen else 2, remedy)
    for first, second in combinations(range(len(chains)), 2):
        if not frozen and _identical(chains[first], chains[second]):
            finding = f"runs {first + 1} and {second + 1} are identical, so they confirm nothing"
            yield Problem(finding, math.inf, "Give each run its own seed, and each file once.")
            return


def _identical(first: Chain, second: Chain) -> bool:
    """Whether the runs have the same samples, at the same iterations or in the same order."""

    def rows(chain: Chain) -> list[bytes]:
        arrays = [chain.values[list(first.values)].to_numpy()]
        arrays += [chain.trees.parents, chain.trees.lengths] if chain.trees else []
        return [row.tobytes() for row in np.hstack(arrays)]

    # Runs from one seed differ at most in where they start and stop, so one holds the other's end.
    for whole, part in ((first, second), (second, first)):
        ending = part.take(slice(-FEWEST_SAMPLES, None))
        matches = (whole.values.to_numpy() == ending.values[list(whole.values)].to_numpy()[-1]).all(
            1
        )
        for stop in np.flatnonzero(matches)[::-1][:FEWEST_SAMPLES] + 1:
            if rows(whole.take(slice(max(0, stop - FEWEST_SAMPLES), stop))) == rows(ending):
                return True
    return False


def _filter_problems(result: Convergence, rule: FilterRule) -> Iterator[Problem]:
    if result.asdsf is not None and result.asdsf > rule.asdsf:
        finding = f"ASDSF is {result.asdsf:.3g}, above {rule.asdsf}"
        yield Problem(finding, (result.asdsf / rule.asdsf) ** 2)
    mixing = result.mixing
    if result.psrf_tree_length is not None:
        values = pd.Series({"the tree length": result.psrf_tree_length})
    else:
        values = pd.Series([*map(ess.psrf, mixing.draws)], index=mixing.roles.index, dtype=float)
        values = values[mixing.roles == "parameter"]
    yield from _too_high(values, rule.psrf, "PSRF")


def _parameter_problems(mixing: Mixing, rule: MixingRule) -> Iterator[Problem]:
    judged = (mixing.roles == "parameter").to_numpy()
    table, draws = mixing.parameters[judged], mixing.draws[judged]
    yield from _too_high(table["rhat"], rule.rhat, "R-hat")
    yield from _too_few(table["ess"], draws, rule, None)
    if rule.ks_distance and draws.shape[1] > 1:
        distances = pd.Series([*map(_ks_distance, draws)], index=table.index, dtype=float)
        if len(failed := distances[distances > rule.ks_distance].sort_values(ascending=False)):
            yield Problem(
                f"the runs' distributions of {some(failed.index)} differ (Kolmogorov-Smirnov "
                f"distance up to {failed.iloc[0]:.3f}, above {rule.ks_distance})",
                (failed.iloc[0] / rule.ks_distance) ** 2,
            )


def _event_problems(events: Events, rule: MixingRule, kind: str) -> Iterator[Problem]:
    table, runs = events.table, len(events.runs)
    middling = table["frequency"].between(0.1, 0.9).to_numpy()
    too_few = list(_too_few(table["ess"][middling], events.draws[middling], rule, kind))
    yield from too_few
    if runs < 2 or table.empty:
        return
    p_values = events.p_values(rule.ess if rule.per_run else rule.ess / runs)
    tests = max(1, table["ess"].count())
    # Runs that are simply too short differ somewhat, which is not worth a second complaint.
    negligible = _NEGLIGIBLE_IN_SHORT_RUNS if too_few else _NEGLIGIBLE
    failed = table[(p_values < FALSE_ALARMS / tests) & (table["difference"] > negligible)]
    if len(failed):
        worst = failed.iloc[int(failed["difference"].to_numpy().argmax())].filter(like="run_")
        finding = (
            f"the runs disagree on {count(len(failed), kind)}, most on {brief_split(worst.name)} "
            f"(from {worst.min():.2f} to {worst.max():.2f})"
        )
        yield Problem(finding, 2)
        if worst.max() - worst.min() > 0.5:
            remedy = "If they still disagree, they are on separate peaks and need bolder moves."
            yield Problem("they may be on separate peaks", 2, remedy)


def _too_high(values: pd.Series, limit: float, measure: str) -> Iterator[Problem]:
    failed = values[values > limit].sort_values(ascending=False)
    if len(failed):
        worst = min(failed.iloc[0], 99)
        finding = f"{measure} is above {limit} for {some(failed.index)} (at worst {worst:.3f})"
        yield Problem(finding, (worst**2 - 1) / (limit**2 - 1))


def _too_few(
    pooled: pd.Series, draws: ess.Draws, rule: MixingRule, kind: str | None
) -> Iterator[Problem]:
    sizes = pooled
    if rule.per_run and len(pooled):
        sizes = pd.Series(np.nan_to_num(ess.ess_per_run(draws)).min(axis=1), index=pooled.index)
    failed = sizes[sizes < rule.ess].sort_values()
    if len(failed):
        what = count(len(failed), kind) if kind else some(failed.index)
        finding = (
            f"ESS is below {rule.ess:g}{' per run' * rule.per_run} for {what} "
            f"(at worst {math.floor(failed.iloc[0])})"
        )
        yield Problem(finding, rule.ess / max(failed.iloc[0], 1))


def _ks_distance(runs: Floats) -> float:
    below = np.array([np.searchsorted(np.sort(run), runs.ravel(), side="right") for run in runs])
    return float(np.ptp(below, axis=0).max() / runs.shape[1])
