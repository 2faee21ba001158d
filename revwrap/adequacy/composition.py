"""Whether taxa differ in composition by more than chance allows under any stationary model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from revwrap.adequacy.fitted import Fitted, Sites, States
from revwrap.adequacy.predictive import PredictiveTest, sequential_test
from revwrap.data.alignment import NO_STATE
from revwrap.data.alphabet import AMINO_ACIDS, NUCLEOTIDES, Alphabet
from revwrap.data.arrays import Floats

POSITIONS = tuple(f"{name} codon positions" for name in ("first", "second", "third"))

_MOST_BLOCKS = 300


class Deviations:
    """How each taxon's states depart from each column's mean, summed in blocks of whole `units`.

    Whatever a column's tree, rate and preferences, a stationary process gives these a mean of 0.
    So under the null a block is as likely to have the opposite sign, which needs no simulation.
    """

    def __init__(self, states: States, units: Sites, alphabet: Alphabet) -> None:
        present, dense = states != NO_STATE, np.unique(units, return_inverse=True)[1]
        starts = np.flatnonzero(np.diff(dense // (1 + dense[-1] // _MOST_BLOCKS), prepend=-1))
        sums, pooled = [], []
        for state in range(len(alphabet)):
            own = states == state
            means = own.sum(axis=0) / np.maximum(present.sum(axis=0), 1)
            sums.append(np.add.reduceat(own - present * means, starts, axis=1, dtype=np.float32))
            pooled.append(own.sum() / max(1, present.sum()))
        self.alphabet, self.cells, self.pooled = alphabet, present.sum(axis=1), np.array(pooled)
        self._expected = np.maximum(np.outer(self.cells, pooled), 1.0)
        self.blocks = (np.transpose(sums) / np.sqrt(self._expected)).astype(np.float32)
        flat = self.blocks.reshape(len(starts), -1)
        self._products = flat @ flat.T

    @property
    def chi_square(self) -> float:
        return float(self._products.sum())

    def flipped(self, count: int, rng: np.random.Generator) -> Floats:
        signs = rng.integers(2, size=(count, len(self.blocks))).astype(np.float32) * 2 - 1
        return ((signs @ self._products) * signs).sum(axis=1, dtype=np.float64)

    def by_taxon(self) -> tuple[list[str], list[str], pd.DataFrame]:
        """The states that rise and that fall along the main axis of variation; and for each taxon,
        its share of the former, allowing for its missing cells, and its z score."""
        axis = np.linalg.svd(self.blocks.sum(axis=0), full_matrices=False)[2][0]
        axis = axis * np.sign(axis[np.abs(axis).argmax()])
        rising, falling = (side > 0.45 * side.max() for side in (axis, -axis))
        excess = (self.blocks * np.sqrt(self._expected))[:, :, rising].sum(axis=2)
        total, spread = excess.sum(axis=0), np.sqrt((excess**2).sum(axis=0))
        share = self.pooled[rising].sum() + total / np.maximum(self.cells, 1)
        table = pd.DataFrame({"share": share, "z": total / np.maximum(spread, 1e-9)})
        names = np.array(self.alphabet.states)
        return names[rising].tolist(), names[falling].tolist(), table[self.cells > 0]


@dataclass(frozen=True, eq=False)
class Composition:
    """`by_part` and `deviations` also have each alphabet's sites together, if they are divided."""

    test: PredictiveTest
    by_part: dict[str, PredictiveTest]
    deviations: dict[str, Deviations]


def find_composition(
    fitted: Fitted,
    positions: NDArray[np.int64],
    units: Sites,
    level: float,
    rng: np.random.Generator,
) -> Composition:
    """Sites with codon `positions` of 0 to 2 are also judged by those."""
    deviations = {
        name: Deviations(fitted.states[:, sites], units[sites], alphabet)
        for name, (sites, alphabet) in _groups(fitted, positions).items()
    }

    def flipped(count: int) -> Floats:
        return np.transpose([own.flipped(count, rng) for own in deviations.values()])

    observed = np.array([own.chi_square for own in deviations.values()])
    return Composition(*sequential_test(list(deviations), observed, flipped, level), deviations)


def _groups(fitted: Fitted, positions: NDArray[np.int64]) -> dict[str, tuple[Sites, Alphabet]]:
    groups: dict[str, tuple[Sites, Alphabet]] = {}
    for alphabet in (NUCLEOTIDES, AMINO_ACIDS):
        named: dict[str, list[int]] = {}
        for part, process in zip(fitted.parts, fitted.typical, strict=True):
            if part.column_alphabet == alphabet and _stationary(process.matrix, process.roots):
                named.setdefault(part.name, []).extend(part.sites.tolist())
        whole = np.sort([site for sites in named.values() for site in sites]).astype(np.int64)
        own = {name: np.sort(sites) for name, sites in named.items()}
        if len(named) > 1:
            own[f"all {alphabet.name}"] = whole
        for position, name in enumerate(POSITIONS):
            own[name] = whole[positions[whole] == position]
        groups |= {name: (sites, alphabet) for name, sites in own.items() if len(sites)}
    return groups


def _stationary(matrix: Floats, roots: Floats) -> bool:
    """A model that lets composition drift is not at fault if it does."""
    return bool(np.allclose(roots[:, None] @ matrix, 0.0, atol=1e-4 * np.abs(matrix).max()))
