"""Progress of RevBayes work, and a notice when it will be long."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from revwrap.progress import duration, progress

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
                if told and alternative:
                    log.info(
                        "RevBayes has about %s to go. `--engine native` runs the same analysis "
                        "much faster.",
                        duration(left),
                    )

        yield advance
