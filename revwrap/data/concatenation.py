"""Joining the alignments of several genes by taxon name."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from revwrap.data.alignment import AMINO_GAP, GAP, Alignment, Pairs
from revwrap.data.dataset import WHOLE, Dataset, Part
from revwrap.data.matrix import MAX_SITES
from revwrap.data.taxa import check_taxa
from revwrap.data.text import MAX_FILE_BYTES, excerpt, listing
from revwrap.errors import InputError

logger = logging.getLogger(__name__)

_MOST_ROWS = 20


def concatenate(genes: dict[str, Dataset], name: str) -> Dataset:
    """A taxon has gaps for a gene that lacks it. Parts are named after the keys of `genes`."""
    datasets = list(genes.values())
    taxa = check_taxa(list(dict.fromkeys(t for gene in datasets for t in gene.alignment.taxa)))
    _refuse_mismatches(datasets, taxa)
    *starts, sites = np.cumsum([0, *(gene.alignment.sites for gene in datasets)]).tolist()
    if sites > MAX_SITES or sites * len(taxa) > MAX_FILE_BYTES:
        raise InputError(
            f"The files make {len(taxa):,} taxa x {sites:,} sites, and the limits are "
            f"{MAX_SITES:,} sites and {MAX_FILE_BYTES:,} cells. Give fewer."
        )
    rows = {taxon: row for row, taxon in enumerate(taxa)}
    codes = np.empty((len(taxa), sites), dtype=np.uint8)
    parts = []
    for (label, gene), start in zip(genes.items(), starts, strict=True):
        own = gene.alignment
        block = codes[:, start : start + own.sites]
        block[:] = np.where(own.protein, AMINO_GAP, GAP)
        block[[rows[taxon] for taxon in own.taxa]] = own.codes
        for part in gene.parts:
            title = label if part.name == WHOLE else f"{label}_{part.name}"
            parts.append(Part(title, part.sites + start, part.model))

    def own_pairs() -> Pairs:
        return np.vstack([g.own_pairs() + s for g, s in zip(datasets, starts, strict=True)])

    logger.info("Concatenated %d alignments: %d taxa x %d sites.", len(genes), len(taxa), sites)
    _report_absences(genes, taxa)
    alignment = Alignment(taxa, codes, np.arange(1, sites + 1))
    return Dataset(name, alignment, tuple(parts), own_pairs=own_pairs)


def _refuse_mismatches(genes: Sequence[Dataset], taxa: tuple[str, ...]) -> None:
    """Either fault would quietly make two half-empty taxa of one."""
    holders = {taxon: set[int]() for taxon in taxa}
    for number, gene in enumerate(genes):
        for taxon in gene.alignment.taxa:
            holders[taxon].add(number)
    spellings: dict[str, str] = {}
    for taxon in taxa:
        loosely = re.sub(r"[\W_]+", "_", unicodedata.normalize("NFC", taxon).casefold())
        other = spellings.setdefault(loosely, taxon)
        if not holders[taxon] & holders[other]:
            raise InputError(
                f"{genes[min(holders[other])].name} has {excerpt(other)} and "
                f"{genes[min(holders[taxon])].name} has {excerpt(taxon)}. Spell them alike if "
                "they are one taxon, and otherwise make them differ in a letter or digit."
            )
    for gene in genes:
        if all(len(holders[taxon]) == 1 for taxon in gene.alignment.taxa):
            raise InputError(
                f"{gene.name} shares no taxon with the other alignments: it has names such as "
                f"{excerpt(gene.alignment.taxa[0])}. Give each taxon the same name in all."
            )


def _report_absences(genes: dict[str, Dataset], taxa: tuple[str, ...]) -> None:
    present = {label: set(gene.alignment.taxa) for label, gene in genes.items()}
    lacks = {taxon: [label for label in genes if taxon not in present[label]] for taxon in taxa}
    worst = Counter({taxon: len(labels) for taxon, labels in lacks.items() if labels})
    if not worst:
        return
    shown = [taxon for taxon, _ in worst.most_common(_MOST_ROWS)]
    width = max(map(len, ["Taxon", *shown]))
    lines = [f"{len(worst)} of {len(taxa)} taxa lack a gene, which counts as missing data."]
    lines += [
        f"  {'Taxon':{width}}  Lacks",
        *(f"  {t:{width}}  {listing(lacks[t])}" for t in shown),
    ]
    lines += ["  `revwrap stats` lists them all."] * (len(worst) > _MOST_ROWS)
    logger.warning("\n".join(lines))
