"""The test statistics of one alignment."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from revwrap.adequacy.descriptive import descriptive_statistics
from revwrap.adequacy.epistasis import epistasis_statistics
from revwrap.data.alignment import MISSING
from revwrap.errors import InputError
from revwrap.report.blocks import Block
from revwrap.settings import AlignmentSource, ColumnSettings
from revwrap.verbs import keywords
from revwrap.workflows.inputs import load_alignment
from revwrap.workflows.names import describe
from revwrap.workflows.result import Result


@dataclass(frozen=True, eq=False, repr=False)
class AlignmentStatistics(Result):
    """`missing` is the share of cells that are gaps or ambiguity codes."""

    taxa: int
    sites: int
    missing: float
    statistics: dict[str, float]

    @property
    def table(self) -> pd.DataFrame:
        values = pd.Series(self.statistics, dtype=object)
        return values.rename_axis("statistic").to_frame("value")

    def summary(self) -> list[Block]:
        size = f"{self.taxa:,} taxa x {self.sites:,} sites; {self.missing:.1%} of cells missing."
        return [size, self.table]

    def as_dict(self) -> dict[str, Any]:
        return vars(self).copy()


@keywords(ColumnSettings)
def stats(source: AlignmentSource, settings: ColumnSettings) -> AlignmentStatistics:
    """Compute the statistics that `check` tests, without running anything."""
    bases = load_alignment(source, settings).bases
    taxa, sites = bases.shape
    if taxa < 2:
        raise InputError(f"{describe(source, 'The alignment')} has one taxon. Give two or more.")
    statistics = epistasis_statistics(bases) | descriptive_statistics(bases)
    return AlignmentStatistics(taxa, sites, float((bases == MISSING).mean()), statistics)
