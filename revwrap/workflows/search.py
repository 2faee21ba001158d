"""The maximum-likelihood tree under one model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from revwrap.report.blocks import Block
from revwrap.report.selection import estimates_table
from revwrap.runs.folder import claim_folder
from revwrap.selection.candidates import fit_model
from revwrap.selection.choice import fit_cautions
from revwrap.selection.distances import logdet_tree
from revwrap.selection.fitter_pool import FitterPool
from revwrap.selection.fitting import Fit
from revwrap.selection.tree_search import Search, search_tree
from revwrap.settings import (
    AlignmentSource,
    ColumnSettings,
    CoreSettings,
    OutputSettings,
    SeedSettings,
    TreeSource,
)
from revwrap.verbs import keywords
from revwrap.workflows.ml_inputs import fittable_model, load_data, warned
from revwrap.workflows.ml_outputs import fit_values, write_fit
from revwrap.workflows.names import default_folder, files_among
from revwrap.workflows.result import Converging

PATIENCE = 20


@dataclass(frozen=True, kw_only=True)
class SearchSettings(OutputSettings, CoreSettings, SeedSettings, ColumnSettings):
    model: str = "GTR+G"
    """Such as JC or HKY+I+G; auto takes the best by BIC."""
    start: TreeSource | None = None
    """The first tree to climb from. By default, neighbour joining on LogDet distances."""
    patience: int = PATIENCE
    """Stop when this many further climbs in a row have found no better tree."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_count("patience", 0, 10_000)


@dataclass(frozen=True, eq=False, repr=False)
class BestTree(Converging):
    search: Search
    cautions: list[str]
    folder: Path
    seed: int

    @property
    def fit(self) -> Fit:
        return self.search.fit

    @property
    def estimates(self) -> pd.DataFrame:
        return estimates_table(self.fit)

    @property
    def converged(self) -> bool:
        return self.fit.converged

    def summary(self) -> list[Block]:
        found, climbs = self.search.times_found, len(self.search.peaks)
        finding = (
            f"Log-likelihood {self.fit.log_likelihood:.3f} under {self.fit.model.name}, reached by "
            f"{found} of {climbs} climbs."
        )
        if found == 1:
            finding += " A better tree may exist: raise --patience, or try another --seed."
        return [finding, self.estimates, f"The tree (ml.tre) and estimates are in {self.folder}"]

    def as_dict(self) -> dict[str, Any]:
        return {
            **fit_values(self.fit),
            "converged": self.fit.converged,
            "climbs": self.search.peaks,
            "times_found": self.search.times_found,
            "cautions": self.cautions,
            "seed": self.seed,
            "folder": self.folder,
        }


@keywords(SearchSettings)
def search(source: AlignmentSource, settings: SearchSettings) -> BestTree:
    """Search for the maximum-likelihood tree."""
    data = load_data(source, settings, settings.start)
    model = fittable_model(settings.model, data, settings.usable_cores)
    identity = data.identity("search", model=model.name, patience=settings.patience)
    name, inputs = default_folder(source, "search"), files_among(source, settings.start)
    with claim_folder(settings, name, identity, seed=settings.seed, inputs=inputs) as folder:
        pool = FitterPool(data.alignment, settings.usable_cores)
        first = fit_model(pool, data.topology or logdet_tree(data.alignment), model)
        found = search_tree(pool, first, settings.patience, folder.seed)
        cautions = warned(fit_cautions(data.alignment, found.fit))
        result = BestTree(found, cautions, folder.path, folder.seed)
        write_fit(folder, found.fit)
        folder.write("search.json", result.to_json() + "\n")
    return result
