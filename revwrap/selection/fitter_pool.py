"""Fitters of one alignment that work side by side."""

import queue
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from revwrap.data.alignment import Alignment
from revwrap.selection.fitting import Fitter

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

MEMORY_LIMIT = 4 * 2**30
# Below this, a fit spends most of its time in Python, and threads only wait for each other.
_WORTH_THREADS = 2**20


class FitterPool:
    def __init__(self, alignment: Alignment, cores: int = 1) -> None:
        self.alignment = alignment
        self.first = Fitter(alignment)
        size = self.first.likelihood.pruning.values.nbytes
        self.threads = max(1, min(cores, MEMORY_LIMIT // size)) if size > _WORTH_THREADS else 1
        self._idle: queue.SimpleQueue[Fitter] = queue.SimpleQueue()
        self._idle.put(self.first)

    def map(
        self, job: Callable[[Fitter, Item], Outcome], items: Iterable[Item]
    ) -> Iterator[Outcome]:
        """The outcomes in order. They do not depend on which fitter a job is given."""

        def run(item: Item) -> Outcome:
            try:
                fitter = self._idle.get_nowait()
            except queue.Empty:
                fitter = Fitter(self.alignment)
            outcome = job(fitter, item)
            self._idle.put(fitter)
            return outcome

        with ThreadPoolExecutor(self.threads) as pool:
            yield from pool.map(run, items)
