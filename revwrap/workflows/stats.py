"""The test statistics of one alignment."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from revwrap.adequacy.descriptive import descriptive_statistics
from revwrap.adequacy.epistasis import epistasis_statistics
from revwrap.data.alignment import NO_STATE, Alignment
from revwrap.data.dataset import Dataset, has_data
from revwrap.data.text import listing
from revwrap.errors import InputError
from revwrap.report.blocks import Block
from revwrap.settings import AlignmentSource, PartitionSettings
from revwrap.verbs import keywords
from revwrap.workflows.datasets import load_dataset
from revwrap.workflows.result import Result


@dataclass(frozen=True, eq=False, repr=False)
class AlignmentStatistics(Result):
    """`missing` is the share of cells that are gaps or ambiguity codes.

    `lacking` gives, for each taxon that has no data in some partitions, their names.
    """

    taxa: int
    sites: int
    missing: float
    statistics: dict[str, float]
    partitions: pd.DataFrame
    lacking: dict[str, list[str]]

    @property
    def table(self) -> pd.DataFrame:
        values = pd.Series(self.statistics, dtype=object)
        return values.rename_axis("statistic").to_frame("value")

    def summary(self) -> list[Block]:
        size = f"{self.taxa:,} taxa x {self.sites:,} sites; {self.missing:.1%} of cells missing."
        blocks: list[Block] = [size, self.table]
        if len(self.partitions) > 1:
            blocks.append(self.partitions)
        if self.lacking:
            lacks = pd.Series({taxon: listing(names) for taxon, names in self.lacking.items()})
            blocks.append(lacks.rename_axis("taxon").to_frame("has no data in"))
        return blocks

    def as_dict(self) -> dict[str, Any]:
        return vars(self) | {"partitions": self.partitions.reset_index().to_dict("records")}


@keywords(PartitionSettings)
def stats(source: AlignmentSource, settings: PartitionSettings) -> AlignmentStatistics:
    """Compute the statistics that `check` tests, without running anything."""
    dataset = load_dataset(source, settings)
    alignment, parts = dataset.alignment, dataset.parts
    taxa, sites = alignment.codes.shape
    if taxa < 2:
        raise InputError(f"{dataset.name} has one taxon. Give two or more.")
    states = alignment.states
    statistics = epistasis_statistics(states) | descriptive_statistics(states, ~alignment.protein)
    present = has_data(alignment, [part.sites for part in parts])
    lacking = {
        taxon: [parts[number].name for number in np.flatnonzero(~row)]
        for taxon, row in zip(alignment.taxa, present, strict=True)
        if not row.all()
    }
    table = _partition_table(dataset).assign(taxa=present.sum(axis=0))
    return AlignmentStatistics(taxa, sites, _missing(alignment), statistics, table, lacking)


def _partition_table(dataset: Dataset) -> pd.DataFrame:
    rows = {part.name: _counts(dataset.alignment.take(part.sites)) for part in dataset.parts}
    return pd.DataFrame.from_dict(rows, "index").rename_axis("name")


def _counts(part: Alignment) -> dict[str, Any]:
    """A site is informative if two of its states are each in two taxa."""
    (alphabet,), states = part.alphabets, part.states
    counts = np.array([(states == state).sum(axis=0) for state in range(len(alphabet))])
    return {
        "alphabet": alphabet.name,
        "sites": part.sites,
        "variable": int(((counts > 0).sum(axis=0) > 1).sum()),
        "informative": int(((counts > 1).sum(axis=0) > 1).sum()),
        "missing": _missing(part),
    }


def _missing(alignment: Alignment) -> float:
    return float((alignment.states == NO_STATE).mean())
