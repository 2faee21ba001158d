"""--cluster on loopback, with an sbatch that runs each job on this machine."""

import asyncio
import os
import signal
import ssl
import stat
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from revwrap.errors import InputError
from revwrap.study.executors import ExecutorSettings, open_executor

pytest.importorskip("dask_jobqueue")
pytest.importorskip("cryptography")
if sys.platform != "linux":
    pytest.skip("the stand-in queue needs Linux", allow_module_level=True)

import dask
import distributed

QUEUE = 'system = "slurm"\njobs = 1\ninterface = "lo"\n'
KEEP = 'cp "$1" script; echo 7'
CANCEL = "echo $1 >>cancelled; grep -qsx $1 pids && kill -9 -$1"
RUN = 'setsid bash -c "$(cat "$1")" >>jobs.log 2>&1 </dev/null &\necho $! | tee -a pids'


@pytest.fixture
def queue(tmp_path, monkeypatch):
    """Settings for a queue whose sbatch is the given shell script."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    def make(settings="", sbatch=KEEP):
        for name, body in (("sbatch", sbatch), ("scancel", CANCEL)):
            (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
            (tmp_path / name).chmod(0o755)
        (tmp_path / "queue.toml").write_text(QUEUE + settings)
        return ExecutorSettings(cluster=tmp_path / "queue.toml")

    yield make
    for job in started(tmp_path):
        with suppress(ProcessLookupError):
            os.killpg(job, signal.SIGKILL)


def started(folder):
    return [int(pid) for path in folder.glob("pids") for pid in path.read_text().split()]


def submitted_script():
    return Path("script").read_text()


def test_a_client_without_the_credentials_is_refused(queue, tmp_path):
    with open_executor(queue(), 1):
        words = submitted_script().split()
        (port,) = (w.rpartition(":")[2] for w in words if "://127.0.0.1:" in w)
        for protocol, security in (("tcp", None), ("tls", distributed.Security.temporary())):
            with pytest.raises((OSError, distributed.comm.core.FatalCommClosedError)):
                distributed.Client(f"{protocol}://127.0.0.1:{port}", security=security, timeout=1)
        key, cert = (Path(words[words.index(f"--tls-{part}") + 1]) for part in ("key", "cert"))
        trusting = ssl.create_default_context(cafile=cert)
        trusting.check_hostname = False
        with pytest.raises(OSError):  # noqa: PT011
            _ask_scheduler(port, trusting)
        trusting.load_cert_chain(cert, key)
        assert _ask_scheduler(port, trusting)["type"] == "Scheduler"
        assert [stat.S_IMODE(path.stat().st_mode) for path in (key, key.parent)] == [0o600, 0o700]
    assert not key.parent.exists()
    assert (tmp_path / "cancelled").read_text() == "7\n"


def _ask_scheduler(port, context):
    async def ask():
        address, options = f"tls://127.0.0.1:{port}", {"ssl_context": context}
        async with distributed.rpc(address, connection_args=options, timeout=1) as scheduler:
            return await scheduler.identity()

    return asyncio.run(ask())


@pytest.mark.parametrize(("memory", "asked"), [("", "8G"), ('memory = "3GiB"', "3G")])
def test_the_default_memory_is_for_each_core(queue, memory, asked):
    with open_executor(queue(f"cores = 4\n{memory}"), 1):
        assert f"--mem={asked}\n" in submitted_script()


def test_a_job_of_two_cores_is_replaced_when_it_ends(queue, tmp_path):
    with (
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1s"}),
        open_executor(queue("cores = 2", RUN), 1) as executor,
    ):
        first = os.getpgid(executor.submit(os.getpid).result(120))
        listening = [
            connection.laddr.ip
            for process in psutil.Process(first).children(recursive=True)
            for connection in process.net_connections()
            if connection.status == "LISTEN"
        ]
        assert set(listening) == {"127.0.0.1"}
        time.sleep(2)  # a job that is alive must be left alone
        assert started(tmp_path)[-1] == first
        os.killpg(first, signal.SIGKILL)
        second = os.getpgid(executor.submit(os.getpid).result(120))
        assert started(tmp_path)[-2:] == [first, second]
    assert (tmp_path / "cancelled").read_text().split() == [str(first), str(second)]


@pytest.mark.parametrize(
    ("settings", "sbatch", "message"),
    [
        ("", "echo no such partition >&2; exit 1", "refuses the job: no such partition"),
        ("", "exit 1", "refuses the job"),
        ('cores = "2"', "", "cores must be a whole number"),
        ("walltim = 3", "", "refuses these settings.*walltim"),
        ('shared_temp_directory = "absent"', "", "cannot be kept in absent"),
    ],
)
def test_a_refusal_stops_the_command_and_leaves_no_key(queue, tmp_path, settings, sbatch, message):
    with pytest.raises(InputError, match=message), open_executor(queue(settings, sbatch), 1):
        pass
    assert not list(tmp_path.rglob("*.pem"))
