"""The findings of `check`, from a maximum-likelihood fit."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from revwrap.adequacy.causes import Evidence, gather
from revwrap.adequacy.findings import Finding
from revwrap.adequacy.fitted import Fitted
from revwrap.data.parameters import Parameters
from revwrap.data.tree import Tree
from revwrap.models.analysis import Analysis
from revwrap.native.engine import NativeEngine
from revwrap.report import findings as shown
from revwrap.report.blocks import Block
from revwrap.report.page import Section
from revwrap.report.pairs import PAIRS_FILE, pairing_methods
from revwrap.runs.folder import OutputFolder
from revwrap.settings import Settings
from revwrap.workflows.remedies import Remedies

REPLICATES = 100


@dataclass(frozen=True, eq=False)
class FitFindings:
    evidence: Evidence
    findings: list[Finding]

    @property
    def methods(self) -> str:
        return f"{pairing_methods(self.evidence.pairing)} {shown.findings_methods()}"

    def blocks(self) -> list[Block]:
        verdict = shown.findings_verdict(self.evidence, self.findings)
        return [verdict, *shown.findings_summary(self.findings)]

    def sections(self) -> list[Section]:
        return shown.findings_sections(self.evidence, self.findings)

    def as_dict(self) -> dict[str, Any]:
        return {"findings": [*map(asdict, self.findings)], "causes": self.evidence.as_dict()}


def fit_findings(
    source: object,
    settings: Settings,
    analysis: Analysis,
    tree: Tree,
    values: Sequence[Parameters],
    folder: OutputFolder,
    cores: int,
) -> FitFindings:
    """`values` are those of each partition. The files that the remedies need go in `folder`."""
    evidence = gather(
        Fitted.at(analysis, tree, values, REPLICATES), NativeEngine(), folder.seed, cores
    )
    if "pairing" in evidence.causes:
        folder.write_table(PAIRS_FILE, evidence.pairing.pairs)
    # A tree given for maximum likelihood is a topology, which `check` has no option to fix.
    remedies = Remedies(source, settings, analysis, folder, options={"tree": None})
    return FitFindings(evidence, remedies.findings(evidence))
