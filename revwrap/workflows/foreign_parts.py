"""The partitions of someone else's run: the sites that its log's tags stand for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from revwrap.data.alignment import Alignment
from revwrap.data.alignment_files import parse_matrix
from revwrap.data.alphabet import AMINO_ACIDS, NUCLEOTIDES
from revwrap.data.columns import choose_columns
from revwrap.data.dataset import Dataset
from revwrap.data.partition_files import nexus_sets
from revwrap.data.process import DataSet
from revwrap.data.taxa import match_taxa
from revwrap.data.text import listing, naming, read_text
from revwrap.errors import InputError
from revwrap.models.model import alphabet_of_name
from revwrap.settings import AlignmentSource, PartitionSettings
from revwrap.workflows.datasets import load_dataset
from revwrap.workflows.foreign_columns import Logged
from revwrap.workflows.names import members

Chosen = NDArray[np.bool_]  # for each site of the alignment

# BEAUti's names for codon positions: gene.CP1+2 in BEAST 1, and gene_1,2 in BEAST 2.
_POSITIONS = re.compile(r"(?:(.*)\.)?CP([123+]+)|(.*)_([123](?:,[123])?)")
_NAMING_NO_SITES = ("clock",)


@dataclass(frozen=True, eq=False)
class ForeignPart:
    """`tags` are those of the log that cover the part, the narrowest first."""

    data: DataSet
    tags: list[str]


@dataclass(frozen=True, eq=False)
class ForeignData:
    """`commands` is the text of the file's MrBayes block, which may fix parameters."""

    dataset: Dataset
    charsets: dict[str, Chosen]
    commands: str

    @classmethod
    def read(cls, source: AlignmentSource, settings: PartitionSettings) -> "ForeignData":
        only, *others = members(source)
        if others or not isinstance(only, str | Path):
            return cls(load_dataset(source, settings), {}, "")
        text = read_text(only)
        with naming(only):
            matrix = parse_matrix(text)
            sets = nexus_sets(matrix.notes, alphabet_of_name)
            if not (settings.sites or settings.charset) and (
                other := matrix.other_data(np.arange(matrix.sites))
            ):
                raise InputError(
                    f"revwrap cannot rebuild the model of {other} data from a finished run's log, "
                    "and without it cannot confirm the rest. It can check such a model in a "
                    "RevBayes script."
                )
            named = {
                n: choose_columns(c, matrix.sites, sets.charsets) for n, c in sets.charsets.items()
            }
        dataset = load_dataset(source, replace(settings, partitions=settings.partitions or "none"))
        if sets.active and not (settings.partitions or settings.by_codon):
            # Read here, since the models that the file gives its partitions are of no concern.
            chosen = dataset.alignment.columns - 1
            with naming(only):
                parts = sets.active_scheme(sets.active).parts(chosen, matrix.sites, sets.charsets)
            placed = (replace(part, sites=chosen.searchsorted(part.sites)) for part in parts)
            dataset = replace(dataset, parts=tuple(placed))
        charsets = {name: np.isin(dataset.alignment.columns - 1, at) for name, at in named.items()}
        commands = "; ".join(body for block, _, body in matrix.notes if block == "mrbayes")
        return cls(dataset, charsets, commands.lower())

    def layouts(
        self, logged: Sequence[Logged], taxa: tuple[str, ...]
    ) -> Iterator[list[ForeignPart]]:
        """Three numbered partitions may be three charsets, or the codon positions."""
        yield self._parts(logged, taxa)
        if len(self.charsets) == 3 and any(parameter.tag == "#3" for parameter in logged):
            yield replace(self, charsets={})._parts(logged, taxa)

    def _parts(self, logged: Sequence[Logged], taxa: tuple[str, ...]) -> list[ForeignPart]:
        """Sites are in one part if the same tags cover them."""
        tags = {parameter.tag for parameter in logged if parameter.role not in _NAMING_NO_SITES}
        numbered = self._numbered({tag for tag in tags if tag.startswith("#")})
        named = self._named({tag for tag in tags if tag and not tag.startswith("#")})
        covers = numbered | named
        groups = [*covers.values(), self.dataset.alignment.protein]
        used = np.any([*named.values()], axis=0) if named else self._everything
        groups += [] if named else [*self._in_order(0).values()]
        _, first, kinds = np.unique(groups, axis=1, return_index=True, return_inverse=True)
        parts: list[ForeignPart] = []
        for site in sorted(first[used[first]]):
            chosen = kinds.ravel() == kinds.ravel()[site]
            own = sorted(
                (tag for tag in covers if covers[tag][site]), key=lambda t: covers[t].sum()
            )
            known = self._in_order(0) | self.charsets | named
            name = next((n for n in known if (known[n] == chosen).all()), f"part {len(parts) + 1}")
            data = _data_set(
                name, self.dataset, self.dataset.alignment.take(np.flatnonzero(chosen)), taxa
            )
            parts.append(ForeignPart(data, [*own, ""]))
        return parts

    @property
    def _everything(self) -> Chosen:
        return np.ones(self.dataset.alignment.sites, dtype=bool)

    def _in_order(self, count: int) -> dict[str, Chosen]:
        """The parts that were given or, if they are fewer than `count`, the likeliest others."""
        sites = np.arange(self.dataset.alignment.sites)
        parts = {part.name: np.isin(sites, part.sites) for part in self.dataset.parts}
        if len(parts) >= count:
            return parts
        if len(self.charsets) == count:
            return self.charsets
        if count == 3 * len(parts):
            return {f"{n}{k}": _at_positions(part, k) for n, part in parts.items() for k in "123"}
        raise InputError(
            f"The log has {count} partitions, and {self.dataset.name} has {len(parts)}. Give the "
            "run's alignments in its order, or its partitions with --partitions FILE."
        )

    def _numbered(self, tags: set[str]) -> dict[str, Chosen]:
        numbers = {tag: [int(number) for number in re.findall(r"\d+", tag)] for tag in tags}
        parts = [*self._in_order(max(map(max, numbers.values()), default=0)).values()]
        return {tag: np.any([parts[n - 1] for n in own], axis=0) for tag, own in numbers.items()}

    def _named(self, tags: set[str]) -> dict[str, Chosen]:
        """One unknown name stands for the whole alignment."""
        known = {_plain(name): c for name, c in (self.charsets | self._in_order(0)).items()}
        covers, unknown = {}, set()
        for tag in sorted(tags):
            name, positions = tag, "123"
            if _plain(tag) not in known and (split := _POSITIONS.fullmatch(tag)):
                name, positions = split[1] or split[3] or "", split[2] or split[4]
            endings = [chosen for own, chosen in known.items() if own.endswith(_plain(name))]
            sites = known.get(_plain(name), endings[0] if name and len(endings) == 1 else None)
            if sites is None:
                unknown.add(name)
            covers[tag] = _at_positions(self._everything if sites is None else sites, positions)
        if len(unknown - {""}) > 1:
            raise InputError(
                f"The log has the partitions {listing(sorted(unknown))}, and {self.dataset.name} "
                "does not say which sites they hold. Give alignments with those names, or charsets "
                "with those names in --partitions FILE."
            )
        return covers


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def _at_positions(sites: Chosen, positions: str) -> Chosen:
    wanted = [int(digit) % 3 for digit in re.findall(r"\d", positions)]
    return sites & np.isin(sites.cumsum() % 3, wanted)


def _data_set(name: str, dataset: Dataset, sites: Alignment, taxa: tuple[str, ...]) -> DataSet:
    """A run may have left out some of the file's taxa."""
    if not set(taxa) <= set(sites.taxa):
        with naming(f"{dataset.name} is not the run's alignment"):
            match_taxa(taxa, sites.taxa, "the run")
    masks = sites.masks[[sites.taxa.index(taxon) for taxon in taxa]]
    alphabet = AMINO_ACIDS if sites.protein[0] else NUCLEOTIDES
    return DataSet(name, alphabet, taxa, masks, sites.columns[:, None], dataset.name)
