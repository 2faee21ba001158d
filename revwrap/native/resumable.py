"""A native run that holds its large arrays only while it works, and survives being killed."""

import contextlib
import json
import logging
import time
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from revwrap.data.writing import replacing
from revwrap.likelihood.helpers import helped
from revwrap.native.first_layout import is_first_layout, migrated
from revwrap.native.generation import Samples, joined
from revwrap.native.lessons import Lesson, Trees, as_lesson, combined
from revwrap.native.packing import Packing
from revwrap.native.revisits import Revisits
from revwrap.native.run import EARLY, LATE, Report, Run, window_lengths
from revwrap.native.scouting import KINDS, scout
from revwrap.native.state import Atlas

Learnt = tuple[Atlas, Revisits]

_LEAST_SAMPLES = 2000
_CHECKPOINT_SECONDS = 20.0
_LESSON_TREES = 1000
_BURNIN_FOR_EACH_KIND = 200
_MOST_SCOUTS = 24

log = logging.getLogger(__name__)


def sampling_interval(generations: int) -> int:
    """The power of two that leaves a run of this length 2,000 to 4,000 samples."""
    return 1 << max(0, (generations // _LEAST_SAMPLES).bit_length() - 1)


class ResumableRun:
    """Its samples depend on the seeds alone, however it is extended or interrupted.

    Burn-in is a series of `lessons`, from which all the runs learn their atlas. The first explores.
    The second practises with the atlas, and sampling follows. Each later pair turns the samples so
    far into a lesson, and practises again. `spent` counts the generations of them all.
    """

    def __init__(
        self, packing: Packing, seed: int, burnin: int, checkpoint: Path | None, threads: int = 1
    ) -> None:
        self._packing, self._seed, self._checkpoint = packing, seed, checkpoint
        self._burnin, self._threads = burnin, threads
        self._batches: list[Samples] = []
        self._saved: dict[str, NDArray[Any]] = {}
        self._random: Any = None
        self.lessons: list[Lesson] = []
        self.generation = self.spent = 0
        if checkpoint is not None and checkpoint.exists():
            self._load(checkpoint)

    def take_lesson(self, learnt: Learnt, missed: Sequence[Trees], report: Report) -> None:
        with self._woken(learnt) as run:
            self.lessons.append(self._lesson(run, missed, report))
            self._save(run)

    def _lesson(self, run: Run, missed: Sequence[Trees], report: Report) -> Lesson:
        windows = LATE if self.lessons else EARLY
        if self.generation:
            samples = self.samples(self.generation)
            step = -(-len(samples.records) // _LESSON_TREES)
            kept = Samples._make(array[len(array) // 5 :: step] for array in samples)
            own = as_lesson([kept], spacing=step * sampling_interval(self.generation))
            self.spent += self.generation
            self.generation, self._batches = 0, []
        else:
            own = as_lesson([run.burn_in(self._burnin, report, windows)])
            self.spent += sum(window_lengths(self._burnin, windows).values())
        if len(self.lessons) % 2 == 0 and self._packing.free_tree:
            rounds = 1 + len(self.lessons) // 2
            count = KINDS * rounds * self._burnin // _BURNIN_FOR_EACH_KIND or 1
            own = combined(
                [own, as_lesson([*scout(run, range(min(count, _MOST_SCOUTS)), report), *missed])]
            )
        return own

    def extend(self, generations: int, learnt: Learnt, report: Report) -> Samples:
        if self.generation >= generations:
            return self.samples(generations)
        with self._woken(learnt) as run:
            due = time.monotonic() + _CHECKPOINT_SECONDS
            for batch in run.batches(generations - self.generation, report):
                self._keep(batch)
                if self.generation == generations or time.monotonic() > due:
                    self._save(run)
                    due = time.monotonic() + _CHECKPOINT_SECONDS
        return self.samples(generations)

    def samples(self, generations: int) -> Samples:
        """Those that a run of this length logs, which must have been reached."""
        samples = self._joined()
        logged = samples.records["generation"]
        wanted = (logged <= generations) & (logged % sampling_interval(generations) == 0)
        return Samples._make(array[wanted] for array in samples)

    @contextlib.contextmanager
    def _woken(self, learnt: Learnt) -> Iterator[Run]:
        run, (atlas, revisits) = Run(self._packing, self._seed), learnt
        run.use(atlas, leaping=bool(self.lessons))
        with helped(run.state.pruning, self._threads):
            if self._saved:
                run.restore(self._saved)
                run.rng.bit_generator.state = self._random
            else:
                run.start()
            run.revisit(revisits)
            if len(atlas.keys) and not self.generation:
                run.settle_tree_moves(tours=len(self.lessons) % 2 == 1)  # the atlas is new
            yield run

    def _keep(self, batch: Samples) -> None:
        """Store the samples that a run of this length, or any longer one, would log."""
        logged = batch.records["generation"]
        logged[:] = self.generation + 1 + np.arange(len(logged))
        self.generation += len(logged)
        kept = logged % sampling_interval(int(logged[0])) == 0
        self._batches.append(Samples._make(array[kept] for array in batch))

    def _joined(self) -> Samples:
        self._batches = [joined(self._batches)]
        return self._batches[0]

    def _save(self, run: Run) -> None:
        self._saved, self._random = run.saved(), run.rng.bit_generator.state
        if self._checkpoint is None:
            return
        counters = {"generation": self.generation, "random": self._random, "spent": self.spent}
        arrays = self._saved | (self._joined()._asdict() if self.generation else {})
        for number, lesson in enumerate(self.lessons):
            arrays |= {f"{name}_{number}": array for name, array in lesson._asdict().items()}
        with replacing(self._checkpoint) as scratch:
            np.savez(scratch, allow_pickle=False, counters=json.dumps(counters), **arrays)

    def _load(self, checkpoint: Path) -> None:
        try:
            with checkpoint.open("rb") as file:
                saved = dict(np.load(file))
            counters = json.loads(saved.pop("counters").item())
        except zipfile.BadZipFile, EOFError, KeyError, ValueError:
            log.warning("The checkpoint %s is damaged, so that run starts again.", checkpoint)
            return
        if is_first_layout(saved):
            saved = migrated(saved, self._packing)
        self.generation, self._random = counters["generation"], counters["random"]
        self.spent = counters.get("spent", self._burnin)
        if self.generation:
            self._batches = [Samples._make(saved.pop(name) for name in Samples._fields)]
        while f"segments_{(number := len(self.lessons))}" in saved:
            self.lessons.append(Lesson._make(saved.pop(f"{n}_{number}") for n in Lesson._fields))
        self._saved = saved
