"""From an alignment to a verdict: does the model miss dependence between its sites?"""

import dataclasses
import hashlib
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import pandas as pd
from cyclopts import Parameter

from revwrap.adequacy.descriptive import descriptive_statistics
from revwrap.adequacy.epistasis import epistasis_statistics
from revwrap.adequacy.pairing import Pairing, search_pairs
from revwrap.adequacy.predictive import PredictiveTest, Statistics, predictive_tests
from revwrap.adequacy.replicates import simulate_replicates
from revwrap.adequacy.verdict import TITLES, Dependence
from revwrap.data.alignment import NO_PAIRS, Alignment, Pairs
from revwrap.data.arrays import Bases
from revwrap.engine import Engine
from revwrap.errors import InputError
from revwrap.models.analysis import Analysis
from revwrap.progress import progress
from revwrap.report.blocks import Block, Verdict
from revwrap.report.methods import inference_methods, predictive_methods
from revwrap.report.page import Section, write_report
from revwrap.report.pairs import (
    PAIRS_FILE,
    pairing_methods,
    pairs_section,
    pairs_summary,
    write_pair_lists,
)
from revwrap.report.predictive import (
    CONVENTION,
    dependence_section,
    dependence_table,
    further_section,
    further_table,
)
from revwrap.runs.derived import pooled
from revwrap.runs.engines import choose_engine
from revwrap.runs.folder import OutputFolder, claim_folder
from revwrap.runs.record import analysis_settings, save_analysis
from revwrap.runs.samples import spaced_samples
from revwrap.settings import AlignmentSource
from revwrap.verbs import keywords
from revwrap.workflows.foreign_runs import ForeignRunSettings, Reading, read_posterior
from revwrap.workflows.infer import Inference, InferSettings, sampled
from revwrap.workflows.inputs import build_analysis, is_auto, load_pairs
from revwrap.workflows.names import default_folder, files_among, source_name
from revwrap.workflows.result import Converging

if TYPE_CHECKING:
    from revwrap.workflows.logged_runs import LogSource as Logs
else:
    Logs = list[Path]

OwnStatistics = Mapping[str, Callable[[Alignment], float]]

# With fewer, no p-value of four tests could stay below 0.05 once adjusted.
_FEWEST_REPLICATES = 80

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class CheckSettings(ForeignRunSettings, InferSettings):
    logs: Annotated[Logs | None, Parameter(name="--from", consume_multiple=True)] = None
    """Check an existing run instead of sampling: its logs and trees, or their folder."""
    replicates: int | None = None
    """Alignments to simulate from the posterior: by default 200, or 102 with --preset paper."""
    statistics: Annotated[OwnStatistics | None, Parameter(parse=False)] = None
    """In Python only: further statistics, by name, each a function of an Alignment."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_count("replicates", 1, 10**6)
        if self.logs is None:
            misplaced, problem = ["burnin", "column", "params"], "needs --from, an existing run"
        else:
            misplaced = ["model", "branch_prior", "runs", "generations", "max_generations"]
            problem = "cannot go with --from, which takes the model and samples from the logs"
        for name in misplaced:
            if getattr(self, name) != getattr(CheckSettings, name):
                raise InputError(f"--{name.replace('_', '-')} {problem}.")

    @property
    def replicate_count(self) -> int:
        return self.replicates or self.protocol.replicates


@dataclass(frozen=True, eq=False, repr=False)
class Check(Converging):
    """`further` holds the statistics that play no part in the verdict."""

    inference: Inference
    engine: str
    dependence: Dependence
    further: dict[str, PredictiveTest]
    pairing: Pairing

    @property
    def converged(self) -> bool:
        return self.inference.converged

    @property
    def detected(self) -> bool:
        return self.dependence.detected

    @property
    def tests(self) -> dict[str, PredictiveTest]:
        return self.dependence.tests

    @property
    def table(self) -> pd.DataFrame:
        return dependence_table(self.dependence)

    @property
    def pairs(self) -> pd.DataFrame:
        return self.pairing.pairs

    @property
    def mi_pairs(self) -> pd.DataFrame:
        return self.pairing.mi_pairs

    @property
    def further_table(self) -> pd.DataFrame:
        return further_table(self.further)

    @property
    def report(self) -> Path:
        return self.inference.folder / "report.html"

    def verdicts(self) -> list[Block]:
        model = self.inference.posterior.analysis.model
        finding = Verdict(
            self.dependence.finding(model.name), "bad" if self.detected else "neutral"
        )
        found = self.inference.folder / PAIRS_FILE if len(self.pairs) else None
        return [
            self.inference.convergence_verdict(),
            finding,
            self.dependence.advice(model.doublet, found),
        ]

    def summary(self) -> list[Block]:
        reading = [] if self.inference.posterior.history else [self.inference.confirmation]
        tests = [self.table, CONVENTION, *pairs_summary(self.pairing)]
        return [*self.verdicts(), *reading, *tests, f"Report: {self.report}"]

    def as_dict(self) -> dict[str, Any]:
        adjusted, detecting = self.dependence.adjusted, self.dependence.detecting
        return self.inference.as_dict() | {
            "engine": self.engine,
            "report": self.report,
            "detected": self.detected,
            "verdict": self.dependence.finding(self.inference.posterior.analysis.model.name),
            "tests": {
                name: test.as_dict() | {"p_adjusted": adjusted[name], "detected": name in detecting}
                for name, test in self.tests.items()
            },
            "statistics": {name: test.as_dict() for name, test in self.further.items()},
            **self.pairing.as_dict(),
        }


@keywords(CheckSettings)
def check(source: AlignmentSource, settings: CheckSettings) -> Check:
    """Infer the posterior, simulate from it, and test whether the data's sites are dependent."""
    reading = None if settings.logs is None else read_posterior(settings.logs, source, settings)
    analysis = reading.posterior.analysis if reading else build_analysis(source, settings)
    statistics = _statistics(analysis.alignment, settings.statistics or {})
    known = _known_structure(source, analysis, settings)
    engine = choose_engine(settings)
    with (
        _adopted(source, reading, engine, settings)
        if reading
        else sampled(source, analysis, engine, settings)
    ) as (inference, folder):
        result = _test(inference, engine, statistics, known, settings, folder)
        _write(result, engine, source_name(source), is_auto(settings.model), folder)
    return result


@contextmanager
def _adopted(
    source: AlignmentSource, reading: Reading, engine: Engine, settings: CheckSettings
) -> Iterator[tuple[Inference, OutputFolder]]:
    """As `sampled`, for a run that someone else made."""
    posterior = reading.posterior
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
            Inference(posterior, folder.path, folder.seed, reading.confirmation, reading.confirmed),
            folder,
        )


def _statistics(alignment: Alignment, own: OwnStatistics) -> list[Statistics]:
    def users(bases: Bases) -> dict[str, float]:
        plain = Alignment.from_bases(alignment.taxa, bases)
        numbered = dataclasses.replace(plain, columns=alignment.columns)
        return {name: float(function(numbered)) for name, function in own.items()}

    # Measuring the data now shows any fault or limit before time is spent on sampling.
    bases = alignment.bases
    ours = {*TITLES, *epistasis_statistics(bases), *descriptive_statistics(bases)}
    if taken := ours & users(bases).keys():
        raise InputError(f"revwrap has its own statistic {min(taken)!r}. Give yours another name.")
    return [epistasis_statistics, descriptive_statistics, *([users] if own else [])]


def _known_structure(source: AlignmentSource, analysis: Analysis, settings: CheckSettings) -> Pairs:
    """The structure to compare the found pairs with, unless the model has already used it."""
    if analysis.model.doublet:
        return NO_PAIRS
    try:
        alignment, pairs = load_pairs(source, settings.structure, analysis.alignment)
    except InputError as error:
        if settings.structure is not None:
            raise
        log.warning("The alignment's own structure is ignored. %s", error)
        return NO_PAIRS
    if alignment.sites > analysis.alignment.sites:
        raise InputError(
            f"{settings.structure} holds recoded pairs, which are further data. Fit them with "
            "--model doublet+G, or check an alignment that holds all the columns."
        )
    return pairs


def _test(
    inference: Inference,
    engine: Engine,
    statistics: list[Statistics],
    known: Pairs,
    settings: CheckSettings,
    folder: OutputFolder,
) -> Check:
    analysis, count = inference.posterior.analysis, settings.replicate_count
    log.info("Simulating %d replicates.", count)
    if count < _FEWEST_REPLICATES:
        log.warning(
            "With under %d replicates, even strong dependence may go undetected.",
            _FEWEST_REPLICATES,
        )
    samples = spaced_samples(analysis, inference.posterior.chains, count)
    work = folder.reserve(engine.name) / "replicates"
    replicates = _with_progress(
        simulate_replicates(engine, analysis, samples, folder.seed, work), count
    )
    cores = 1 if settings.statistics else settings.usable_cores  # theirs may not be thread-safe
    tests = predictive_tests(analysis.alignment.bases, replicates, statistics, cores)
    with progress("Searching for pairs", count) as advance:
        pairing = search_pairs(
            analysis, samples, folder.seed, known, settings.usable_cores, advance
        )
    tests["pairing"] = pairing.test
    dependence = Dependence({name: tests.pop(name) for name in TITLES})
    return Check(inference, engine.name, dependence, tests, pairing)


def _with_progress(replicates: Iterable[Bases], count: int) -> Iterator[Bases]:
    with progress("Testing replicates", count) as advance:
        for bases in replicates:
            yield bases
            advance(1)


def _write(result: Check, engine: Engine, name: str, selected: bool, folder: OutputFolder) -> None:
    inference, tests = result.inference, result.tests | result.further
    analysis = inference.posterior.analysis
    inference.write_tables(folder)
    rows = {name: test.as_dict() for name, test in tests.items()}
    folder.write_table("tests.csv", pd.DataFrame.from_dict(rows, "index").rename_axis("statistic"))
    simulated = pd.DataFrame({name: test.simulated for name, test in tests.items()})
    folder.write_table("simulated_data.csv", simulated)
    folder.write_table(
        "empirical_data.csv", pd.DataFrame([{n: t.observed for n, t in tests.items()}])
    )
    write_pair_lists(folder, result.pairing)
    folder.write("check.json", result.to_json() + "\n")
    sections = [
        Section("Verdict", [*result.verdicts(), inference.confirmation]),
        dependence_section(result.dependence),
        pairs_section(result.pairing),
        further_section(result.further),
        *inference.sections(),
    ]
    methods = [
        inference_methods(inference.posterior, folder.seed, selected),
        predictive_methods(
            analysis, result.dependence, len(simulated), engine.name, engine.version
        ),
        pairing_methods(result.pairing),
    ]
    write_report(
        folder, f"Check of {analysis.model.name} on {name}", sections, "\n\n".join(methods)
    )
