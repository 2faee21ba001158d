"""One subset's columns, in the forms that fitting needs."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from revwrap.data.alignment import NO_PAIRS, Alignment, Characters, Pairs
from revwrap.data.alphabet import Alphabet
from revwrap.data.arrays import Floats
from revwrap.data.frequencies import observed_frequencies
from revwrap.likelihood.lanes import WIDTH
from revwrap.likelihood.patterns import site_patterns
from revwrap.models.model import Model


@dataclass(frozen=True, eq=False)
class Blocks:
    """One partition's patterns, as `round_trip` takes them."""

    masks: NDArray[np.uint32]
    weights: NDArray[np.float32]
    states: int

    @classmethod
    def of(cls, alignment: Alignment, characters: Characters) -> Self:
        patterns = site_patterns(alignment, characters)
        taxa, count = patterns.masks.shape
        masks = np.ones((taxa + 1, -(-count // WIDTH) * WIDTH), dtype=np.uint32)
        weights = np.zeros(masks.shape[1], dtype=np.float32)
        masks[:taxa, :count], weights[:count] = patterns.masks, patterns.counts
        masks[taxa] = np.bitwise_and.reduce(masks[:taxa])
        blocks = masks.reshape(taxa + 1, -1, WIDTH).swapaxes(0, 1)
        return cls(np.ascontiguousarray(blocks), weights, patterns.states)


@dataclass(frozen=True, eq=False)
class SubsetData:
    """`sites` are of one alphabet. The `pairs` lie among them, and matter only to doublets."""

    alignment: Alignment
    sites: NDArray[np.int64]
    pairs: Pairs = field(default_factory=lambda: NO_PAIRS)

    @classmethod
    def of(cls, alignment: Alignment, sites: NDArray[np.int64], pairs: Pairs = NO_PAIRS) -> Self:
        """With those of `pairs` that lie among the sites."""
        return cls(alignment, sites, pairs[np.isin(pairs, sites).all(axis=1)])

    @classmethod
    def joined(cls, members: list[Self]) -> Self:
        sites = np.sort(np.concatenate([member.sites for member in members]))
        return cls(members[0].alignment, sites, np.concatenate([m.pairs for m in members]))

    @cached_property
    def columns(self) -> Alignment:
        return self.alignment.take(self.sites)

    @cached_property
    def alphabet(self) -> Alphabet:
        return self.alignment.take(self.sites[:1]).alphabets[0]

    @cached_property
    def frequencies(self) -> Floats:
        return observed_frequencies(self.columns)

    @cached_property
    def constant_share(self) -> float:
        (blocks,) = self._as_sites
        return float(blocks.weights @ (blocks.masks[:, -1].ravel() > 0)) / len(self.sites)

    @property
    def doublet_frequencies(self) -> Floats:
        """As counted, with one more of each."""
        first, second = self.alignment.bases[:, self.pairs].reshape(-1, 2).T
        counts = np.bincount((4 * first + second)[np.maximum(first, second) < 4], minlength=16)
        return (counts + 1).astype(np.float64)

    def layout(self, model: Model) -> list[Characters]:
        if not model.doublet:
            return [self.sites[:, None]]
        return [np.setdiff1d(self.sites, self.pairs)[:, None], self.pairs]

    def blocks(self, model: Model) -> list[Blocks]:
        return self._as_doublets if model.doublet else self._as_sites

    @cached_property
    def _as_sites(self) -> list[Blocks]:
        return [Blocks.of(self.alignment, self.sites[:, None])]

    @cached_property
    def _as_doublets(self) -> list[Blocks]:
        return [Blocks.of(self.alignment, own) for own in self.layout(Model(doublet=True))]
