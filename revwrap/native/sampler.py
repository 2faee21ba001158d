"""Advancing native runs in parallel, with checkpoints."""

import functools
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from revwrap.data.chain import Chain
from revwrap.engine import Sampling, Schedule
from revwrap.likelihood.parts import storage_bytes
from revwrap.memory import available_bytes, require_memory
from revwrap.models.analysis import Analysis
from revwrap.native.chains import as_chain
from revwrap.native.packing import Packing
from revwrap.native.resumable import ResumableRun
from revwrap.native.run import Report
from revwrap.progress import progress

Outcome = TypeVar("Outcome")

_MEMORY_SHARE = 0.7  # the rest is for samples and their summaries
_CAP = 200_000


def burnin_for(analysis: Analysis) -> int:
    """Larger trees take longer to find their peak, and doublet models to fit their proposal."""
    return max(200, len(analysis.alignment.taxa) // 2) * (1 + bool(len(analysis.pairs)))


def in_parallel(
    jobs: Sequence[Callable[[Report], Outcome]], cores: int, description: str, total: float
) -> list[Outcome]:
    """Run jobs that report their progress often, and stop them all if one fails or on Ctrl-C."""
    stop = threading.Event()
    with progress(description, total) as advance, ThreadPoolExecutor(cores) as pool:

        def report(amount: float) -> None:
            if stop.is_set():
                raise KeyboardInterrupt
            advance(amount)

        try:
            return list(pool.map(lambda job: job(report), jobs))
        finally:
            stop.set()


def runs_at_once(packing: Packing, cores: int) -> int:
    """Fewer than the cores if memory is short."""
    each = storage_bytes(packing.patterns, packing.precision)
    return max(1, min(cores, int(_MEMORY_SHARE * available_bytes()) // each))


def require_room(analysis: Analysis) -> None:
    """Refuse an analysis of which not even one run fits in memory."""
    packing = Packing(analysis)
    needed = int(storage_bytes(packing.patterns, packing.precision) / _MEMORY_SHARE)
    remedy = "Use fewer taxa or --sites, or a machine with more memory."
    require_memory(needed, "One native run of this analysis", remedy)


def saved_chains(analysis: Analysis, folder: Path) -> list[Chain]:
    """The samples that the checkpoints in a folder hold so far."""
    packing = Packing(analysis)
    runs = [ResumableRun(packing, 0, 1, path) for path in sorted(folder.glob("run_*.npz"))]
    return [as_chain(packing, run.samples(run.generation)) for run in runs if run.generation > 0]


class NativeSampler:
    def __init__(self, analysis: Analysis, sampling: Sampling) -> None:
        burnin = int(burnin_for(analysis) * sampling.preset.native_burnin)
        self.schedule = Schedule(burnin, sampling.preset.native_first, _CAP)
        self._packing, folder = Packing(analysis), sampling.folder
        self._threads = runs_at_once(self._packing, sampling.cores)
        self._runs = [
            ResumableRun(self._packing, seed, burnin, folder and folder / f"run_{n}.npz")
            for n, seed in enumerate(sampling.seeds, start=1)
        ]

    def extend(self, generations: int) -> list[Chain]:
        to_do = sum(max(0, generations - run.generation) for run in self._runs)
        jobs = [functools.partial(run.extend, generations) for run in self._runs]
        found = in_parallel(jobs, self._threads, f"Sampling to generation {generations:,}", to_do)
        return [as_chain(self._packing, samples) for samples in found]
