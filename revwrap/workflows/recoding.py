"""Recoding nucleotides as purines and pyrimidines, which evens out base composition."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from revwrap.data.alignment import ANY_BASE, GAP, Alignment
from revwrap.data.alphabet import NUCLEOTIDES
from revwrap.data.text import excerpt, listing
from revwrap.errors import InputError
from revwrap.models.analysis import Analysis
from revwrap.models.model import Model
from revwrap.models.partition import Subset

log = logging.getLogger(__name__)

_BITS = NUCLEOTIDES.allowed
_RECODED = np.full(len(_BITS), ANY_BASE, dtype=np.uint8)
_RECODED[GAP] = GAP
_RECODED[[_BITS[symbol] for symbol in "AGR"]] = _BITS["A"]
_RECODED[[_BITS[symbol] for symbol in "CTY"]] = _BITS["C"]


def recode(analysis: Analysis, choice: str) -> Analysis:
    """`choice` is RY for all nucleotides, RY3 for third positions, or RY:NAME,NAME."""
    nucleotides = [subset for subset in analysis.subsets if not subset.model.table]
    chosen = _chosen(nucleotides, choice)
    if paired := [subset.name for subset in chosen if subset.model.doublet]:
        raise InputError(
            f"The doublet model needs all four bases in {listing(paired)}. Recode only the other "
            "partitions, with --recode RY:NAME,NAME."
        )
    if "pi" in analysis.links and len(chosen) < len(nucleotides):
        raise InputError("Recoded partitions cannot share frequencies. Leave pi out of --link.")
    subsets = tuple(
        replace(subset, model=_two_states(subset.model)) if subset in chosen else subset
        for subset in analysis.subsets
    )
    where = listing([subset.name for subset in chosen]) if len(subsets) > 1 else "every site"
    log.info("Recoded as purines and pyrimidines, under the two-state model RY: %s.", where)
    return replace(analysis, alignment=_recoded(analysis.alignment, chosen), subsets=subsets)


def _chosen(nucleotides: Sequence[Subset], choice: str) -> list[Subset]:
    by_name = {subset.name: subset for subset in nucleotides}
    kind, _, listed = choice.partition(":")
    thirds = [name for name in by_name if name == "pos3" or name.endswith("_pos3")]
    names = listed.split(",") if listed else thirds if kind.upper() == "RY3" else list(by_name)
    if not by_name:
        raise InputError("--recode is for nucleotides, and there are none. Leave it out.")
    if not names:
        raise InputError("--recode RY3 needs --by-codon. Or name partitions: --recode RY:NAME.")
    if unknown := [name for name in names if name not in by_name]:
        raise InputError(
            f"--recode: {excerpt(unknown[0])} is no partition of nucleotides. Those are "
            f"{listing(list(by_name))}."
        )
    return [by_name[name] for name in dict.fromkeys(names)]


def _two_states(model: Model) -> Model:
    return Model("000000", invariant=model.invariant, gamma=model.gamma, recoded=True)


def _recoded(alignment: Alignment, subsets: Sequence[Subset]) -> Alignment:
    codes, sites = alignment.codes.copy(), np.concatenate([subset.sites for subset in subsets])
    codes[:, sites] = _RECODED[codes[:, sites]]
    return replace(alignment, codes=codes)
