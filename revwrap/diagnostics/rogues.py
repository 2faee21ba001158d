"""The taxa whose wandering hides support for the rest of the tree."""

import numpy as np
import pandas as pd

from revwrap.diagnostics.forest import Forest

_LEAST_GAIN = 0.5
_RAREST = 0.01
_SPLITS_AT_ONCE = 256


def rogue_taxa(forest: Forest) -> pd.Series:
    """By taxon, worst first: the support that majority splits would gain in all were it pruned.

    Pruning a taxon makes one split of two that differ only in which side it is on.
    """
    splits = forest.splits
    listed = np.flatnonzero(splits.pooled >= _RAREST)
    frequencies, sides = splits.pooled[listed], splits.sides(listed)
    codes = np.random.default_rng(0).integers(2**64, size=len(forest.taxa), dtype=np.uint64)
    one_side = np.einsum("ij,j", sides, codes)
    hashes = pd.Index(np.concatenate([one_side, codes.sum() - one_side]))

    pairs = set()
    uncertain = np.flatnonzero((frequencies > 0.25) & (frequencies < 1))
    for start in range(0, len(uncertain), _SPLITS_AT_ONCE):
        rows = uncertain[start : start + _SPLITS_AT_ONCE]
        moved = one_side[rows, None] + np.where(sides[rows], -codes, codes)
        found = hashes.get_indexer(pd.Index(moved.ravel())).reshape(moved.shape)
        for row, tip in np.argwhere(found >= 0).tolist():
            pairs.add((tip, *sorted([rows[row], found[row, tip] % len(listed)])))

    present = np.hstack(splits.indicators(listed))
    gains = np.zeros(len(forest.taxa))
    for tip, one, other in sorted(pairs):
        if (merged := (present[one] | present[other]).mean()) > 0.5:
            gains[tip] += merged - max(frequencies[one], frequencies[other])
    table = pd.Series(gains, pd.Index(forest.taxa, name="taxon"), name="support gained")
    table = table.iloc[int(forest.rooted) :]
    return table[table >= _LEAST_GAIN].sort_values(ascending=False, kind="stable")
