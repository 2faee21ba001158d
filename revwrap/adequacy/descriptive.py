"""Statistics of variability and base composition. Missing cells are left out of every count."""

import math

import numpy as np
from numpy.typing import NDArray

from revwrap.adequacy.bit_sets import Words, difference_range
from revwrap.data.alignment import MISSING
from revwrap.data.arrays import Bases

Counts = NDArray[np.int64]


def descriptive_statistics(bases: Bases) -> dict[str, float]:
    is_base = bases == np.arange(4, dtype=np.uint8)[:, None, None]
    by_site, by_taxon = is_base.sum(axis=1), is_base.sum(axis=2)
    fewest, most = difference_range(
        _pack(bases >= 2), _pack(bases % 2 == 1), _pack(bases != MISSING)
    )
    return {
        **_variability(by_site, len(bases)),
        "pairwise_differences_min": fewest,
        "pairwise_differences_max": most,
        **_composition(by_taxon[:, by_taxon.any(axis=0)]),
    }


def _variability(by_site: Counts, taxa: int) -> dict[str, float]:
    different_bases = np.count_nonzero(by_site, axis=0)
    segregating = by_site[:, different_bases > 1]
    sampled = segregating.sum(axis=0)
    harmonic = np.cumsum(1 / np.arange(1, taxa))
    theta = float(np.sum(1 / harmonic[sampled - 2]))
    pi = float(np.sum((sampled**2 - np.sum(segregating**2, axis=0)) / (sampled * (sampled - 1))))
    return {
        "invariant_sites": int(np.sum(different_bases == 1)),
        "segregating_sites": len(sampled),
        "watterson_theta": theta,
        "tajima_pi": pi,
        "tajima_d": (pi - theta) / _tajima_deviation(taxa, len(sampled)),
    }


def _tajima_deviation(n: int, segregating: int) -> float:
    """The denominator of D, in Tajima's (1989) notation. It vanishes below four taxa."""
    if n < 4 or segregating == 0:
        return math.nan
    a1, a2 = (float(np.sum(1 / np.arange(1, n) ** power)) for power in (1, 2))
    c1 = (n + 1) / (3 * (n - 1)) - 1 / a1
    c2 = 2 * (n**2 + n + 3) / (9 * n * (n - 1)) - (n + 2) / (a1 * n) + a2 / a1**2
    return math.sqrt(c1 / a1 * segregating + c2 / (a1**2 + a2) * segregating * (segregating - 1))


def _composition(by_taxon: Counts) -> dict[str, float]:
    totals = by_taxon.sum(axis=0)
    gc = (by_taxon[1] + by_taxon[2]) / totals if totals.size else np.array([math.nan])
    observed = by_taxon[by_taxon.any(axis=1)]
    expected = np.outer(observed.sum(axis=1), totals) / totals.sum()
    return {
        "gc_min": float(gc.min()),
        "gc_max": float(gc.max()),
        "gc_mean": float(gc.mean()),
        "gc_variance": float(gc.var(ddof=1)) if len(gc) > 1 else math.nan,
        "composition_chi_square": float(np.sum((observed - expected) ** 2 / expected)),
    }


def _pack(cells: NDArray[np.bool_]) -> Words:
    taxa, sites = cells.shape
    packed = np.zeros((taxa, -(-sites // 64) * 8), dtype=np.uint8)
    packed[:, : -(-sites // 8)] = np.packbits(cells, axis=1)
    return packed.view(np.uint64)
