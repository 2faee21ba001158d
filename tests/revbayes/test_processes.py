"""The driver against programs that act out failures, and against RevBayes's own."""

import os
import signal
import subprocess
import sys

import pytest

from revwrap.errors import InputError, RevwrapError
from revwrap.revbayes import forecast, transcript
from revwrap.revbayes.processes import Job, Launcher, run_alone
from revwrap.revbayes.program import Program, find_rb
from revwrap.revbayes.rendering import rev_literal


def test_an_option_beats_the_environment_which_beats_the_path(failing_rb, tmp_path, monkeypatch):
    program = failing_rb("")
    on_path = tmp_path / "bin/rb"
    monkeypatch.setenv("PATH", str(on_path.parent))
    monkeypatch.delenv("REVWRAP_RB", raising=False)
    assert find_rb() is None
    with pytest.raises(InputError, match="RevBayes was not found"):
        Program.find()
    on_path.parent.mkdir()
    on_path.symlink_to(program)
    assert find_rb() == on_path
    monkeypatch.setenv("REVWRAP_RB", "nowhere")
    with pytest.raises(InputError, match="REVWRAP_RB names nowhere"):
        find_rb()
    assert find_rb(program) == program
    (tmp_path / "rb").symlink_to(program)
    monkeypatch.chdir(tmp_path)
    assert (
        find_rb("./rb") == find_rb(tmp_path.joinpath("rb").relative_to(tmp_path)) == tmp_path / "rb"
    )


@pytest.mark.parametrize(
    ("version", "message"),
    [("1.2.0", r"needs RevBayes 1\.2\.1"), ("Ruby", "not a RevBayes version")],
)
def test_an_unusable_version_is_refused(failing_rb, version, message):
    with pytest.raises(InputError, match=message):
        Program.find(failing_rb("", version))


@pytest.mark.parametrize(("version", "batch"), [("1.2.5", True), ("1.3.1", True), ("1.3.2", False)])
def test_only_older_versions_get_the_batch_flag(failing_rb, version, batch):
    assert ("-b" in Program.find(failing_rb("", version)).command("a.Rev", True)) == batch


@pytest.mark.parametrize(
    ("acts", "message"),
    [
        ("echo working; kill -SEGV $$", 'Segmentation fault.*"working"'),
        ("kill -KILL $$", "out of memory"),
        ("echo odd; exit 7", 'status 7.*"odd"'),
        ("echo working", "stopped before the end"),
        ("printf '   Error:\\tno such thing\\n'", 'failed: "Error: no such thing"'),
        ("exec yes 'Overwrite the function that you have already defined?'", "printed without end"),
        ("exec cat /dev/zero", "printed without end"),
    ],
)
def test_a_failure_is_one_error_and_a_capped_transcript(failing_rb, tmp_path, acts, message):
    with pytest.raises(RevwrapError, match=message) as error:
        run_alone(Program.find(failing_rb(acts)), Job(tmp_path, "a.Rev", ""))
    assert str(tmp_path / "transcript.txt") in str(error.value)
    assert (tmp_path / "transcript.txt").stat().st_size < 1.1 * transcript.MAX_BYTES


def test_one_failure_stops_the_others_and_starts_no_more(failing_rb, tmp_path):
    acts = 'touch started; [ "${PWD##*/}" = 1 ] && exit 3; sleep 600'
    launcher = Launcher(Program.find(failing_rb(acts)))
    jobs = [Job(tmp_path / str(number), "a.Rev", "") for number in range(9)]
    with pytest.raises(RevwrapError, match="status 3"):
        launcher.map(launcher.run, jobs, cores=2)
    assert len(list(tmp_path.glob("*/started"))) < len(jobs)


def test_a_hang_ends_at_the_timeout(failing_rb, tmp_path):
    launcher = Launcher(Program.find(failing_rb("sleep 600")))
    with pytest.raises(RevwrapError, match=r"after 0\.2 s"):
        launcher.map(launcher.run, [Job(tmp_path, "a.Rev", "")], timeout=0.2)


HANG = """
import signal, sys
from pathlib import Path
from revwrap.revbayes.processes import Job, run_alone
from revwrap.revbayes.program import Program
signal.signal(signal.SIGINT, signal.default_int_handler)
run_alone(Program.find(sys.argv[1]), Job(Path(sys.argv[2]), "a.Rev", ""))
"""


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_child_or_grandchild_outlives_us(failing_rb, tmp_path, how):
    os.mkfifo(tmp_path / "held")
    program = failing_rb("sleep 600 > held & wait")
    command = [sys.executable, "-c", HANG, program, tmp_path]
    with (
        subprocess.Popen(command, stderr=subprocess.DEVNULL) as parent,
        (tmp_path / "held").open("rb") as held,
    ):
        parent.send_signal(how)
        assert held.read() == b""  # it ends only when no process has it open
    assert parent.returncode == -how


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("x = 1\ny = missing + 1", "Missing Variable.*missing.*line 2"),
        ("for (i in 1:2) {\nprint(i)", "stopped before the end"),
        ("function f() { return 1 }\nfunction f() { return 2 }", "printed without end"),
    ],
)
def test_real_failures(revbayes, tmp_path, script, message):
    with pytest.raises(RevwrapError, match=message):
        run_alone(revbayes.program, Job(tmp_path, "a.Rev", script))


def test_text_stays_text_in_rev(revbayes, tmp_path):
    text = 'a"); print("b\\n\\\\c é # \t\'d'
    script = f'write({rev_literal(text)}, filename="out.txt")'
    run_alone(revbayes.program, Job(tmp_path, "a.Rev", script))
    assert (tmp_path / "out.txt").read_text("utf-8").rstrip() == text


@pytest.mark.parametrize(("total", "expected"), [(100, ["about 16 minutes"]), (10, [])])
def test_only_a_long_wait_is_announced_and_only_once(monkeypatch, caplog, total, expected):
    clock = iter([0, 10, 20])
    monkeypatch.setattr(forecast, "monotonic", lambda: next(clock))
    with caplog.at_level("INFO"), forecast.forecast("a task", total) as advance:
        advance(1)
        advance(1)
    assert len(caplog.messages) == len(expected)
    for words, message in zip(expected, caplog.messages, strict=True):
        assert words in message
        assert "--engine native" in message
