"""Alignments and trees that a Python caller already holds. DendroPy is never imported here."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from revwrap.data.columns import format_columns
from revwrap.data.matrix import Matrix, squeeze
from revwrap.data.newick import parse_newick
from revwrap.data.nexus import quote
from revwrap.data.residues import symbol_of
from revwrap.data.tree import Tree
from revwrap.errors import InputError


def matrix_of(source: Any) -> Matrix:
    """From a DendroPy character matrix, or a dict of sequences by name."""
    if isinstance(source, Mapping):
        if not all(isinstance(item, str) for pair in source.items() for item in pair):
            raise InputError("a dict must have a string for each name and each sequence.")
        return Matrix(list(source), [squeeze(row) for row in source.values()])
    if not hasattr(source, "character_subsets"):
        raise InputError(
            f"cannot be made of a {type(source).__name__}. Give a path, a DendroPy matrix, a dict "
            "of sequences or an Alignment."
        )
    kind = source.data_type
    if kind not in ("dna", "rna", "nucleotide", "protein"):
        raise InputError(f"holds {kind} data. Give an alignment of DNA, RNA or protein.")

    def symbol(state: Any) -> str:
        members = "" if state.symbol else "".join(state.fundamental_symbols)
        return state.symbol or symbol_of(members, kind == "protein") or "?"

    names = [taxon.label or "" for taxon, _ in source.items()]
    rows = ["".join(map(symbol, sequence)) for _, sequence in source.items()]
    charsets = [
        ("sets", "charset", f"{quote(subset.label, strict=True)} = {format_columns(columns + 1)}")
        for subset in source.character_subsets.values()
        for columns in [np.array(sorted(subset.character_indices), dtype=np.int64)]
    ]
    return Matrix(names, rows, "", [(1, len(rows[0]) if rows else 0, kind)], charsets)


def tree_of(source: Any) -> Tree:
    """From a DendroPy tree, or one of ours."""
    if isinstance(source, Tree):
        return source
    if not hasattr(source, "seed_node"):
        raise InputError(
            f"A tree cannot be made of a {type(source).__name__}. Give a path, a DendroPy tree or "
            "a Tree."
        )
    return parse_newick(source.as_string(schema="newick", preserve_spaces=True))
