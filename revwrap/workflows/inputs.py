"""From the paths or objects that a verb is given to the things that it works on."""

import logging
from pathlib import Path

import numpy as np

from revwrap.data.alignment import NO_PAIRS, Alignment, Pairs
from revwrap.data.alignment_files import read_alignment
from revwrap.data.newick import read_tree
from revwrap.data.parameter_files import read_parameters
from revwrap.data.parameters import Parameters
from revwrap.data.structure_files import read_structure
from revwrap.data.tree import Tree
from revwrap.errors import InputError
from revwrap.models.analysis import Analysis, Priors
from revwrap.models.model import Model
from revwrap.settings import (
    AlignmentSource,
    ColumnSettings,
    ModelSettings,
    ParametersSource,
    StructureSource,
    TreeSource,
)

log = logging.getLogger(__name__)


def load_alignment(source: AlignmentSource, settings: ColumnSettings) -> Alignment:
    if not isinstance(source, Alignment):
        return read_alignment(Path(source), sites=settings.sites, charset=settings.charset)
    if settings.sites or settings.charset:
        raise InputError("`sites` and `charset` choose columns of a file. Give its path.")
    return source


def load_tree(source: TreeSource, alignment: Alignment | None = None) -> Tree:
    """A tree with every branch length, its tips in the order of the alignment if there is one."""
    tree = source if isinstance(source, Tree) else read_tree(Path(source))
    if not (np.isfinite(tree.lengths) & (tree.lengths >= 0)).all():
        raise InputError(
            f"{describe(source, 'The tree')} has missing or negative branch lengths. Give every "
            "branch a length, in substitutions per site."
        )
    return tree if alignment is None else tree.with_taxa(alignment.taxa)


def load_parameters(source: ParametersSource) -> Parameters:
    return source if isinstance(source, Parameters) else read_parameters(Path(source))


def load_pairs(source: StructureSource, alignment: Alignment) -> Pairs:
    if isinstance(source, str | Path):
        return read_structure(Path(source), alignment)
    return np.asarray(source, dtype=np.int64)


def build_analysis(source: AlignmentSource, settings: ModelSettings) -> Analysis:
    alignment = load_alignment(source, settings)
    if len(alignment.taxa) < 4:
        raise InputError(
            f"{describe(source, 'The alignment')} has {len(alignment.taxa)} taxa, and inference "
            "needs four or more. `revwrap stats` works with two."
        )
    tree = None if settings.tree is None else load_tree(settings.tree, alignment)
    model = Model.parse(settings.model)
    pairs = load_pairs(settings.structure or source, alignment) if model.doublet else NO_PAIRS
    return Analysis(alignment, model, choose_priors(model, settings), pairs, tree)


def choose_priors(model: Model, settings: ModelSettings) -> Priors:
    if settings.paper and model.doublet:
        free_tree_rate = 10.0 if settings.tree is None else None
        return Priors(settings.branch_rate or free_tree_rate, shape="exponential")
    return Priors(settings.branch_rate)


def files_among(*sources: object) -> list[Path]:
    return [Path(source) for source in sources if isinstance(source, str | Path)]


def describe(source: object, otherwise: str) -> str:
    return str(source) if isinstance(source, str | Path) else otherwise


def source_name(source: object) -> str:
    """For titles."""
    return Path(describe(source, "alignment")).name


def default_folder(source: object, suffix: str = "revwrap") -> str:
    """`data/primates.nex.gz` gives `primates.revwrap`, in the working directory."""
    return f"{Path(source_name(source).removesuffix('.gz')).stem}.{suffix}"
