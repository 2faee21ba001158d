"""Did these runs converge? From anyone's logs to a verdict, summary trees and a report."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from revwrap import __version__
from revwrap.data.newick import read_tree
from revwrap.data.tree import Tree
from revwrap.diagnostics.accuracy import Accuracy, tree_accuracy
from revwrap.diagnostics.consensus import SummaryTree, consensus_tree, summary_tree
from revwrap.diagnostics.convergence import RULES, Convergence, assess
from revwrap.diagnostics.topologies import most_frequent
from revwrap.diagnostics.tree_space import MOST_TREES_FOR_ESS, frechet_ess, tree_map
from revwrap.report.blocks import Block, Plot
from revwrap.report.convergence import (
    burnin_plot,
    convergence_sections,
    convergence_verdict,
    parameter_table,
    split_sentence,
    tree_space_plot,
)
from revwrap.report.page import Section, write_report
from revwrap.runs.folder import OutputFolder, claim_folder
from revwrap.settings import OutputSettings, TreeSource
from revwrap.verbs import keywords
from revwrap.workflows.logged_runs import BurninSettings, LoggedRuns, LogSource, load_logs
from revwrap.workflows.names import files_among
from revwrap.workflows.result import Converging
from revwrap.workflows.summary_trees import PosteriorTrees, SummarySettings

_MOST_PRINTED = 30


@dataclass(frozen=True, kw_only=True)
class DiagnoseSettings(OutputSettings, BurninSettings):
    preset: Literal["default", "paper", "strict"] = "default"
    """The rule: ours, the filter of Magee et al. (2021), or an ESS of 625 in every run."""
    true_tree: TreeSource | None = None
    """Also measure accuracy and precision against this tree."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_choice("preset", *RULES)


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis(Converging):
    runs: LoggedRuns
    convergence: Convergence
    accuracy: Accuracy | None
    folder: Path

    @property
    def converged(self) -> bool:
        return self.convergence.converged

    @property
    def parameters(self) -> pd.DataFrame:
        return self.convergence.parameters

    @property
    def splits(self) -> pd.DataFrame:
        return self.convergence.splits

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    @cached_property
    def consensus(self) -> SummaryTree | None:
        mixing = self.convergence.mixing
        return None if mixing.splits is None else consensus_tree(mixing.chains)

    @cached_property
    def tree_ess(self) -> list[float]:
        """Each run's Fréchet correlation ESS; NaN if its topology never changed."""
        splits = self.convergence.mixing.splits
        return [] if splits is None else [frechet_ess(run) for run in splits.numbers]

    def summary(self) -> list[Block]:
        table = parameter_table(self.convergence)
        blocks: list[Block] = [convergence_verdict(self.convergence), self.runs.description]
        if len(table) > _MOST_PRINTED:
            blocks.append(f"The {_MOST_PRINTED} of {len(table)} parameters with the lowest ESS:")
            table = table.sort_values("ESS").head(_MOST_PRINTED)
        trees = f"{split_sentence(self.convergence)} {_tree_ess_sentence(self.tree_ess)}".strip()
        blocks += [table] * (len(table) > 0) + [trees] * bool(trees)
        return [*blocks, *_accuracy_blocks(self.accuracy), f"Report: {self.report}"]

    def as_dict(self) -> dict[str, Any]:
        measures = self.accuracy.as_dict() if self.accuracy else {}
        if self.consensus:
            summary = {"resolved": self.consensus.resolved, "newick": self.consensus.newick()}
            measures["consensus"] = summary | measures.get("consensus", {})
        return {
            "verdict": self.convergence.verdict,
            "burnin": self.runs.burnin,
            "files": [chain.files for chain in self.runs.whole],
            "report": self.report,
            "tree_ess": self.tree_ess,
            **measures,
            **self.convergence.as_dict(),
            "splits": self.splits.reset_index().to_dict("records"),
        }


@keywords(DiagnoseSettings)
def diagnose(logs: LogSource, settings: DiagnoseSettings) -> Diagnosis:
    """Judge the runs in RevBayes, MrBayes or BEAST logs and tree files, or in their folder."""
    runs = load_logs(logs, settings.burnin)
    chains, truth = runs.chains, settings.true_tree
    convergence = assess(chains, settings.preset)
    accuracy = None
    if truth is not None:
        accuracy = tree_accuracy(chains, truth if isinstance(truth, Tree) else read_tree(truth))
    identity = {
        "command": "diagnose",
        "logs": runs.identity,
        "burnin": runs.burnin,
        "preset": settings.preset,
        "true_tree": accuracy and accuracy.rf.mean(),
    }
    inputs = [*runs.files, *files_among(truth)]
    with claim_folder(settings, f"{runs.name}.diagnosis", identity, inputs=inputs) as folder:
        diagnosis = Diagnosis(runs, convergence, accuracy, folder.path)
        _write(diagnosis, folder)
    return diagnosis


def _write(diagnosis: Diagnosis, folder: OutputFolder) -> None:
    runs, convergence = diagnosis.runs, diagnosis.convergence
    folder.write_table("parameters.csv", diagnosis.parameters)
    folder.write("diagnose.json", diagnosis.to_json() + "\n")
    more: list[Block | Plot] = [*filter(None, [burnin_plot(runs.whole, runs.burnin)])]
    methods = f"The runs were diagnosed with revwrap {__version__}. {convergence.rule.description}"
    if diagnosis.consensus and (splits := convergence.mixing.splits) is not None:
        forest = convergence.mixing.forest
        assert forest is not None
        best, count = summary_tree(forest, "map"), most_frequent(forest)[1]
        folder.write_table("splits.csv", diagnosis.splits)
        folder.write("consensus.tre", diagnosis.consensus.newick() + "\n")
        folder.write("consensus.nex", diagnosis.consensus.nexus("consensus"))
        folder.write("map.nex", best.nexus("MAP"))
        total = sum(map(len, splits.numbers))
        sentence = f"The MAP topology, in map.nex, was sampled {count:,} times in {total:,}."
        if count == 1:
            sentence = "No topology was sampled twice, so map.nex has the most credible clades."
        more += [f"{_tree_ess_sentence(diagnosis.tree_ess)} {sentence}".strip()]
        more += [tree_space_plot(tree_map(splits))] if count < total else []
        methods += (
            " The tree ESS is the Fréchet correlation ESS (Magee et al. 2024) of Robinson-Foulds "
            f"distances among at most {MOST_TREES_FOR_ESS:,} evenly spaced trees of each run."
        )
    else:
        methods += " No trees were read, so only the logged values were judged."
    if convergence.rule.name == "strict":
        methods += " The thresholds are those of Fabreti and Höhna 2022."
    elif convergence.rule.name == "paper" or diagnosis.accuracy:
        methods += " Tree measures follow Magee et al. 2021."
    sections = [
        Section("Verdict", [convergence_verdict(convergence), runs.description, runs.table])
    ]
    if diagnosis.accuracy:
        sections.append(Section("Against the true tree", _accuracy_blocks(diagnosis.accuracy)))
    trees = PosteriorTrees(convergence.mixing, SummarySettings())
    trees.write(folder)
    sections += convergence_sections(convergence, more) + trees.sections()
    write_report(folder, f"Diagnosis of {runs.name}", sections, methods)


def _tree_ess_sentence(sizes: list[float]) -> str:
    if all(map(math.isnan, sizes)):
        return ""
    shown = ("undefined" if math.isnan(size) else str(math.floor(size)) for size in sizes)
    return f"The tree ESS of each run: {', '.join(shown)}."


def _accuracy_blocks(accuracy: Accuracy | None) -> list[Block]:
    if accuracy is None:
        return []
    measures = accuracy.as_dict()
    distances = {"Robinson-Foulds": measures["rf"], "branch score": measures["branch_score"]}
    table = pd.DataFrame(distances).T.rename(columns={"q025": "2.5%", "q975": "97.5%"})
    sentence = f"The consensus is {accuracy.resolved:.1%} resolved"
    if accuracy.resolved:
        sentence += f", and the true tree lacks {accuracy.wrong:.1%} of its splits"
    return [table.rename_axis("distance from the true tree"), sentence + "."]
