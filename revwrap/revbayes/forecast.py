"""Progress of RevBayes work, and a notice when it will be long."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from revwrap.progress import progress

_SECONDS_TO_JUDGE = 8
_LONG_SECONDS = 180

log = logging.getLogger(__name__)


@contextmanager
def forecast(
    task: str, total: float, spent: float = 0, alternative: bool = True
) -> Iterator[Callable[[float], None]]:
    """Yield a thread-safe `advance(amount)`. `spent` is the seconds that earlier stages took."""
    lock, started = threading.Lock(), monotonic()
    done, told = 0.0, False

    with progress(f"RevBayes: {task}", total) as advance_bar:

        def advance(amount: float) -> None:
            nonlocal done, told
            advance_bar(amount)
            with lock:
                done += amount
                elapsed = monotonic() - started
                if told or elapsed < _SECONDS_TO_JUDGE or not 0 < done < total:
                    return
                left = elapsed * (total - done) / done
                told = spent + elapsed + left > _LONG_SECONDS and left > _LONG_SECONDS / 4
                if told:
                    log.info(
                        "RevBayes has about %s to go on %s.%s",
                        duration(left),
                        task,
                        " `--engine native` runs the same analysis much faster." * alternative,
                    )

        yield advance


def duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} seconds"
