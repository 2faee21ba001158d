"""From the paths or objects that a verb is given to the things that it works on."""

import dataclasses
from pathlib import Path

import numpy as np

from revwrap.data.alignment import GAP, MISSING, NO_PAIRS, Alignment, Pairs
from revwrap.data.alignment_files import parse_matrix, read_alignment
from revwrap.data.doublet_files import append_recoded_pairs, is_recoded
from revwrap.data.newick import read_tree
from revwrap.data.parameters import Parameters
from revwrap.data.structure_files import embedded_structure, read_paired_alignment
from revwrap.data.text import naming, read_text
from revwrap.data.tree import Tree
from revwrap.errors import InputError
from revwrap.models.analysis import Analysis, Priors
from revwrap.models.model import Model
from revwrap.presets import Preset
from revwrap.settings import (
    AlignmentSource,
    ColumnSettings,
    CoreSettings,
    ModelSettings,
    PathSource,
    StructureSource,
    TreeSource,
)
from revwrap.workflows.names import describe


def load_alignment(source: AlignmentSource, settings: ColumnSettings) -> Alignment:
    if not isinstance(source, Alignment):
        return read_alignment(Path(source), sites=settings.sites, charset=settings.charset)
    if settings.sites or settings.charset:
        raise InputError("`sites` and `charset` choose columns of a file. Give its path.")
    return source


def load_tree(source: TreeSource, alignment: Alignment | None = None) -> Tree:
    """A tree with every branch length, its tips in the order of the alignment if there is one."""
    taxa = None if alignment is None else alignment.taxa
    if not isinstance(source, Tree):
        return read_tree(source, taxa, need_lengths=True)
    if not (source.lengths >= 0).all():
        raise InputError("The tree has missing or negative branch lengths. Give every branch one.")
    return source.with_taxa(taxa or source.taxa)


def load_pairs(
    source: AlignmentSource, structure: StructureSource | None, alignment: Alignment
) -> tuple[Alignment, Pairs]:
    """The pairs of `structure`, or else those in the alignment's own file, if it has any.

    A file of recoded pairs adds its columns to the alignment.
    """
    if isinstance(structure, str | Path):
        return read_paired_alignment(structure, alignment)
    if structure is None:
        is_file = isinstance(source, str | Path)
        return alignment, embedded_structure(str(source), alignment) if is_file else NO_PAIRS
    pairs = np.asarray(structure, dtype=np.int64)
    if pairs.shape[1:] != (2,) or len(np.intersect1d(pairs, range(alignment.sites))) < pairs.size:
        raise InputError(
            "A structure given as an array needs shape (pairs, 2) and distinct 0-based positions "
            f"below {alignment.sites}."
        )
    return alignment, np.sort(pairs, axis=1)


def load_sites(
    source: AlignmentSource,
    model: Model,
    structure: StructureSource | None,
    columns: ColumnSettings,
    preset: Preset,
) -> tuple[Alignment, Pairs]:
    """The data of a model. The paper drops the known base of a half-missing pair."""
    if not model.doublet:
        return load_alignment(source, columns), NO_PAIRS
    whole_file = structure is None and not (columns.sites or columns.charset)
    if whole_file and isinstance(source, str | Path) and is_recoded(read_text(source)):
        return _pairs_alone(source)
    alignment, pairs = load_pairs(source, structure, load_alignment(source, columns))
    if not len(pairs):
        raise InputError(
            "The doublet model needs paired columns, and there are none. Give --structure FILE, "
            "or a Stockholm alignment with an SS_cons line."
        )
    if preset.drops_half_pairs:
        codes = alignment.codes.copy()
        incomplete = (alignment.bases[:, pairs] == MISSING).any(axis=2, keepdims=True)
        codes[:, pairs] = np.where(incomplete, GAP, codes[:, pairs])
        alignment = dataclasses.replace(alignment, codes=codes)
    return alignment, pairs


def refuse_unused_structure(model: Model, structure: StructureSource | None) -> None:
    if structure is not None and not model.doublet:
        raise InputError(
            f"{model.name} has no pairs. Add --model doublet+G, or leave out --structure."
        )


def _pairs_alone(path: PathSource) -> tuple[Alignment, Pairs]:
    with naming(path):
        taxa = tuple(parse_matrix(read_text(path)).names)
    nothing = np.empty((len(taxa), 0), dtype=np.uint8)
    return append_recoded_pairs(path, Alignment(taxa, nothing, np.arange(0), nothing))


def build_analysis(source: AlignmentSource, settings: ModelSettings) -> Analysis:
    model = _chosen_model(source, settings)
    alignment, pairs = load_sites(source, model, settings.structure, settings, settings.protocol)
    require_inferable(source, alignment)
    tree = None if settings.tree is None else load_tree(settings.tree, alignment)
    if tree and model.free_parameters == 0:
        raise InputError(
            f"{model.name} on a fixed tree has nothing to infer. Leave out --tree, choose a richer "
            "--model, or use `revwrap loglik`."
        )
    if tree and not tree.lengths[:-1].all():
        _require_possible(alignment, tree, describe(settings.tree, "The tree"))
    return Analysis.of(alignment, model, choose_priors(model, settings), pairs, tree)


def _require_possible(alignment: Alignment, tree: Tree, name: str) -> None:
    from revwrap import reference

    if reference.log_likelihood(alignment, tree, Parameters()) == -np.inf:
        raise InputError(
            f"{name} joins different sequences by branches of length zero, which no model allows. "
            "Give those branches a small length, or leave out --tree."
        )


def _chosen_model(source: AlignmentSource, settings: ModelSettings) -> Model:
    if not is_auto(settings.model):
        return Model.parse(settings.model)
    from revwrap.workflows.ml_inputs import automatic_model, load_data

    cores = settings.usable_cores if isinstance(settings, CoreSettings) else 1
    return automatic_model(load_data(source, settings, settings.tree), cores)


def is_auto(model: str) -> bool:
    return model.strip().lower() == "auto"


def require_inferable(source: AlignmentSource, alignment: Alignment) -> None:
    name = describe(source, "The alignment")
    if len(alignment.taxa) < 4:
        raise InputError(
            f"{name} has {len(alignment.taxa)} taxa, and inference needs four or more. "
            "`revwrap stats` works with two."
        )
    if (alignment.bases == MISSING).all():
        raise InputError(f"{name} has only gaps and ambiguity codes in the chosen columns.")


def choose_priors(model: Model, settings: ModelSettings) -> Priors:
    if model.doublet:
        preset = settings.protocol
        free_tree_rate = preset.doublet_branch_rate if settings.tree is None else None
        return Priors(settings.branch_rate or free_tree_rate, preset.doublet_shape)
    return Priors(settings.branch_rate)
