"""Where cells run: local processes, a Dask scheduler, or jobs on a cluster's queue."""

import logging
import os
import shutil
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import islice
from queue import SimpleQueue
from typing import Any, TypeVar

from revwrap.data.parameter_files import read_toml
from revwrap.errors import InputError
from revwrap.settings import CoreSettings, PathSource

log = logging.getLogger(__name__)

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

_QUEUEING_SYSTEMS = ("slurm", "pbs", "sge", "lsf")
_DASK_WINDOW = 2000
_NO_DASHBOARD = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}


@dataclass(frozen=True, kw_only=True)
class ExecutorSettings(CoreSettings):
    scheduler: str | None = None
    """Run on the Dask scheduler at this address, such as tcp://127.0.0.1:8786."""
    cluster: PathSource | None = None
    """Run as SLURM, PBS, SGE or LSF jobs, which this TOML file describes."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.scheduler and self.cluster:
            raise InputError("Give only one of --scheduler and --cluster.")

    def require_executor(self) -> None:
        """Call this before a folder is changed."""
        if (self.scheduler or self.cluster) and not find_spec("dask_jobqueue"):
            raise InputError("Dask is not installed. Install revwrap with its extra, [cluster].")
        if self.cluster:
            _read_jobs(self.cluster)


@dataclass(frozen=True)
class Executor:
    """At most `window` tasks are submitted at once, so the cost of each does not grow."""

    submit: Callable[..., Future[Any]]
    window: int

    def completed(
        self, function: Callable[[Task], Outcome], tasks: Iterable[Task]
    ) -> Iterator[tuple[Task, Future[Outcome]]]:
        """Each task with its finished future, in the order in which they finish."""
        finished: SimpleQueue[Future[Outcome]] = SimpleQueue()
        running: dict[Future[Outcome], Task] = {}
        waiting = iter(tasks)
        while True:
            for task in islice(waiting, self.window - len(running)):
                future = self.submit(function, task)
                running[future] = task
                future.add_done_callback(finished.put)
            if not running:
                return
            future = finished.get()
            yield running.pop(future), future


def open_executor(settings: ExecutorSettings, tasks: int) -> AbstractContextManager[Executor]:
    if settings.cluster:
        return _job_queue(settings.cluster)
    if settings.scheduler:
        return _dask(settings.scheduler)
    return _local(min(settings.usable_cores, tasks))


@contextmanager
def _local(workers: int) -> Iterator[Executor]:
    import loky

    def pool() -> Any:
        """The same pool each time, unless a worker has died and broken it."""
        return loky.get_reusable_executor(
            workers,
            timeout=600,
            initializer=_follow_driver,
            initargs=(os.getpid(),),
            env={"OPENBLAS_NUM_THREADS": "1"},
        )

    try:
        yield Executor(lambda *call: pool().submit(*call), 2 * workers)
    finally:
        pool().shutdown(kill_workers=True)


def _follow_driver(driver: int) -> None:
    """Leave Ctrl-C to the driver, and end if it is killed."""

    def watch() -> None:
        while os.getppid() == driver:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _dask(scheduler: Any) -> Iterator[Executor]:
    from distributed import Client

    try:
        client = Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach the Dask scheduler: {error}. Check --scheduler.") from None
    with client:
        if not client.nthreads():
            log.info("Waiting for workers to join %s.", client.scheduler.address)
        yield Executor(client.get_executor(pure=False).submit, _DASK_WINDOW)


def _read_jobs(path: PathSource) -> tuple[Any, int, dict[str, Any]]:
    """dask-jobqueue's class of cluster, the number of jobs, and the class's options."""
    import dask_jobqueue

    options: dict[str, Any] = {"cores": 1, "memory": "2GB"} | read_toml(path)
    system, jobs = options.pop("system", None), options.pop("jobs", None)
    if system not in _QUEUEING_SYSTEMS or type(jobs) is not int or jobs < 1:
        raise InputError(
            f"{path}: set system to one of {', '.join(_QUEUEING_SYSTEMS)}, and jobs to a number."
        )
    kind = getattr(dask_jobqueue, f"{system.upper()}Cluster")
    if not shutil.which(command := kind.job_cls.submit_command):
        raise InputError(f"{command} is not on the PATH. Run this where you submit jobs.")
    return kind, jobs, options


@contextmanager
def _job_queue(path: PathSource) -> Iterator[Executor]:
    kind, jobs, options = _read_jobs(path)
    try:
        scheduler = _NO_DASHBOARD | options.pop("scheduler_options", {})
        cluster = kind(**{"processes": options["cores"], **options}, scheduler_options=scheduler)
    except (TypeError, ValueError, RuntimeError) as error:
        reason = str(error).partition(" Very likely")[0]
        raise InputError(f"{path}: dask-jobqueue refuses these settings: {reason}") from None

    async def try_one_job() -> None:
        """Otherwise a refusal is only logged, and the study waits for ever."""
        job = kind.job_cls(cluster.scheduler_address, **cluster.new_spec["options"])
        await job.start()
        await job.close()

    with cluster:
        try:
            cluster.sync(try_one_job)
        except RuntimeError as error:
            reason = str(error).strip().rpartition("stderr:")[2].strip()
            raise InputError(f"{path}: the queue refuses the job: {reason}") from None
        cluster.adapt(minimum_jobs=jobs, maximum_jobs=jobs)  # replace the jobs that run out of time
        with _dask(cluster) as executor:
            yield executor
