"""The log-likelihood of an alignment on a fixed tree."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from revwrap.errors import InputError
from revwrap.models.analysis import Analysis
from revwrap.report.blocks import Block
from revwrap.runs.engines import choose_engine
from revwrap.runs.rescoring import reference_score
from revwrap.settings import (
    AlignmentSource,
    ColumnSettings,
    EngineSettings,
    PresetSettings,
    RbSettings,
    StructureSource,
    TreeSource,
)
from revwrap.verbs import keywords
from revwrap.workflows.fixed_parameters import ParameterSettings, fix_parameters
from revwrap.workflows.inputs import load_sites, load_tree, refuse_unused_structure
from revwrap.workflows.result import Result


@dataclass(frozen=True, kw_only=True)
class LoglikSettings(RbSettings, PresetSettings, ColumnSettings, ParameterSettings):
    tree: TreeSource
    """A Newick or NEXUS tree with branch lengths."""
    structure: StructureSource | None = None
    """Score these pairs of columns under the doublet model."""
    engine: Literal["auto", "revbayes", "native", "reference"] = "auto"
    """auto takes RevBayes if it is found, and otherwise native. reference is plain Python."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_choice("engine", "auto", "revbayes", "native", "reference")


@dataclass(frozen=True, eq=False, repr=False)
class LogLikelihood(Result):
    log_likelihood: float
    model: str
    engine: str
    sites: int
    pairs: int

    def summary(self) -> list[Block]:
        paired = f", of which {2 * self.pairs:,} paired" if self.pairs else ""
        blocks: list[Block] = [
            f"Log-likelihood {self.log_likelihood:.6f} under {self.model} "
            f"({self.sites:,} sites{paired}; {self.engine} engine)."
        ]
        if self.log_likelihood == -math.inf:
            blocks.append("The data are impossible here: look for branches of length zero.")
        return blocks

    def as_dict(self) -> dict[str, Any]:
        return vars(self).copy()


@keywords(LoglikSettings)
def loglik(source: AlignmentSource, settings: LoglikSettings) -> LogLikelihood:
    """Score an alignment on a tree, with fixed parameters."""
    model, parameters = fix_parameters(settings, paired=settings.structure is not None)
    refuse_unused_structure(model, settings.structure)
    if settings.d is not None and not model.doublet:
        raise InputError(f"{model.name} has no pairs. Add --model doublet+G, or leave out --d.")
    alignment, pairs = load_sites(source, model, settings.structure, settings, settings.protocol)
    tree = load_tree(settings.tree, alignment)
    analysis = Analysis.of(alignment, model, None, pairs, tree)
    values = [parameters, parameters.of_stems()] if model.doublet else [parameters]
    if settings.engine == "reference":
        name, value = "reference", reference_score(analysis, tree, values)
    else:
        engine = choose_engine(EngineSettings(engine=settings.engine, rb=settings.rb))
        name, value = engine.name, engine.log_likelihood(analysis, values)
    return LogLikelihood(value, model.name, name, alignment.sites, len(pairs))
