"""From the paths or objects that a verb is given to the things that it works on."""

import dataclasses
from pathlib import Path

import numpy as np

from revwrap.data.alignment import GAP, MISSING, NO_PAIRS, NO_STATE, Alignment, Pairs
from revwrap.data.dataset import Dataset
from revwrap.data.newick import read_tree
from revwrap.data.objects import tree_of
from revwrap.data.structure_files import read_paired_alignment
from revwrap.data.tree import Tree
from revwrap.errors import InputError
from revwrap.models.model import Model
from revwrap.presets import Preset
from revwrap.settings import AlignmentSource, ColumnSettings, StructureSource, TreeSource
from revwrap.workflows.datasets import load_dataset
from revwrap.workflows.names import describe


def load_tree(source: TreeSource, alignment: Alignment | None = None) -> Tree:
    """A tree with every branch length, its tips in the order of the alignment if there is one."""
    tree = load_topology(source, alignment)
    if not (tree.lengths >= 0).all():
        raise InputError(
            f"{describe(source, 'The tree')} lacks branch lengths, or has negative ones. Give a "
            "tree with one on every branch."
        )
    return tree


def load_topology(source: TreeSource, alignment: Alignment | None = None) -> Tree:
    """As `load_tree`, but it need have no lengths."""
    if isinstance(source, str | Path):
        return read_tree(source, alignment.taxa if alignment else None)
    return tree_of(source).with_taxa(alignment.taxa) if alignment else tree_of(source)


def load_pairs(dataset: Dataset, structure: StructureSource | None) -> tuple[Dataset, Pairs]:
    """The pairs of `structure`, or else those in the alignment's own file, if it has any.

    A file of recoded pairs adds its columns to the alignment.
    """
    alignment = dataset.alignment
    if structure is None:
        pairs = dataset.own_pairs()
        return dataset, pairs[~alignment.protein[pairs].any(axis=1)]
    if isinstance(structure, str | Path):
        alignment, pairs = read_paired_alignment(structure, alignment)
    else:
        pairs = _checked_pairs(np.asarray(structure, dtype=np.int64), alignment.sites)
    name = describe(structure, "The structure")
    if len(residues := pairs[alignment.protein[pairs]]):
        raise InputError(
            f"{name} pairs column {alignment.columns[residues[0]]}, which is protein. Pair only "
            "nucleotides."
        )
    if alignment.sites == dataset.alignment.sites:
        return dataset, pairs
    if len(dataset.parts) > 1:
        raise InputError(
            f"{name} holds recoded pairs, which belong to no partition. Give an alignment with "
            "all the columns, and a structure that numbers them."
        )
    whole = dataclasses.replace(dataset.parts[0], sites=np.arange(alignment.sites))
    return dataclasses.replace(dataset, alignment=alignment, parts=(whole,)), pairs


def _checked_pairs(pairs: Pairs, sites: int) -> Pairs:
    if pairs.shape[1:] != (2,) or len(np.intersect1d(pairs, range(sites))) < pairs.size:
        raise InputError(
            "A structure given as an array needs shape (pairs, 2) and distinct 0-based positions "
            f"below {sites}."
        )
    return np.sort(pairs, axis=1)


def load_stems(
    dataset: Dataset, structure: StructureSource | None, preset: Preset
) -> tuple[Dataset, Pairs]:
    """The data of the doublet model. The paper drops the known base of a half-missing pair."""
    dataset, pairs = load_pairs(dataset, structure)
    if not len(pairs):
        raise InputError(
            "The doublet model needs paired columns, and there are none among those chosen. Give "
            "--structure FILE, or a Stockholm alignment with an SS_cons line."
        )
    if not preset.drops_half_pairs:
        return dataset, pairs
    alignment, codes = dataset.alignment, dataset.alignment.codes.copy()
    incomplete = (alignment.bases[:, pairs] == MISSING).any(axis=2, keepdims=True)
    codes[:, pairs] = np.where(incomplete, GAP, codes[:, pairs])
    alignment = dataclasses.replace(alignment, codes=codes)
    return dataclasses.replace(dataset, alignment=alignment), pairs


def load_sites(
    source: AlignmentSource,
    model: Model,
    structure: StructureSource | None,
    columns: ColumnSettings,
    preset: Preset,
) -> tuple[Alignment, Pairs]:
    """The data of one model, whatever partitions the file has."""
    chosen = ColumnSettings(sites=columns.sites, charset=columns.charset)
    dataset, pairs = load_dataset(source, chosen, model.doublet), NO_PAIRS
    if model.doublet:
        dataset, pairs = load_stems(dataset, structure, preset)
    return dataset.alignment, pairs


def require_inferable(source: AlignmentSource, alignment: Alignment) -> None:
    name = describe(source, "The alignment")
    if len(alignment.taxa) < 4:
        raise InputError(
            f"{name} has {len(alignment.taxa)} taxa, and inference needs four or more. "
            "`revwrap stats` works with two."
        )
    if (alignment.states == NO_STATE).all():
        raise InputError(f"{name} has only gaps and ambiguity codes in the chosen columns.")
