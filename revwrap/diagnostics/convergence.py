"""Whether runs have converged, what failed if not, and how much longer they need."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from revwrap.data.chain import Chain, Omission
from revwrap.diagnostics.mixing import Mixing
from revwrap.diagnostics.phrases import some
from revwrap.diagnostics.problems import PEAKS, Problem, find_problems, tree_length_psrf
from revwrap.diagnostics.rules import RULES, WELL_INSIDE_PAPER, FilterRule, Rule

__all__ = ["RULES", "WELL_INSIDE_PAPER", "Convergence", "FilterRule", "assess"]

_MOST_FINDINGS = 8
MOST_FORETOLD = 40  # times as long: beyond it, the ESS is too low to be estimated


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
    def longer(self) -> float | None:
        """The factor to advise, if the runs are too short and that is what ails them."""
        factors = [problem.growth for problem in self.problems if not problem.remedy]
        on_peaks = any(problem.remedy == PEAKS for problem in self.problems)
        return max(factors) if factors and not on_peaks else None

    @cached_property
    def omissions(self) -> list[Omission]:
        """The files and columns that were not judged in full."""
        omissions = _unread(self.mixing)
        for part in self.mixing.parts:
            for name, share in part.not_finite[part.not_finite > 0].items():
                reason = "sometimes NaN or infinite, which is judged as one more value"
                omissions.append(Omission(str(name), reason if share < 1 else "never a number"))
            reason = "numbered by nodes that no logged tree identifies, so not judged one by one"
            omissions += [Omission(name, reason) for name in part.node_columns.unmatched]
        return omissions

    @property
    def verdict(self) -> str:
        """A sentence that names what failed, and another for any harmless omissions."""
        findings = [problem.finding for problem in self.problems]
        if len(findings) > _MOST_FINDINGS:
            findings[_MOST_FINDINGS - 1 :] = [
                f"and {len(findings) - _MOST_FINDINGS + 1} more faults"
            ]
        verdict = f"Not converged: {'; '.join(findings)}."
        if self.converged:
            verdict = f"The {len(self.mixing.chains)} runs converged, by the {self.rule.name} rule."
        harmless = _grouped(omission for omission in self.omissions if not omission.remedy)
        notes = "; ".join(problem.finding for problem in harmless)
        return f"{verdict} Not judged in full: {notes}." if notes else verdict

    @property
    def advice(self) -> str:
        """What to do; empty if the runs converged."""
        remedies = dict.fromkeys(problem.remedy for problem in self.problems)
        if PEAKS in remedies:
            remedies = {remedy: None for remedy in remedies if "still disagree" not in remedy}
        return " ".join(filter(None, (remedy or self._length_advice for remedy in remedies)))

    @property
    def _length_advice(self) -> str:
        if self.longer is None:
            return ""
        if self.longer >= MOST_FORETOLD:
            return (
                "The runs mix too slowly to foretell the length that they need, which is over "
                f"{MOST_FORETOLD} times this. First check in the report that the burn-in is over, "
                "and give what is named above more or better moves."
            )
        times = f"{max(2, math.ceil(self.longer))} times"
        ranks = self.mixing.ranks
        sizes = [*ranks["ess"][ranks["role"] == "parameter"], self.min_split_ess or math.inf]
        if min(sizes) > sum(map(len, self.mixing.chains)) / 2:
            return f"Make the runs about {times} as long, or try logging {times} as often."
        return f"Make the runs about {times} as long."

    @cached_property
    def parameters(self) -> pd.DataFrame:
        """By log column, and then by node: mean, sd, median, hpd_low, hpd_high, ess, rhat, role."""
        tables = []
        for part in self.mixing.parts:
            nodes = [part.by_node.parameters.assign(role="node")] if part.by_node else []
            place = f" in {part.name}" if part.name else ""
            tables += [table.add_suffix(place, axis=0) for table in (part.parameters, *nodes)]
        return pd.concat([table for table in tables if len(table)] or tables[:1])

    @cached_property
    def splits(self) -> pd.DataFrame:
        """By split, named by its smaller side: frequencies, difference between runs, and ESS."""
        return split_table(self.mixing)

    @property
    def asdsf(self) -> float | None:
        deviations = self.mixing.split_deviations
        return float(deviations.mean()) if len(deviations) else None

    @property
    def max_sdsf(self) -> float | None:
        deviations = self.mixing.split_deviations
        return float(deviations.max()) if len(deviations) else None

    @property
    def psrf_tree_length(self) -> float | None:
        return tree_length_psrf(self.mixing)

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
            "omissions": [{"name": o.name, "reason": o.reason} for o in self.omissions],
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
    problems = [*_grouped(omission for omission in _unread(mixing) if omission.remedy)]
    if len(chains) == 1:
        remedy = "Start a second run from another seed, and give both."
        finding = "one run cannot show that it is not caught on one peak"
        problems.insert(0, Problem(finding, math.inf, remedy))
    return Convergence(mixing, rule, (*problems, *find_problems(mixing, rule)))


def split_table(mixing: Mixing) -> pd.DataFrame:
    return mixing.split_events.table.drop(columns="ess_within").rename_axis("split")


def _unread(mixing: Mixing) -> list[Omission]:
    return list(dict.fromkeys(omission for chain in mixing.chains for omission in chain.omissions))


def _grouped(omissions: Iterable[Omission]) -> Iterator[Problem]:
    names: dict[tuple[str, str], list[str]] = {}
    for omission in omissions:
        names.setdefault((omission.reason, omission.remedy), []).append(omission.name)
    for (reason, remedy), group in names.items():
        finding = f"{some(group)} ({reason})"
        yield Problem(f"it could not judge {finding}" if remedy else finding, math.inf, remedy)
