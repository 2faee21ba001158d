"""Whether runs that have not converged already give one answer about the model's fit."""

import logging
from dataclasses import dataclass

import numpy as np

from revwrap.adequacy.causes import FEWEST_REPLICATES, Evidence, gather
from revwrap.adequacy.fitted import Fitted
from revwrap.data.chain import Chain
from revwrap.models.analysis import Analysis
from revwrap.native.engine import NativeEngine
from revwrap.runs.samples import spaced_samples

# Convergence is far off if the runs seem to need this many times their first length...
_LONG = 5.0
# ...and their taxa x sites x that multiple come to this much.
_MUCH_WORK = 100_000
_SHARED_PAIRS = 0.75
_STRAY_PAIRS = 3

log = logging.getLogger(__name__)


@dataclass
class Settling:
    """A `runs.posterior.Enough`, which remembers whether it stopped the runs."""

    analysis: Analysis
    cores: int
    stopped: bool = False

    def __call__(self, chains: list[Chain], needed: float, seed: int) -> bool:
        if needed < _LONG or needed * self.analysis.alignment.codes.size < _MUCH_WORK:
            return False
        log.info("Convergence is far off. Seeing whether the runs agree on the findings.")
        halves = (spaced_samples(self.analysis, chains[n::2], FEWEST_REPLICATES) for n in (0, 1))
        fitted = (Fitted.of(self.analysis, samples) for samples in halves)
        self.stopped = agree(*(gather(half, NativeEngine(), seed, self.cores) for half in fitted))
        return self.stopped


def agree(one: Evidence, other: Evidence) -> bool:
    """On the causes, and on nearly all the base pairs."""
    first, second = (
        set(map(tuple, np.array(own.pairing.pairs[["i", "j"]]).tolist())) for own in (one, other)
    )
    shared, longer = len(first & second), max(len(first), len(second))
    enough = min(_SHARED_PAIRS * longer, longer - _STRAY_PAIRS)
    return one.causes == other.causes and shared >= enough
