"""The log-likelihood of an alignment on a fixed tree."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from revwrap.data.alignment import NO_PAIRS
from revwrap.errors import InputError
from revwrap.report.blocks import Block
from revwrap.runs.engines import choose_engine
from revwrap.settings import (
    AlignmentSource,
    ColumnSettings,
    EngineSettings,
    PresetSettings,
    RbSettings,
    StructureSource,
    TreeSource,
    keywords,
)
from revwrap.workflows.fixed_parameters import ParameterSettings, fix_parameters
from revwrap.workflows.inputs import load_alignment, load_doublets, load_tree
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
    structured = settings.structure is not None
    model, parameters = fix_parameters(settings, paired=structured)
    if model.doublet:
        alignment, pairs = load_doublets(source, settings.structure, settings, settings.paper)
    elif structured or settings.d is not None:
        raise InputError(f"{model.name} has no pairs. --structure and --d need --model doublet+G.")
    else:
        alignment, pairs = load_alignment(source, settings), NO_PAIRS
    tree = load_tree(settings.tree, alignment)
    if settings.engine == "reference":
        from revwrap import reference

        name, value = "reference", reference.log_likelihood(alignment, tree, parameters, pairs)
    else:
        engine = choose_engine(EngineSettings(engine=settings.engine, rb=settings.rb))
        name, value = engine.name, engine.log_likelihood(alignment, tree, parameters, pairs)
    return LogLikelihood(value, model.name, name, alignment.sites, len(pairs))
