"""No path in a script leads revwrap to write outside a run's folder."""

import dataclasses
from pathlib import Path

import pytest

import revwrap
from revwrap.errors import InputError
from revwrap.revbayes.program import Program
from revwrap.revbayes.transcript import END_MARKER
from revwrap.revbayes.user_script import UserScript, run_script

MODEL = "seed(3)\nn = 1\nq()\n"


@pytest.fixture
def idle_rb(failing_rb):
    return failing_rb(f'echo "{END_MARKER}"')


@pytest.fixture
def home(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    (tmp_path / "project/model.Rev").write_text(MODEL)
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


@pytest.mark.parametrize("start", ["C:/me/", r"c:\\me\\", r"\\\\server\\me\\", "//server/me/"])
def test_a_monitor_at_a_windows_path_is_refused(home, idle_rb, start):
    (home / "a.Rev").write_text(f'x = 1\nm = mnModel(filename="{start}x.log")')
    with pytest.raises(InputError, match="line 2: with an absolute path"):
        revwrap.run("a.Rev", rb=idle_rb)


def test_a_path_that_climbs_past_the_root_is_copied_inside_the_run(home, idle_rb, tmp_path):
    climb = "../" * (len(home.parts) + 1) + home.relative_to(home.anchor).as_posix()
    (home / "a.Rev").write_text(f'source("{climb}/model.Rev")')
    revwrap.run("a.Rev", rb=idle_rb, runs=1)
    copies = set(tmp_path.rglob("model.Rev")) - {home / "model.Rev"}
    assert [copy.is_relative_to(home / "a.runs/run_1") for copy in copies] == [True]


def test_an_input_taken_for_relative_is_never_rewritten(home, idle_rb):
    """On Windows, joining C:/me/model.Rev to a folder gives the original itself."""
    (home / "a.Rev").write_text("q()")
    script = UserScript.read(Path("a.Rev"), {"n": 2}, home)
    script = dataclasses.replace(script, inputs=(home / "model.Rev",))
    with pytest.raises(InputError, match="outside the run's folder"):
        run_script(Program.find(idle_rb), script, {home / "a.runs/run_1": 1}, 1, None)
    assert (home / "model.Rev").read_text() == MODEL
