"""Comparing models by their marginal likelihoods."""

import logging
import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from cyclopts import Parameter
from scipy import special

from revwrap.data.alignment import NO_PAIRS
from revwrap.engine import Engine, Sampling
from revwrap.errors import InputError
from revwrap.models.analysis import Analysis
from revwrap.models.model import Model
from revwrap.presets import DEFAULT
from revwrap.report import bayes_factors as shown
from revwrap.report.blocks import Block
from revwrap.report.page import Section, write_report
from revwrap.runs.engines import choose_engine
from revwrap.runs.folder import OutputFolder, claim_folder
from revwrap.runs.record import analysis_settings
from revwrap.runs.seeds import derive_seeds
from revwrap.selection.stepping_stones import MarginalLikelihood, marginal_likelihood
from revwrap.settings import (
    AlignmentSource,
    ColumnSettings,
    CoreSettings,
    EngineSettings,
    ModelSettings,
    OutputSettings,
    SeedSettings,
    StructureSource,
    TreeSource,
)
from revwrap.verbs import keywords
from revwrap.workflows.analyses import build_analysis
from revwrap.workflows.names import default_folder, files_among, source_name
from revwrap.workflows.result import Converging

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class BayesFactorSettings(
    OutputSettings, CoreSettings, SeedSettings, EngineSettings, ColumnSettings
):
    models: Annotated[list[str], Parameter(consume_multiple=True)]
    """One model or more, such as GTR+G doublet+G."""
    structure: StructureSource | None = None
    """The paired columns, for a doublet model."""
    tree: TreeSource | None = None
    """Fix the topology and branch lengths to this tree."""
    branch_prior: str | None = None
    """exponential:RATE. By default the rate has the paper's lognormal hyperprior."""
    stones: int = 50
    """Steps from the posterior to the prior."""
    generations: int = 500
    """The length of each run at each step."""
    runs: int = 4
    """Independent passes over the stones."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_count("stones", 2, 10_000)
        self._require_count("generations", 20, 10**7)
        self._require_count("runs", 2, 64)
        if isinstance(self.models, str) or not self.models:
            raise InputError('`models` must be a list of names, such as ["HKY+G", "GTR+G"].')


@dataclass(frozen=True, eq=False, repr=False)
class BayesFactors(Converging):
    estimates: dict[str, MarginalLikelihood]
    engine: str
    folder: Path
    seed: int

    @cached_property
    def models(self) -> pd.DataFrame:
        """The best first. Bayes factors are in favour of the best, and in natural logs."""
        table = pd.DataFrame(
            [(found.estimate, found.standard_error) for found in self.estimates.values()],
            pd.Index(self.estimates, name="name"),
            ["log_marginal_likelihood", "standard_error"],
        ).sort_values("log_marginal_likelihood", ascending=False)
        estimates, errors = table.to_numpy().T
        return table.assign(
            log_bayes_factor=estimates[0] - estimates,
            bayes_factor_error=[0.0, *(math.hypot(errors[0], error) for error in errors[1:])],
            probability=special.softmax(estimates),
        )

    @property
    def unreliable(self) -> list[str]:
        return [name for name, found in self.estimates.items() if not found.reliable]

    @property
    def converged(self) -> bool:
        return not self.unreliable

    def findings(self) -> list[Block]:
        return [shown.evidence_verdict(self.models, self.unreliable), shown.table(self.models)]

    def summary(self) -> list[Block]:
        return [*self.findings(), f"The report and each stone's values are in {self.folder}"]

    def as_dict(self) -> dict[str, Any]:
        by_run = pd.Series({name: found.by_run for name, found in self.estimates.items()})
        return {
            "engine": self.engine,
            "best": self.models.index[0],
            "converged": self.converged,
            "models": self.models.assign(by_run=by_run).reset_index().to_dict("records"),
            "seed": self.seed,
            "folder": self.folder,
        }


@keywords(BayesFactorSettings)
def bayes_factor(source: AlignmentSource, settings: BayesFactorSettings) -> BayesFactors:
    """Estimate each model's marginal likelihood by stepping-stone sampling."""
    analyses, engine = _analyses(source, settings), choose_engine(settings)
    identity = {
        "command": "bayes-factor",
        "analyses": [analysis_settings(analysis) for analysis in analyses],
        "engine": engine.name,
        "engine_version": engine.version,
        **{name: getattr(settings, name) for name in ("stones", "generations", "runs")},
    }
    name, inputs = (
        default_folder(source, "bf"),
        files_among(source, settings.structure, settings.tree),
    )
    with claim_folder(settings, name, identity, seed=settings.seed, inputs=inputs) as folder:
        estimates = {a.model.name: _estimate(engine, a, settings, folder) for a in analyses}
        result = BayesFactors(estimates, engine.name, folder.path, folder.seed)
        folder.write_table("models.csv", result.models)
        folder.write("bayes_factor.json", result.to_json() + "\n")
        sections = [Section("Summary", result.findings()), shown.stones_section(estimates)]
        sizes = settings.runs, settings.stones, settings.generations
        methods = shown.stepping_stone_methods(analyses, engine, *sizes, folder.seed)
        write_report(folder, f"Bayes factors for {source_name(source)}", sections, methods)
    return result


def _analyses(source: AlignmentSource, settings: BayesFactorSettings) -> list[Analysis]:
    """All on the same cells, which a structure of recoded pairs adds to."""
    names = (name for names in settings.models for name in names.split(","))
    models = list(dict.fromkeys(map(Model.parse, names)))
    paired = any(model.doublet for model in models)
    if settings.structure is not None and not paired:
        raise InputError("No model has pairs. Add doublet+G to --models, or leave out --structure.")
    shared = ("sites", "charset", "structure", "tree", "branch_prior")
    widest = ModelSettings(
        model="doublet" if paired else "GTR", **{name: getattr(settings, name) for name in shared}
    )
    whole = build_analysis(source, widest)
    if whole.tree and any(model.free_parameters == 0 for model in models):
        raise InputError(
            "JC on a fixed tree has no parameters: `revwrap loglik` gives its marginal likelihood."
        )
    return [
        Analysis.of(
            whole.alignment, m, whole.priors, whole.pairs if m.doublet else NO_PAIRS, whole.tree
        )
        for m in models
    ]


def _estimate(
    engine: Engine, analysis: Analysis, settings: BayesFactorSettings, folder: OutputFolder
) -> MarginalLikelihood:
    """A model that an earlier call finished is read back."""
    name, finished = analysis.model.name, folder.record.get("finished", {})
    if name not in finished:
        log.info("Sampling %s at %d powers (seed %d).", name, settings.stones + 1, folder.seed)
        seeds, work = derive_seeds(folder.seed, name, settings.runs), folder.reserve(engine.name)
        sampling = Sampling(
            seeds, settings.generations, DEFAULT, settings.usable_cores, work / name
        )
        found = marginal_likelihood(engine, analysis, sampling, settings.stones)
        finished[name] = vars(found) | {"stones": found.stones.to_dict("list")}
        folder.note(finished=finished)
    found = MarginalLikelihood(
        **finished[name] | {"stones": pd.DataFrame(finished[name]["stones"])}
    )
    folder.write_table(f"stones_{name}.csv", found.stones)
    return found
