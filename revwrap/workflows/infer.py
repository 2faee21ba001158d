"""Inferring a posterior into a run folder, and loading one again."""

import dataclasses
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from revwrap.diagnostics.consensus import consensus_tree
from revwrap.diagnostics.convergence import assess
from revwrap.engine import Engine
from revwrap.errors import RevwrapError
from revwrap.models.analysis import Analysis
from revwrap.report.blocks import Block, Verdict
from revwrap.report.convergence import convergence_sections, parameter_table
from revwrap.report.methods import inference_methods
from revwrap.report.models import doublet_finding, doublet_section, parameter_key, submodel_section
from revwrap.report.page import Section, write_report
from revwrap.runs.derived import doublet_summaries, pooled, submodel_probabilities
from revwrap.runs.engines import choose_engine
from revwrap.runs.folder import OutputFolder, claim_folder
from revwrap.runs.posterior import Posterior, RunHistory, sample_posterior
from revwrap.runs.record import analysis_settings, load_finished_run, save_analysis, save_chains
from revwrap.runs.rescoring import rescore
from revwrap.settings import (
    AlignmentSource,
    ModelSettings,
    OutputSettings,
    PathSource,
    SamplingSettings,
)
from revwrap.verbs import keywords
from revwrap.workflows.inputs import build_analysis, is_auto, refuse_unused_structure
from revwrap.workflows.names import default_folder, files_among, source_name
from revwrap.workflows.result import Converging

# The reference likelihood is slow, so past this many cells a run re-scores one sample, not three.
_SMALL_ALIGNMENT = 50_000

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class InferSettings(OutputSettings, SamplingSettings, ModelSettings):
    pass


@dataclass(frozen=True, eq=False, repr=False)
class Inference(Converging):
    """`confirmed` is whether the reference likelihood reproduced the log."""

    posterior: Posterior
    folder: Path
    seed: int
    confirmation: str
    confirmed: bool = True

    @property
    def converged(self) -> bool:
        return self.posterior.convergence.converged

    @cached_property
    def samples(self) -> pd.DataFrame:
        """The logged values of all runs."""
        return pooled(self.posterior.chains)

    @cached_property
    def parameters(self) -> pd.DataFrame:
        """By log column: mean, sd, median, 95% HPD interval, ESS and R-hat."""
        table = self.posterior.convergence.parameters.drop(columns="role")
        if self.posterior.analysis.model.doublet:
            doublets = doublet_summaries(self.posterior.chains)
            table = pd.concat([table, doublets.drop(table.index, errors="ignore")])
        return table

    @cached_property
    def submodels(self) -> pd.DataFrame | None:
        model = self.posterior.analysis.model
        return submodel_probabilities(self.samples, model) if model.jump else None

    @cached_property
    def consensus(self) -> str | None:
        """The majority-rule tree as Newick; None if the tree was fixed."""
        chains = self.posterior.chains
        return consensus_tree(chains).newick() if chains[0].trees else None

    def convergence_verdict(self) -> Verdict:
        convergence, history = self.posterior.convergence, self.posterior.history
        if self.converged:
            return Verdict(convergence.verdict, "good")
        words = [convergence.verdict, "Do not rely on the results below.", convergence.advice]
        if history and history.cap == history.generations:
            words.append(f"To continue, add --max-generations with more than {history.cap}.")
        return Verdict(" ".join(words), "bad")

    def summary(self) -> list[Block]:
        table = parameter_table(self.posterior.convergence)
        table = table.drop(["Posterior", "Prior", "submodel"], errors="ignore")
        blocks: list[Block] = [self.convergence_verdict(), table, parameter_key(table.index)]
        if self.posterior.analysis.model.doublet:
            blocks.append(doublet_finding(self.parameters))
        if self.submodels is not None:
            blocks += ["The most probable models:", self.submodels.head()]
        return [*blocks, f"Logs, tables and the report are in {self.folder}"]

    def as_dict(self) -> dict[str, Any]:
        analysis, history = self.posterior.analysis, self.posterior.history
        convergence = self.posterior.convergence.as_dict()
        del convergence["parameters"]
        submodels = self.submodels
        return {
            "engine": history and history.engine,
            "model": analysis.model.name,
            "taxa": len(analysis.alignment.taxa),
            "sites": analysis.alignment.sites,
            "seed": self.seed,
            "folder": self.folder,
            "converged": self.converged,
            "confirmed": self.confirmed,
            "confirmation": self.confirmation,
            "convergence": convergence,
            "sampling": history and dataclasses.asdict(history),
            "parameters": self.parameters.to_dict("index"),
            "submodels": None if submodels is None else submodels.reset_index().to_dict("records"),
        }

    def write_tables(self, folder: OutputFolder) -> None:
        folder.write_table("parameters.csv", self.parameters)
        if self.consensus is not None:
            folder.write("consensus.tre", self.consensus + "\n")
            folder.write_table("splits.csv", self.posterior.convergence.splits)
        if self.submodels is not None:
            folder.write_table("submodels.csv", self.submodels)

    def sections(self) -> list[Section]:
        estimates, *mixing = convergence_sections(self.posterior.convergence)
        key = parameter_key(self.parameters.index)
        sections = [Section(estimates.title, [*estimates.blocks, key]), *mixing]
        if self.posterior.analysis.model.doublet:
            sections.insert(0, doublet_section(self.samples, self.parameters))
        if self.submodels is not None:
            sections.insert(0, submodel_section(self.submodels))
        return sections


@keywords(InferSettings)
def infer(source: AlignmentSource, settings: InferSettings) -> Inference:
    """Sample the posterior until it converges. Repeating a call continues or reuses its run."""
    analysis = build_analysis(source, settings)
    refuse_unused_structure(analysis.model, settings.structure)
    with sampled(source, analysis, choose_engine(settings), settings) as (inference, folder):
        inference.write_tables(folder)
        folder.write("infer.json", inference.to_json() + "\n")
        opening = Section("Summary", [inference.convergence_verdict(), inference.confirmation])
        write_report(
            folder,
            f"{analysis.model.name} on {source_name(source)}",
            [opening, *inference.sections()],
            inference_methods(inference.posterior, folder.seed, is_auto(settings.model)),
            "posterior.html" if "check.json" in folder.record["files"] else "report.html",
        )
    return inference


@contextmanager
def sampled(
    source: AlignmentSource, analysis: Analysis, engine: Engine, settings: InferSettings
) -> Iterator[tuple[Inference, OutputFolder]]:
    """Sample into a run folder, and hold its lock while the caller adds to it."""
    identity = analysis_settings(analysis) | {
        "engine": engine.name,
        "engine_version": engine.version,
        "preset": settings.preset,
        "runs": settings.run_count,
        "generations": settings.generations,
    }
    name, inputs = default_folder(source), files_among(source, settings.structure, settings.tree)
    with claim_folder(settings, name, identity, seed=settings.seed, inputs=inputs) as folder:
        save_analysis(folder, analysis)
        work = folder.reserve(engine.name)
        reached = (folder.record.get("sampling") or {}).get("generations", 0)
        posterior = sample_posterior(
            engine, analysis, settings, folder.seed, work, log.info, reached
        )
        # Unset while the logs are replaced, so that a mixture of old and new is never loaded.
        folder.note(sampling=None)
        save_chains(folder, posterior.chains)
        count = 3 if analysis.alignment.codes.size <= _SMALL_ALIGNMENT else 1
        rescoring = rescore(analysis, posterior.chains, count)
        if not rescoring.agrees:
            raise RevwrapError(
                f"{rescoring.verdict} The samples in {folder.path} cannot be trusted. Please "
                "report this, and try the other --engine."
            )
        assert posterior.history is not None
        folder.note(sampling=dataclasses.asdict(posterior.history), confirmation=rescoring.verdict)
        yield Inference(posterior, folder.path, folder.seed, rescoring.verdict), folder


def load_run(folder: PathSource) -> Inference:
    """Read back a folder that `check` or `infer` wrote."""
    record, analysis, chains = load_finished_run(Path(folder))
    history = RunHistory(**record["sampling"] | {"seeds": tuple(record["sampling"]["seeds"])})
    convergence = assess(chains, record["settings"]["preset"] or "default")
    posterior = Posterior(analysis, chains, convergence, history)
    return Inference(posterior, Path(folder), record["seed"], record["confirmation"])
