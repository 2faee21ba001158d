"""How many independent sites a user's alignment is worth, from a small study of its own fit."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from revwrap.data.chain import Chain
from revwrap.data.newick import format_newick
from revwrap.data.parameter_files import write_parameters
from revwrap.data.tree import Tree
from revwrap.errors import InputError, RevwrapError
from revwrap.models.analysis import Analysis
from revwrap.report.blocks import Block, Verdict
from revwrap.runs.derived import pooled
from revwrap.runs.folder import claim_folder, file_checksum
from revwrap.settings import OutputSettings, PathSource, SeedSettings, given
from revwrap.study.estimates import Estimate, estimate_worth
from revwrap.study.executors import ExecutorSettings
from revwrap.study.responses import ACCURACY, PRECISION
from revwrap.study.results import converged
from revwrap.study.runner import StudyRun, study_run
from revwrap.study.spline import Spline
from revwrap.verbs import keywords
from revwrap.workflows.infer import load_run
from revwrap.workflows.result import NOT_CONVERGED, Result

# Of the alignment's length. The short ones show r even if the full length leaves no doubt.
_FRACTIONS = (0, 1 / 8, 1 / 4, 1 / 2, 1)
_SPLINE = Spline(knots=2)  # for a hundred cells rather than the paper's 675
_MEASURES = {"accuracy": ACCURACY, "precision": PRECISION}
_LENGTHS = ["length", "lower", "upper"]
_STUDY = """\
tree = "tree.tre"
parameters = "parameters.toml"
seed = {seed}
engine = "native"
preset = "paper"
model = "{model}"
predictive_replicates = 0
replicates = {replicates}

[grid]
d = {d}
n_i = {sizes}
n_e = {sizes}
"""


@dataclass(frozen=True, kw_only=True)
class LengthSettings(OutputSettings, ExecutorSettings, SeedSettings):
    replicates: int = 6
    """Alignments at each of 24 points. Repeating the command with more narrows the interval."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_count("replicates", 1, 10_000)


@dataclass(frozen=True, eq=False, repr=False)
class EffectiveLength(Result):
    unpaired: int
    paired: int
    model: str
    estimates: dict[str, Estimate]
    converged: bool
    study: StudyRun

    @property
    def table(self) -> pd.DataFrame:
        """By measure: r and the effective length, each with its 95% interval."""
        rows = {measure: [fit.r, *fit.interval] for measure, fit in self.estimates.items()}
        table = pd.DataFrame.from_dict(rows, "index", columns=["r", "r_lower", "r_upper"])
        table[_LENGTHS] = self.unpaired + self.paired * table.to_numpy()
        return table.rename_axis("measure")

    @property
    def exit_status(self) -> int:
        return self.study.exit_status or (0 if self.converged else NOT_CONVERGED)

    def summary(self) -> list[Block]:
        shown = self.table.round(2)
        shown[_LENGTHS] = self.table[_LENGTHS].round().astype("Int64")
        length, lower, upper = shown[_LENGTHS].iloc[0]
        finding = (
            f"Analysed under {self.model}, your {self.unpaired + self.paired} sites, of which "
            f"{self.paired} are paired, give a tree as accurate as about {length} independent "
            f"sites would (95% interval {lower} to {upper})."
        )
        doubt = "The doublet run had not converged, so its parameters may be wrong. Extend it."
        return [
            *([] if self.converged else [Verdict(doubt, "bad")]),
            Verdict("The effective length could not be estimated." if pd.isna(length) else finding),
            shown,
            *(f"By {name}: {fit.note}." for name, fit in self.estimates.items() if fit.note),
            "A paired site is worth r independent ones. The interval is the error of the "
            "simulations, which have no gaps and take the fitted tree and parameters as true; "
            "more --replicates narrow it.",
            *self.study.summary(),
        ]

    def as_dict(self) -> dict[str, Any]:
        return {
            "sites": self.unpaired + self.paired,
            "paired_sites": self.paired,
            "converged": self.converged,
            "effective_length": self.table.to_dict("index"),
            "study": self.study.as_dict(),
        }


@keywords(LengthSettings)
def effective_length(run: PathSource, settings: LengthSettings) -> EffectiveLength:
    """Simulate on a doublet run's tree and parameters, and estimate n_i + r n_e for its data."""
    settings.require_executor()
    fit = load_run(run)
    analysis, chains = fit.posterior.analysis, fit.posterior.chains
    if not len(analysis.pairs):
        raise InputError(f"{run} is a run of {analysis.name}. Give one of --model doublet+G.")
    if len(analysis.subsets) > 1:
        raise InputError(f"{run} is a partitioned run. Give one made with --partitions none.")
    loops, stems = analysis.values(dict(pooled(chains).mean()))
    parameters = dataclasses.replace(loops, doublet_frequencies=stems.frequencies, d=stems.d)
    model = dataclasses.replace(analysis.subsets[0].model, doublet=False).name
    sites, paired = analysis.alignment.sites, analysis.pairs.size
    sizes = sorted({2 * round(fraction * sites / 2) for fraction in _FRACTIONS})
    log = Path(run, "run_1.log")
    identity = {"command": "effective-length", "fit": file_checksum(log)}
    default = f"{Path(run).resolve().stem}.length.revwrap"
    with claim_folder(settings, default, identity, seed=settings.seed, inputs=[log]) as folder:
        folder.write("tree.tre", format_newick(_best_tree(analysis, chains)) + "\n")
        write_parameters(parameters, folder.reserve("parameters.toml"))
        text = _STUDY.format(
            seed=folder.seed,
            model=model,
            replicates=settings.replicates,
            d=parameters.d,
            sizes=sizes,
        )
        where = {key: given(settings)[key] for key in ("cores", "scheduler", "cluster")}
        study = study_run(folder.write("study.toml", text), output=folder.reserve("study"), **where)
    if not study.cells_converged:
        raise RevwrapError(f"No cell gave a result. See `revwrap study status {study.folder}`.")
    estimates = {
        measure: estimate_worth(converged(study.table), response, spline=_SPLINE)[0]
        for measure, response in _MEASURES.items()
    }
    return EffectiveLength(sites - paired, paired, model, estimates, fit.converged, study)


def _best_tree(analysis: Analysis, chains: list[Chain]) -> Tree:
    """The fixed tree, or the sampled tree with the highest likelihood."""
    if analysis.tree:
        return analysis.tree
    chain = max(chains, key=lambda chain: chain.values["Likelihood"].max())
    assert chain.trees
    return chain.trees[int(chain.values["Likelihood"].to_numpy().argmax())]
