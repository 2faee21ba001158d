"""Advancing native runs in parallel, with checkpoints."""

import json
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import numpy as np

from revwrap.data.chain import Chain
from revwrap.data.writing import replacing
from revwrap.engine import Sampling, Schedule
from revwrap.models.analysis import Analysis
from revwrap.native.chains import as_chain
from revwrap.native.run import Report, Run, Samples
from revwrap.progress import progress

Outcome = TypeVar("Outcome")

_LEAST_SAMPLES = 2000
_CHECKPOINT_SECONDS = 20.0
_CAP = 200_000


def sampling_interval(generations: int) -> int:
    """The power of two that leaves a run of this length 2,000 to 4,000 samples."""
    return 1 << max(0, (generations // _LEAST_SAMPLES).bit_length() - 1)


def burnin_for(analysis: Analysis) -> int:
    """Larger trees take longer to find their peak, and doublet models to fit their proposal."""
    return max(200, len(analysis.alignment.taxa) // 2) * (1 + analysis.model.doublet)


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


class NativeSampler:
    def __init__(self, analysis: Analysis, sampling: Sampling) -> None:
        burnin = int(burnin_for(analysis) * sampling.preset.native_burnin)
        self.schedule = Schedule(burnin, sampling.preset.native_first, _CAP)
        self._analysis, self._cores, folder = analysis, sampling.cores, sampling.folder
        self._runs = [
            _ResumableRun(analysis, seed, self.schedule.burnin, folder and folder / f"run_{n}.npz")
            for n, seed in enumerate(sampling.seeds, start=1)
        ]

    def extend(self, generations: int) -> list[Chain]:
        to_do = sum(max(0, generations - run.generation) for run in self._runs)
        jobs = [run.extension(generations) for run in self._runs]
        found = in_parallel(jobs, self._cores, f"Sampling to generation {generations:,}", to_do)
        return [as_chain(self._analysis, samples) for samples in found]


class _ResumableRun:
    """A run whose samples depend on its seed alone, however it is extended or interrupted."""

    def __init__(self, analysis: Analysis, seed: int, burnin: int, checkpoint: Path | None) -> None:
        self._run, self._checkpoint = Run(analysis, seed), checkpoint
        self._burnin = burnin
        self._batches: list[Samples] = []
        self.generation = -burnin
        if checkpoint is not None and checkpoint.exists():
            self._restore(checkpoint)

    def extension(self, generations: int) -> Callable[[Report], Samples]:
        def extend(report: Report) -> Samples:
            if self.generation < 0:
                self._run.burn_in(self._burnin, report)
                self.generation = 0
            saved_at = time.monotonic()
            for batch in self._run.batches(generations - self.generation, report):
                self._keep(batch)
                if self.generation == generations or (
                    time.monotonic() > saved_at + _CHECKPOINT_SECONDS
                ):
                    self._save()
                    saved_at = time.monotonic()
            samples = self._joined()
            logged = samples.records["generation"]
            wanted = (logged <= generations) & (logged % sampling_interval(generations) == 0)
            return Samples(*(array[wanted] for array in samples))

        return extend

    def _keep(self, batch: Samples) -> None:
        """Store the samples that a run of this length, or any longer one, would log."""
        logged = batch.records["generation"]
        logged[:] = self.generation + 1 + np.arange(len(logged))
        self.generation += len(logged)
        kept = logged % sampling_interval(int(logged[0])) == 0
        self._batches.append(Samples(*(array[kept] for array in batch)))

    def _joined(self) -> Samples:
        self._batches = [Samples(*map(np.concatenate, zip(*self._batches, strict=True)))]
        return self._batches[0]

    def _save(self) -> None:
        if self._checkpoint is None:
            return
        counters = {"generation": self.generation, "random": self._run.rng.bit_generator.state}
        arrays = self._run.changing_arrays() | self._joined()._asdict()
        with replacing(self._checkpoint) as scratch:
            np.savez(scratch, allow_pickle=False, counters=json.dumps(counters), **arrays)

    def _restore(self, checkpoint: Path) -> None:
        with np.load(checkpoint) as saved:
            counters = json.loads(saved["counters"].item())
            self._batches = [Samples(*(saved[name] for name in Samples._fields))]
            self._run.restore(saved)
        self.generation, self._run.rng.bit_generator.state = counters.values()
