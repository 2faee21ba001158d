"""Advancing native runs in parallel, with checkpoints."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

from revwrap.data.chain import Chain
from revwrap.data.tree import TreeSample
from revwrap.engine import Sampling, Schedule
from revwrap.likelihood.parts import storage_bytes
from revwrap.memory import available_bytes, require_memory
from revwrap.models.analysis import Analysis
from revwrap.native.chains import as_chain
from revwrap.native.clades import empty_atlas, learn_atlas
from revwrap.native.lessons import combined
from revwrap.native.packing import Packing
from revwrap.native.resumable import Learnt, ResumableRun
from revwrap.native.revisits import learn_revisits
from revwrap.native.run import EARLY, LATE, Report, window_lengths
from revwrap.parallel import parallel_map, stop_if_cancelled
from revwrap.progress import progress

_MEMORY_SHARE = 0.7  # the rest is for samples and their summaries
_CAP = 200_000
_COSTLY, _COSTLY_FIRST = 50_000, 500  # past this `Packing.work`, convergence is judged sooner
_WORTH_RELEARNING, _MOST_RELEARNING = 3.0, 3
_FADING = 0.2


def burnin_for(analysis: Analysis) -> int:
    """Larger trees take longer to find their peak, and doublet models to fit their proposal."""
    return max(200, len(analysis.alignment.taxa) // 2) * (1 + bool(len(analysis.pairs)))


def in_parallel[Outcome](
    jobs: Sequence[Callable[[Report], Outcome]], cores: int, description: str, total: float
) -> list[Outcome]:
    """Run jobs that report their progress often, and stop them all if one fails or on Ctrl-C."""
    with progress(description, total) as advance:

        def report(amount: float) -> None:
            stop_if_cancelled()
            advance(amount)

        return list(parallel_map(lambda job: job(report), jobs, cores))


def share_cores(packing: Packing, sampling: Sampling) -> tuple[int, int]:
    """How many runs go at once, fewer than the cores if memory is short, and each one's threads."""
    room = int(_MEMORY_SHARE * available_bytes()) // storage_bytes(
        packing.patterns, packing.precision
    )
    at_once = max(1, min(sampling.cores, len(sampling.seeds), room))
    return at_once, sampling.cores // at_once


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
        self._packing, folder = Packing(analysis), sampling.folder
        self._burnin = int(burnin_for(analysis) * sampling.preset.native_burnin)
        self._first = sampling.preset.native_first
        if self._packing.work > _COSTLY:
            self._first = min(self._first, _COSTLY_FIRST)
        self._at_once, each = share_cores(self._packing, sampling)
        self._runs = [
            ResumableRun(
                self._packing, seed, self._burnin, folder and folder / f"run_{n}.npz", each
            )
            for n, seed in enumerate(sampling.seeds, start=1)
        ]
        self._relearnt = max(0, max(len(run.lessons) for run in self._runs) - 1) // 2
        self._known: dict[int, Learnt] = {}

    @property
    def schedule(self) -> Schedule:
        burnin = max(self._burnin, *(run.spent for run in self._runs))
        return Schedule(burnin, self._first * (2 + self._relearnt) // 2, _CAP)

    def extend(self, generations: int) -> list[Chain]:
        self._take_lessons(())
        to_do = sum(max(0, generations - run.generation) for run in self._runs)
        learnt = self._learnt(2 + 2 * self._relearnt)
        jobs = [functools.partial(run.extend, generations, learnt) for run in self._runs]
        found = in_parallel(jobs, self._at_once, f"Sampling to generation {generations:,}", to_do)
        return [as_chain(self._packing, samples) for samples in found]

    def relearn(self, generations: int, growth: float, missed: Sequence[TreeSample]) -> bool:
        """Each time it takes a worse shortfall, since the samples so far are given up."""
        worthwhile = self._packing.free_tree and growth > _WORTH_RELEARNING * 2**self._relearnt
        longer_before = any(run.generation > generations for run in self._runs)
        if not worthwhile or longer_before or self._relearnt == _MOST_RELEARNING:
            return False
        self._relearnt += 1
        self._take_lessons(missed)
        return True

    def _take_lessons(self, missed: Sequence[TreeSample]) -> None:
        while (taken := min(len(run.lessons) for run in self._runs)) < 2 + 2 * self._relearnt:
            learnt, behind = self._learnt(taken), [r for r in self._runs if len(r.lessons) == taken]
            jobs = [functools.partial(run.take_lesson, learnt, missed) for run in behind]
            total = len(jobs) * sum(window_lengths(self._burnin, LATE if taken else EARLY).values())
            in_parallel(jobs, self._at_once, f"Burn-in, part {taken + 1}", total)

    def _learnt(self, count: int) -> Learnt:
        """From the first lessons of all the runs. Older ones count for less."""
        if count not in self._known:
            lessons = [combined([run.lessons[n] for run in self._runs]) for n in range(count)]
            faded = [
                lesson._replace(weights=lesson.weights * _FADING ** (count - 1 - number))
                for number, lesson in enumerate(lessons)
                if lesson.parents.size
            ]
            taxa = len(self._packing.analysis.alignment.taxa)
            atlas = learn_atlas(faded) if faded else empty_atlas(taxa)
            # In the first lesson the runs are still climbing.
            self._known = {count: (atlas, learn_revisits(lessons[1:], taxa))}
        return self._known[count]
