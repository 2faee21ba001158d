"""Alignments and trees as files that RevBayes reads correctly."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from revwrap.data.alignment import ANY_BASE, Alignment, Pairs
from revwrap.data.alignment_files import format_nexus, sequences
from revwrap.data.doublet_files import DOUBLET_SYMBOLS
from revwrap.data.newick import format_newick
from revwrap.data.tree import Tree

# A state's number is its position in SYMBOLS, so all sixteen are declared, in order.
_DOUBLET_TYPE = f'Standard SYMBOLS="{DOUBLET_SYMBOLS}"'


@dataclass(frozen=True)
class InputNames:
    """The files that a script reads, relative to its working directory."""

    sites: str | None
    pairs: str | None
    tree: str | None


def aliases(count: int) -> tuple[str, ...]:
    """RevBayes cuts, misquotes or rejects many real names."""
    return tuple(f"t{number}" for number in range(1, count + 1))


def input_files(
    alignment: Alignment, pairs: Pairs, tree: Tree | None, taxa: tuple[str, ...]
) -> tuple[InputNames, dict[str, str]]:
    """The files' names, and their text by name, with the taxa renamed to `taxa`."""
    unpaired = alignment.unpaired(pairs)
    names = InputNames(
        sites="sites.nex" if len(unpaired) else None,
        pairs="pairs.nex" if len(pairs) else None,
        tree=None if tree is None else "fixed.tre",
    )
    texts = {}
    if names.sites:
        sites = Alignment(taxa, alignment.codes[:, unpaired], alignment.columns[unpaired])
        texts[names.sites] = format_nexus(taxa, sequences(sites))
    if names.pairs:
        texts[names.pairs] = _doublet_nexus(alignment, pairs, taxa)
    if names.tree and tree is not None:
        texts[names.tree] = tree_text(tree, taxa)
    return names, texts


def tree_text(tree: Tree, taxa: tuple[str, ...]) -> str:
    return format_newick(replace(tree.binary(), taxa=taxa)) + "\n"


def _doublet_nexus(alignment: Alignment, pairs: Pairs, taxa: tuple[str, ...]) -> str:
    cells = np.moveaxis(alignment.masks[:, pairs], 2, 1).tolist()
    rows = ["".join(map(_doublet_cell, left, right)) for left, right in cells]
    text = format_nexus(taxa, rows, _DOUBLET_TYPE)
    # A set of states takes several characters, but is one cell.
    return text.replace(f"NCHAR={len(rows[0])};", f"NCHAR={len(pairs)};", 1)


@functools.cache
def _doublet_cell(left: int, right: int) -> str:
    """A pair with one base missing or ambiguous is the set of states that it allows."""
    if left == right == ANY_BASE:
        return "?"
    states = [s for i, s in enumerate(DOUBLET_SYMBOLS) if left >> i // 4 & right >> i % 4 & 1]
    return states[0] if len(states) == 1 else "{" + "".join(states) + "}"
