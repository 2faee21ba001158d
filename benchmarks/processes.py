"""What a program costs to run."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

REVWRAP = (sys.executable, "-m", "revwrap")


class Usage(NamedTuple):
    """The peak is that of the largest process, and never less than the caller's own memory."""

    seconds: float
    cpu_seconds: float
    megabytes: float
    printed: str

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.cpu_seconds:.2f} CPU s, {self.megabytes:.0f} MB"


def measure(command: Sequence[str | Path], folder: Path, **environment: str) -> Usage:
    with tempfile.TemporaryFile("w+") as printed:
        start = time.perf_counter()
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | environment,
            stdin=subprocess.DEVNULL,
            stdout=printed,
            stderr=subprocess.STDOUT,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        printed.seek(0)
        text = printed.read()
    if os.waitstatus_to_exitcode(status) not in (0, 3):  # revwrap's 3 is a run that is too short
        raise SystemExit(f"{command} failed:\n{text[-2000:]}")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Usage(seconds, usage.ru_utime + usage.ru_stime, megabytes, text)
