"""Which model should I use?"""

import logging
import shlex
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from revwrap.adequacy.predictive import PredictiveTest
from revwrap.errors import InputError
from revwrap.models.analysis import Analysis
from revwrap.report import selection as shown
from revwrap.report.absolute_fit import fit_methods, goldman_cox_section, goldman_cox_verdict
from revwrap.report.blocks import Block, Code
from revwrap.report.page import write_report
from revwrap.revbayes.standalone import SCRIPT, script_files
from revwrap.runs.folder import OutputFolder, claim_folder
from revwrap.selection.averaging import split_support
from revwrap.selection.candidates import candidate_models
from revwrap.selection.choice import Choice, choose_on, choose_with_search
from revwrap.selection.criteria import CRITERIA, no_common_mechanism, sample_size
from revwrap.selection.fitter_pool import FitterPool
from revwrap.selection.goldman_cox import FEWEST_REPLICATES, goldman_cox
from revwrap.settings import (
    AlignmentSource,
    ColumnSettings,
    CoreSettings,
    OutputSettings,
    SeedSettings,
    TreeSource,
)
from revwrap.verbs import keywords
from revwrap.workflows.ml_inputs import Data, load_data, warned
from revwrap.workflows.ml_outputs import fit_values, write_fit
from revwrap.workflows.names import default_folder, files_among, source_name
from revwrap.workflows.result import Converging
from revwrap.workflows.script import write_script

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class SelectSettings(OutputSettings, CoreSettings, SeedSettings, ColumnSettings):
    tree: TreeSource | None = None
    """Compare the models on this topology, with lengths refitted, instead of searching for one."""
    criterion: Literal["bic", "aic", "aicc", "dt"] = "bic"
    """Which criterion decides the winner. All are reported."""
    all_schemes: bool = False
    """Fit all 203 ways of tying the six rates (1,624 models), not the 11 named ones (88)."""
    replicates: int = 39
    """For the Goldman-Cox test of whether the winner fits at all; 0 skips it."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_choice("criterion", *CRITERIA)
        self._require_count("replicates", 0)
        if self.replicates:
            self._require_count("replicates", FEWEST_REPLICATES, 100_000)


@dataclass(frozen=True, eq=False, repr=False)
class Selection(Converging):
    """`rounds` has the choice on each tree in turn. `splits` is None if the topology was given."""

    rounds: list[Choice]
    splits: pd.DataFrame | None
    goldman_cox: PredictiveTest | None
    cautions: list[str]
    script: Path
    folder: Path
    seed: int

    @property
    def choice(self) -> Choice:
        return self.rounds[-1]

    @property
    def best(self) -> dict[str, str | None]:
        return self.choice.best

    @cached_property
    def models(self) -> pd.DataFrame:
        """Each model's scores and estimates, the best first."""
        return self.choice.table()

    @property
    def converged(self) -> bool:
        return self.choice.converged

    def findings(self) -> list[Block]:
        blocks: list[Block] = [
            shown.winner_verdict(self.choice),
            shown.agreement_table(self.choice),
        ]
        if self.goldman_cox is not None:
            blocks.append(goldman_cox_verdict(self.choice.winner.model, self.goldman_cox))
        return blocks

    def summary(self) -> list[Block]:
        where = f"The report, tables and tree are in {self.folder}. To run the winner in RevBayes:"
        command = f"  cd {shlex.quote(str(self.script.parent))} && rb {self.script.name}"
        return [*self.findings(), where, Code(command)]

    def as_dict(self) -> dict[str, Any]:
        choice = self.choice
        return {
            "best": self.best,
            "criterion": choice.criterion,
            "winner": fit_values(choice.winner),
            "converged": choice.converged,
            "cautions": self.cautions,
            "taxa": len(choice.alignment.taxa),
            "sites": choice.alignment.sites,
            "sample_size": sample_size(choice.alignment),
            "seed": self.seed,
            "folder": self.folder,
            "script": self.script,
            "goldman_cox": self.goldman_cox and self.goldman_cox.as_dict(),
            "rounds": shown.rounds_table(self.rounds).to_dict("records"),
            "ratio_tests": {
                name: {"choice": path.choice.name, "steps": path.table().to_dict("records")}
                for name, path in choice.paths.items()
            },
            "averages": {name: table.to_dict("index") for name, table in choice.averages.items()},
            "splits": None if self.splits is None else self.splits.to_dict("records"),
            "no_common_mechanism": no_common_mechanism(choice.alignment, choice.winner.tree),
            "models": self.models.reset_index().to_dict("records"),
        }


@keywords(SelectSettings)
def select(source: AlignmentSource, settings: SelectSettings) -> Selection:
    """Rank substitution models, test the winner's fit, and write its RevBayes script."""
    data = load_data(source, settings, settings.tree)
    _require_criterion(data, settings.criterion)
    identity = data.identity(
        "select",
        criterion=settings.criterion,
        all_schemes=bool(settings.all_schemes),
        replicates=settings.replicates,
    )
    name, inputs = default_folder(source, "select"), files_among(source, settings.tree)
    with claim_folder(settings, name, identity, seed=settings.seed, inputs=inputs) as folder:
        pool, seed = FitterPool(data.alignment, settings.usable_cores), folder.seed
        models = candidate_models(settings.all_schemes)
        log.info("Comparing %d models (seed %d).", len(models), seed)
        if data.topology is None:
            rounds = choose_with_search(pool, models, settings.criterion, seed)
            splits = _average_splits(pool, rounds[-1], seed)
        else:
            rounds, splits = [choose_on(pool, data.topology, models, settings.criterion)], None
        winner, cautions, test = rounds[-1].winner, warned(rounds[-1].cautions()), None
        if settings.replicates:
            test = goldman_cox(pool, winner, settings.replicates, seed, data.topology is None)
        files = script_files(Analysis.of(data.alignment, winner.model), seed=seed)
        write_script(
            folder, {f"revbayes/{n}": text for n, text in files.items()}, settings.overwrite
        )
        script = folder.path / "revbayes" / SCRIPT
        result = Selection(rounds, splits, test, cautions, script, folder.path, seed)
        _write(folder, result, f"Model selection for {source_name(source)}")
    return result


def _require_criterion(data: Data, criterion: str) -> None:
    largest = max(model.free_parameters for model in candidate_models())
    needed, sites = 2 * len(data.alignment.taxa) - 3 + largest + 2, sample_size(data.alignment)
    if criterion == "aicc" and sites < needed:
        raise InputError(
            f"AICc needs {needed} sites for {len(data.alignment.taxa)} taxa, and there are "
            f"{sites}. Give another --criterion."
        )


def _average_splits(pool: FitterPool, choice: Choice, seed: int) -> pd.DataFrame:
    fits = list(map(choice.fit_of, choice.credible.index))
    return split_support(pool, fits, choice.credible.to_numpy(), seed)


def _write(folder: OutputFolder, result: Selection, title: str) -> None:
    choice, searched = result.choice, result.splits is not None
    write_fit(folder, choice.winner)
    folder.write_table("models.csv", result.models)
    folder.write_table("averages.csv", shown.averages_table(choice))
    paths = {name: path.table() for name, path in choice.paths.items()}
    folder.write_table("ratio_tests.csv", pd.concat(paths, names=["path", None]).droplevel(1))
    if result.splits is not None:
        folder.write_table("splits.csv", result.splits)
    folder.write("select.json", result.to_json() + "\n")
    script = result.script.relative_to(folder.path)
    opening = shown.opening_section(choice, result.findings(), result.cautions, script)
    sections = [opening, *shown.selection_sections(result.rounds, result.splits)]
    methods = shown.selection_methods(result.rounds, searched, result.seed)
    if result.goldman_cox is not None:
        sections.append(goldman_cox_section(result.goldman_cox))
        methods += " " + fit_methods(choice.winner.model, result.goldman_cox, searched)
    write_report(folder, title, sections, methods)
