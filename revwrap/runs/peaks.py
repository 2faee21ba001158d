"""Peaks that keep runs apart, or that they all missed."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from revwrap.data.chain import Chain
from revwrap.data.splits import Splits, find_splits
from revwrap.data.tree import Tree, TreeSample
from revwrap.engine import Sampling
from revwrap.models.analysis import Analysis
from revwrap.runs.samples import spaced_samples
lazy from revwrap.native.packing import Packing
lazy from revwrap.native.sampler import NativeSampler
lazy from revwrap.native.scouting import probe

_PROBES = 4
_KNOWN_TREES = 100  # of each run
_SURVEY = 60  # generations of each native run, from which starting trees are chosen
_WEIGHTY = 0.12
_UNDERSEEN = 25  # times commoner in the probes than in the runs
_DISPUTED = 0.25

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class MissedPeak:
    """Trees on the peak, and the taxa that it places otherwise than the runs do."""

    trees: list[TreeSample]
    taxa: list[str]


def scattered_trees(analysis: Analysis, sampling: Sampling) -> list[Tree]:
    """One for each run, from short native runs that leap between peaks, and as far apart as can be.

    Runs that start on different peaks and cannot cross then disagree, as they should. A peak with
    under a tenth of the posterior counts for nothing, or it would hold back runs that are right.
    """
    log.info("Finding starting trees with short native runs.")
    chains = NativeSampler(analysis, replace(sampling, folder=None)).extend(_SURVEY)
    runs = [chain.trees for chain in chains if chain.trees]
    splits = find_splits(runs)
    uncertain = np.flatnonzero(np.abs(splits.pooled - 0.5) < 0.4)
    has = np.hstack(splits.indicators(uncertain)).T
    chosen, nearest = [], np.full(len(has), len(uncertain) + 1)
    for _ in runs:
        chosen.append(int(nearest.argmax()))
        nearest = np.minimum(nearest, (has != has[chosen[-1]]).sum(axis=1))
        nearest[chosen[-1]] = -1
    return [runs[row // _SURVEY][row % _SURVEY] for row in chosen]


def missed_peak(
    analysis: Analysis, chains: Sequence[Chain], seed: int, cores: int = 1
) -> MissedPeak | None:
    """A peak that the runs all but never saw and that has much weight, if a search finds one.

    All the independent probes but one must reach it, and together they must stay there often.
    """
    runs = [chain.trees for chain in chains if chain.trees]
    if not runs:
        return None
    states = [(s.tree, s.logged) for s in spaced_samples(analysis, chains, _PROBES)]
    known = [run.take(slice(None, None, max(1, len(run) // _KNOWN_TREES))) for run in runs]
    found = probe(Packing(analysis), states, known, seed, cores)
    probes = [TreeSample(runs[0].taxa, samples.parents, samples.lengths) for samples in found]
    splits = find_splits([*runs, *probes])
    theirs, ours = np.split(splits.frequencies, [len(runs)])
    excess = theirs.mean(axis=0) - ours.mean(axis=0)
    weighty = ours.mean(axis=0) > np.maximum(_WEIGHTY, _UNDERSEEN * theirs.mean(axis=0))
    new = weighty & ((ours == 0).sum(axis=0) <= 1)
    if not new.any():
        return None
    return MissedPeak(probes, _moved_taxa(splits, new, excess > _WEIGHTY))


def disputed_taxa(chains: Sequence[Chain]) -> list[str]:
    """Those whose places differ between the two runs that differ most."""
    runs = [chain.trees for chain in chains if chain.trees]
    if len(runs) < 2:
        return []
    splits = find_splits(runs)
    frequencies = splits.frequencies
    worst = frequencies[:, np.ptp(frequencies, axis=0).argmax()]
    excess = frequencies[worst.argmax()] - frequencies[worst.argmin()]
    return _moved_taxa(splits, excess > _DISPUTED, excess < -_DISPUTED)


def _moved_taxa(splits: Splits, gained: np.ndarray, lost: np.ndarray) -> list[str]:
    """The fewest taxa that turn each gained split into a lost one, the most often moved first."""
    others, moved = splits.sides(np.flatnonzero(lost)), Counter[int]()
    for side in splits.sides(np.flatnonzero(gained)) if len(others) else ():
        differences = np.vstack([others != side, others == side])
        tips = np.flatnonzero(differences[differences.sum(axis=1).argmin()])
        moved.update(dict.fromkeys(tips.tolist(), len(side) // len(tips)))
    return [splits.taxa[tip] for tip, _ in moved.most_common()]
