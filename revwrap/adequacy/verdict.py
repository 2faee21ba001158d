"""What several tests of dependence say together."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from revwrap.adequacy.predictive import PredictiveTest
from revwrap.diagnostics.phrases import some

LEVEL = 0.05

TITLES = {"g93": "G93", "mi_max": "MI max", "mi_kurtosis": "MI kurtosis", "pairing": "pairing"}


def holm(p_values: Mapping[str, float]) -> dict[str, float]:
    """Holm's adjustment for several tests. An undefined test stays NaN and is not counted."""
    defined = sorted((p, name) for name, p in p_values.items() if not math.isnan(p))
    adjusted = dict.fromkeys(p_values, math.nan)
    highest = 0.0
    for rank, (p, name) in enumerate(defined):
        highest = adjusted[name] = min(1.0, max(highest, (len(defined) - rank) * p))
    return adjusted


@dataclass(frozen=True, eq=False)
class Dependence:
    """The tests that look for dependence between sites, by name."""

    tests: dict[str, PredictiveTest]

    @property
    def adjusted(self) -> dict[str, float]:
        return holm({name: test.p_value for name, test in self.tests.items()})

    @property
    def detecting(self) -> list[str]:
        return [name for name, p in self.adjusted.items() if p < LEVEL]

    @property
    def detected(self) -> bool:
        return bool(self.detecting)

    def finding(self, model: str) -> str:
        allowing = f"allowing for {sum(not math.isnan(p) for p in self.adjusted.values())} tests"
        if self.detected:
            what = "Misfit detected, which may be dependence between sites"
            if "pairing" in self.detecting:
                what = "Dependence between sites detected"
            failed = _listed({name: self.adjusted[name] for name in self.detecting})
            return f"{what}: {model} does not explain {failed}, {allowing}."
        least = [1 / (1 + len(t.defined)) for t in self.tests.values() if not math.isnan(t.p_value)]
        if least and len(least) * min(least) >= LEVEL:
            return f"No verdict: with so few replicates no test can be significant, {allowing}."
        finding = f"Dependence between sites, beyond what {model} explains, was not detected."
        if low := {name: test.p_value for name, test in self.tests.items() if test.p_value < LEVEL}:
            finding += f" The excess in {_listed(low)} is not significant after {allowing}."
        return finding

    def advice(self, doublet: bool, found_pairs: Path | None = None) -> str:
        """`found_pairs` is the file that lists the pairs, if any were found."""
        if not self.detected:
            return "That does not show that the model is right: these tests miss weak dependence."
        remedy = "If the sites pair, as in RNA stems, fit --model doublet+G --structure FILE."
        if doublet and "pairing" in self.detecting:
            remedy = "Some columns that the structure leaves unpaired behave as base pairs."
            remedy += f" Consider adding those in {found_pairs}." if found_pairs else ""
        elif doublet:
            remedy = "The pairing test sees no base pairs beyond those of the structure."
        elif "pairing" in self.detecting and found_pairs:
            remedy = (
                "To allow for the pairing, fit --model doublet+G with the molecule's known "
                f"structure or, failing that, with --structure {found_pairs}"
            )
        keep = "since they still inform the tree, but expect clade support to be overconfident"
        if "pairing" in self.detecting:
            return f"Keep the sites, {keep}. {remedy}"
        return (
            "G93 and MI also respond when sites differ in rate or composition more than the model "
            f"allows, as codon positions do. If the sites are dependent, keep them, {keep}. "
            f"{remedy}"
        )


def _listed(p_values: dict[str, float]) -> str:
    return some(f"{TITLES[name]} (p = {p:.2g})" for name, p in p_values.items())
