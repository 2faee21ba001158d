import subprocess
import sys

import psutil
import pytest

from revwrap import memory
from revwrap.errors import InputError

MIB = 2**20
linux = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")


def test_what_fits_passes_and_what_does_not_is_refused_with_the_figures():
    assert 0 < memory.available_bytes() <= psutil.virtual_memory().total
    memory.require_memory(MIB, "A run", "Use fewer sites.")
    with pytest.raises(InputError, match=r"A run needs about 1,048,576.0 GiB .*iB is .*sites\.$"):
        memory.require_memory(2**50, "A run", "Use fewer sites.")


@linux
@pytest.mark.parametrize(
    ("line", "root", "cap", "stat", "no_cap"),
    [
        ("0::/job/step", "", "memory.max", "anon", "max"),
        ("4:memory:/job/step", "memory", "memory.limit_in_bytes", "total_rss", 2**63 - 4096),
    ],
)
def test_a_cap_on_the_job_binds_its_steps(tmp_path, monkeypatch, line, root, cap, stat, no_cap):
    for group, value in (("job", 30 * MIB), ("job/step", no_cap)):
        folder = tmp_path / root / group
        folder.mkdir(parents=True)
        (folder / cap).write_text(f"{value}\n")
        (folder / "memory.stat").write_text(f"file {20 * MIB}\n{stat} {10 * MIB}\n")
    (tmp_path / "membership").write_text(f"5:cpu,cpuacct:/\n{line}\n")
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    assert memory.available_bytes() == 20 * MIB
    with pytest.raises(InputError, match="20 MiB is available to this job"):
        memory.require_memory(21 * MIB, "A run", "")


@linux
@pytest.mark.parametrize("flag", ["-v", "-d"])
def test_what_ulimit_is_said_to_leave_can_be_had_and_no_more(flag):
    code = (
        "from revwrap.memory import available_bytes as left\n"
        "print(len(bytes(left() - 2**22)) > 2**27)\n"
        "bytes(left() + 2**22)"
    )
    command = ["sh", "-c", f'ulimit {flag} 300000 && exec "$0" -c "$1"', sys.executable, code]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.stdout, done.stderr.split()[-1]) == ("True\n", "MemoryError")
