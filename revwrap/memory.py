"""How much memory this process may still take."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

from revwrap.errors import InputError

_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By controller, which cgroup v2 leaves blank: the cap's file, and the entry of memory.stat that
# counts what the kernel cannot reclaim.
_CGROUP_FILES = {"": ("memory.max", "anon"), "memory": ("memory.limit_in_bytes", "total_rss")}


def available_bytes() -> int:
    """The least that physical memory, any cgroup (a container or a job) and ulimit leave."""
    return min(_allowances())[0]


def require_memory(needed_bytes: float, what: str, remedy: str) -> None:
    """`what` is the subject of a sentence, and `remedy` is a whole one."""
    available, bound = min(_allowances())
    if needed_bytes > available:
        raise InputError(
            f"{what} needs about {_size(needed_bytes)} of memory, and {_size(available)} is "
            f"available {bound}. {remedy}"
        )


def _allowances() -> Iterator[tuple[int, str]]:
    yield psutil.virtual_memory().available, "on this machine"
    if sys.platform == "linux":
        process = psutil.Process()
        used = process.memory_info()
        for resource, taken, flag in (
            (psutil.RLIMIT_AS, used.vms, "-v"),
            (psutil.RLIMIT_DATA, used.data, "-d"),
        ):
            if (cap := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
                yield max(0, cap - taken), f"under ulimit {flag}"
        for left in _cgroup_allowances():
            yield max(0, left), "to this job or container"


def _cgroup_allowances() -> Iterator[int]:
    """A queueing system caps the job, which is an ancestor of the process's own group."""
    for line in _MEMBERSHIP.read_text("utf-8").splitlines() if _MEMBERSHIP.exists() else []:
        _, controller, group = line.split(":", 2)
        if controller not in _CGROUP_FILES:
            continue
        cap_file, entry = _CGROUP_FILES[controller]
        own = PurePosixPath(group.lstrip("/"))
        for level in (own, *own.parents):
            folder = _CGROUPS / controller / level
            with contextlib.suppress(OSError, ValueError):  # no such group here, or "max"
                cap = int((folder / cap_file).read_text("utf-8"))
                stats = dict(
                    map(str.split, (folder / "memory.stat").read_text("utf-8").splitlines())
                )
                yield cap - int(stats.get(entry, 0))


def _size(count: float) -> str:
    return f"{count / 2**30:,.1f} GiB" if count >= 2**30 else f"{count / 2**20:.0f} MiB"
