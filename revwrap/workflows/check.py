"""From an alignment to a verdict: what does the model miss?"""

import dataclasses
import hashlib
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import pandas as pd
from cyclopts import Parameter

from revwrap.adequacy.assessment import Assessment, assess
from revwrap.adequacy.causes import FEWEST_REPLICATES
from revwrap.adequacy.descriptive import descriptive_statistics
from revwrap.adequacy.epistasis import epistasis_statistics
from revwrap.adequacy.findings import Finding
from revwrap.adequacy.fitted import Fitted, States
from revwrap.adequacy.pairing import Pairing
from revwrap.adequacy.predictive import PredictiveTest, Statistics
from revwrap.adequacy.replicates import Simulator
from revwrap.adequacy.settling import Settling
from revwrap.adequacy.verdict import TITLES, Dependence
from revwrap.data.alignment import NO_PAIRS, Alignment, Pairs
from revwrap.data.dataset import Dataset
from revwrap.engine import Engine
from revwrap.errors import InputError
from revwrap.models.analysis import Analysis
from revwrap.report.assessment import Checked
from revwrap.report.blocks import Block, Code, Verdict
from revwrap.report.findings import findings_methods
from revwrap.report.page import Section, write_report
from revwrap.report.pairs import pairing_methods
from revwrap.report.predictive import dependence_table, further_table, predictive_methods
from revwrap.runs.derived import pooled
from revwrap.runs.engines import choose_engine
from revwrap.runs.folder import OutputFolder, claim_folder
from revwrap.runs.record import analysis_settings, save_analysis
from revwrap.runs.samples import spaced_samples
from revwrap.settings import AlignmentSource, ColumnSettings
from revwrap.verbs import keywords
from revwrap.workflows.analyses import build_analysis
from revwrap.workflows.datasets import load_dataset
from revwrap.workflows.foreign_runs import ForeignRunSettings, Reading, read_posterior
from revwrap.workflows.infer import Inference, InferSettings, sampled
from revwrap.workflows.inputs import load_pairs
from revwrap.workflows.names import default_folder, files_among, source_name
from revwrap.workflows.remedies import Remedies, command
from revwrap.workflows.result import Converging
from revwrap.workflows.subsets import is_auto, wants_doublets

if TYPE_CHECKING:
    from revwrap.workflows.logged_runs import LogSource as Logs
else:
    Logs = list[Path]

OwnStatistics = Mapping[str, Callable[[Alignment], float]]

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class CheckSettings(ForeignRunSettings, InferSettings):
    logs: Annotated[Logs | None, Parameter(name="--from", consume_multiple=True)] = None
    """Check an existing run instead of sampling: its logs and trees, or their folder."""
    replicates: int | None = None
    """Alignments to simulate from the posterior: by default 200, or 102 with --preset paper."""
    until_converged: bool = False
    """Go on until the tree converges, even if the runs already agree on the findings."""
    statistics: Annotated[OwnStatistics | None, Parameter(parse=False)] = None
    """In Python only: further statistics, by name, each a function of an Alignment."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_count("replicates", 1, 10**6)
        if self.logs is None:
            misplaced, problem = ["burnin", "column", "params"], "needs --from, an existing run"
        else:
            misplaced = ["model", "branch_prior", "runs", "generations", "max_generations"]
            misplaced += ["until_converged", "recode"]
            problem = "cannot go with --from, which takes the model and samples from the logs"
        for name in misplaced:
            if getattr(self, name) != getattr(CheckSettings, name):
                raise InputError(f"--{name.replace('_', '-')} {problem}.")

    @property
    def replicate_count(self) -> int:
        return self.replicates or self.protocol.replicates

    @property
    def may_settle(self) -> bool:
        """Whoever sets a length, or follows the paper's protocol, gets it."""
        return not (self.until_converged or self.generations or self.max_generations or self.preset)


@dataclass(frozen=True, eq=False, repr=False)
class Check(Converging):
    """There is one of `checked` for each file of data, and the properties that give tests and pairs
    are the first's. `resume` is the command that continues runs which stopped once they agreed."""

    inference: Inference
    engine: str
    checked: list[Checked]
    resume: str | None = None

    @property
    def converged(self) -> bool:
        return self.inference.converged

    @property
    def settled(self) -> bool:
        """Whether the findings can be relied on, even if the tree cannot."""
        return self.converged or self.resume is not None

    @property
    def findings(self) -> list[Finding]:
        return [finding for checked in self.checked for finding in checked.findings]

    @property
    def detected(self) -> bool:
        return any(checked.assessment.dependence.detected for checked in self.checked)

    @property
    def dependence(self) -> Dependence:
        return self._first.dependence

    @property
    def tests(self) -> dict[str, PredictiveTest]:
        return self.dependence.tests

    @property
    def table(self) -> pd.DataFrame:
        return dependence_table(self.dependence)

    @property
    def pairing(self) -> Pairing:
        return self._first.evidence.pairing

    @property
    def pairs(self) -> pd.DataFrame:
        return self.pairing.pairs

    @property
    def mi_pairs(self) -> pd.DataFrame:
        return self._first.evidence.covariation.pairs

    @property
    def further(self) -> dict[str, PredictiveTest]:
        return self._first.further

    @property
    def further_table(self) -> pd.DataFrame:
        return further_table(self.further)

    @property
    def report(self) -> Path:
        return self.inference.folder / "report.html"

    @property
    def _first(self) -> Assessment:
        return self.checked[0].assessment

    def verdicts(self) -> list[Block]:
        opening: list[Block] = [self.inference.convergence_verdict()]
        if self.resume:
            words = (
                "The tree has not converged, and would take long to: do not rely on it or on its "
                "support. The findings below have settled, since independent runs agree on them. "
                "To continue these runs:"
            )
            opening = [Verdict(words, "bad"), Code(f"  {self.resume}")]
        return [*opening, *(block for checked in self.checked for block in checked.verdicts())]

    def summary(self) -> list[Block]:
        reading = [] if self.inference.posterior.history else [self.inference.confirmation]
        details = [block for checked in self.checked for block in checked.details()]
        return [*self.verdicts(), *reading, *details, f"Report: {self.report}"]

    def as_dict(self) -> dict[str, Any]:
        own = {"engine": self.engine, "report": self.report, "settled": self.settled}
        return self.inference.as_dict() | own | self.checked[0].as_dict()


@keywords(CheckSettings)
def check(source: AlignmentSource, settings: CheckSettings) -> Check:
    """Infer the posterior, simulate from it, and name what the model misses in the data."""
    reading = None if settings.logs is None else read_posterior(settings.logs, source, settings)
    dataset = None if reading else load_dataset(source, settings, wants_doublets(settings.model))
    analysis = (
        reading.posterior.analysis if reading else build_analysis(dataset or source, settings)
    )
    own = _own_statistics(analysis.alignment, settings.statistics or {})
    known = _known_structure(dataset or source, analysis, settings)
    engine, settling = choose_engine(settings), Settling(analysis, settings.usable_cores)
    with (
        _adopted(source, reading, engine, settings)
        if reading
        else sampled(source, analysis, engine, settings, settling if settings.may_settle else None)
    ) as (inference, folder):
        samples = spaced_samples(analysis, inference.posterior.chains, settings.replicate_count)
        assessment = _assess(Fitted.of(analysis, samples), engine, known, own, settings, folder)
        remedies = Remedies(source, settings, analysis, folder, len(known) > 0)
        checked = Checked(assessment, remedies.findings(assessment.evidence))
        resume = _resume(source, settings, folder) if settling.stopped else None
        result = Check(inference, engine.name, [checked], resume)
        _write(result, engine, source_name(source), is_auto(settings.model), folder)
    return result


@contextmanager
def _adopted(
    source: AlignmentSource, reading: Reading, engine: Engine, settings: CheckSettings
) -> Iterator[tuple[Inference, OutputFolder]]:
    """As `sampled`, for a run that someone else made."""
    posterior = reading.posterior
    settings.outgroup_among(posterior.analysis.alignment.taxa)
    identity = analysis_settings(posterior.analysis) | {
        "priors": None,
        "logs_sha256": reading.runs.identity,
        "values_read_sha256": hashlib.sha256(
            pooled(posterior.chains).to_numpy().tobytes()
        ).hexdigest(),
        "engine": engine.name,
        "preset": settings.preset,
    }
    name = default_folder(source, "from-logs.revwrap")
    given = source, settings.structure, settings.tree, settings.params
    inputs = files_among(*given, *reading.runs.files)
    with claim_folder(settings, name, identity, seed=settings.seed, inputs=inputs) as folder:
        save_analysis(folder, posterior.analysis)
        yield (
            Inference(
                posterior,
                folder.path,
                folder.seed,
                reading.confirmation,
                reading.confirmed,
                settings,
            ),
            folder,
        )


def _own_statistics(alignment: Alignment, own: OwnStatistics) -> list[Statistics]:
    def users(states: States) -> dict[str, float]:
        plain = Alignment.from_states(alignment.taxa, states, alignment.protein)
        numbered = dataclasses.replace(plain, columns=alignment.columns)
        return {name: float(function(numbered)) for name, function in own.items()}

    # Measuring the data now shows any fault or limit before time is spent on sampling.
    states = alignment.states
    ours = {
        *TITLES,
        *epistasis_statistics(states),
        *descriptive_statistics(states, ~alignment.protein),
    }
    if taken := ours & users(states).keys():
        raise InputError(f"revwrap has its own statistic {min(taken)!r}. Give yours another name.")
    return [users] if own else []


def _known_structure(
    source: AlignmentSource | Dataset, analysis: Analysis, settings: CheckSettings
) -> Pairs:
    """The structure to compare the found pairs with, unless the model has already used it."""
    if len(analysis.pairs):
        return NO_PAIRS
    columns = ColumnSettings(sites=settings.sites, charset=settings.charset)
    try:
        dataset, pairs = load_pairs(load_dataset(source, columns), settings.structure)
    except InputError as error:
        if settings.structure is not None:
            raise
        log.warning("The alignment's own structure is ignored. %s", error)
        return NO_PAIRS
    if dataset.alignment.sites > analysis.alignment.sites:
        raise InputError(
            f"{settings.structure} holds recoded pairs, which are further data. Fit them with "
            "--model doublet+G, or check an alignment that holds all the columns."
        )
    return pairs


def _assess(
    fitted: Fitted,
    simulator: Simulator,
    known: Pairs,
    own: list[Statistics],
    settings: CheckSettings,
    folder: OutputFolder,
) -> Assessment:
    log.info("Simulating %d replicates.", len(fitted.samples))
    if len(fitted.samples) < FEWEST_REPLICATES:
        log.warning(
            "With under %d replicates, even strong dependence may go undetected.", FEWEST_REPLICATES
        )
    work = folder.reserve(simulator.name) / "replicates"
    return assess(fitted, simulator, folder.seed, known, own, settings.usable_cores, work)


def _resume(source: AlignmentSource, settings: CheckSettings, folder: OutputFolder) -> str:
    kept = {name: getattr(settings, name) for name in ("runs", "replicates", "outgroup")}
    return command("check", source, settings, **kept, until_converged=True, output=folder.path)


def _write(
    result: Check, simulator: Simulator, name: str, selected: bool, folder: OutputFolder
) -> None:
    inference, fitted = result.inference, result.pairing.fitted
    inference.write_tables(folder)
    sections = [Section("Verdict", [*result.verdicts(), inference.confirmation])]
    for checked in result.checked:
        checked.write_tables(folder)
        sections += checked.sections()
    folder.write("check.json", result.to_json() + "\n")
    methods = [
        inference.methods(selected),
        predictive_methods(fitted, simulator),
        f"{pairing_methods(result.pairing)} {findings_methods()}",
    ]
    title = f"Check of {fitted.model} on {name}"
    write_report(folder, title, [*sections, *inference.sections()], "\n\n".join(methods))
