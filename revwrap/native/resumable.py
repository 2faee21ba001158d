"""A native run that holds its large arrays only while it works, and survives being killed."""

import json
import logging
import time
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from revwrap.data.writing import replacing
from revwrap.native.first_layout import is_first_layout, migrated
from revwrap.native.generation import Samples
from revwrap.native.packing import Packing
from revwrap.native.run import Report, Run

_LEAST_SAMPLES = 2000
_CHECKPOINT_SECONDS = 20.0

log = logging.getLogger(__name__)


def sampling_interval(generations: int) -> int:
    """The power of two that leaves a run of this length 2,000 to 4,000 samples."""
    return 1 << max(0, (generations // _LEAST_SAMPLES).bit_length() - 1)


class ResumableRun:
    """Its samples depend on its seed alone, however it is extended or interrupted."""

    def __init__(self, packing: Packing, seed: int, burnin: int, checkpoint: Path | None) -> None:
        self._packing, self._seed, self._checkpoint = packing, seed, checkpoint
        self._burnin = burnin
        self._batches: list[Samples] = []
        self._saved: dict[str, NDArray[Any]] = {}
        self._random: Any = None
        self.generation = -burnin
        if checkpoint is not None and checkpoint.exists():
            self._load(checkpoint)

    def extend(self, generations: int, report: Report) -> Samples:
        if self.generation < generations:
            run, saved_at = self._woken(report), time.monotonic()
            for batch in run.batches(generations - self.generation, report):
                self._keep(batch)
                if self.generation == generations or (
                    time.monotonic() > saved_at + _CHECKPOINT_SECONDS
                ):
                    self._save(run)
                    saved_at = time.monotonic()
        return self.samples(generations)

    def samples(self, generations: int) -> Samples:
        """Those that a run of this length logs, which must have been reached."""
        samples = self._joined()
        logged = samples.records["generation"]
        wanted = (logged <= generations) & (logged % sampling_interval(generations) == 0)
        return Samples._make(array[wanted] for array in samples)

    def _woken(self, report: Report) -> Run:
        run = Run(self._packing, self._seed)
        if self._saved:
            run.restore(self._saved)
            run.rng.bit_generator.state = self._random
        else:
            run.start().burn_in(self._burnin, report)
            self.generation = 0
        return run

    def _keep(self, batch: Samples) -> None:
        """Store the samples that a run of this length, or any longer one, would log."""
        logged = batch.records["generation"]
        logged[:] = self.generation + 1 + np.arange(len(logged))
        self.generation += len(logged)
        kept = logged % sampling_interval(int(logged[0])) == 0
        self._batches.append(Samples._make(array[kept] for array in batch))

    def _joined(self) -> Samples:
        self._batches = [Samples._make(map(np.concatenate, zip(*self._batches, strict=True)))]
        return self._batches[0]

    def _save(self, run: Run) -> None:
        self._saved = {name: array.copy() for name, array in run.changing_arrays().items()}
        self._random = run.rng.bit_generator.state
        if self._checkpoint is not None:
            counters = json.dumps({"generation": self.generation, "random": self._random})
            arrays = self._saved | self._joined()._asdict()
            with replacing(self._checkpoint) as scratch:
                np.savez(scratch, allow_pickle=False, counters=counters, **arrays)

    def _load(self, checkpoint: Path) -> None:
        try:
            with checkpoint.open("rb") as file:
                saved = dict(np.load(file))
            counters = json.loads(saved.pop("counters").item())
            if is_first_layout(saved):
                saved = migrated(saved, self._packing)
            samples = Samples._make(saved.pop(name) for name in Samples._fields)
        except (zipfile.BadZipFile, EOFError, KeyError, ValueError):
            log.warning("The checkpoint %s is damaged, so that run starts again.", checkpoint)
            return
        self._batches, self._saved = [samples], saved
        self.generation, self._random = counters["generation"], counters["random"]
