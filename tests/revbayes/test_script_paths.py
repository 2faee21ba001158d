"""What a script reads is found, and no path in it leads revwrap to write outside a run's folder."""

import dataclasses
from pathlib import Path

import pytest

import revwrap
from revwrap.errors import InputError
from revwrap.revbayes.program import Program
from revwrap.revbayes.script_runs import ScriptRunner
from revwrap.revbayes.transcript import END_MARKER
from revwrap.revbayes.user_script import UserScript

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


def read(home, text, **variables):
    (home / "a.Rev").write_text(text)
    return UserScript.read(Path("a.Rev"), variables, home)


@pytest.mark.parametrize("start", ["C:/me/", r"c:\\me\\", r"\\\\server\\me\\", "//server/me/"])
def test_a_monitor_at_a_windows_path_is_refused(home, idle_rb, start):
    (home / "a.Rev").write_text(f'x = 1\nm = mnModel(filename="{start}x.log")')
    with pytest.raises(InputError, match="line 2: with an absolute path"):
        revwrap.run("a.Rev", rb=idle_rb)


@pytest.mark.parametrize(
    ("script", "line"),
    [
        ('m = mnModel(\n  printgen=f(1),\n  filename="/a.log")', 1),
        ('out = "/a"\nstem <- out + "/b"\nm = mnFile(x, filename=stem + ".log")', 3),
        ('m = mnModel(given + ".log")', 1),
        ('setwd("/a")', 1),
        ('function f(String d) { return d + "/a" }\nm.run(9, checkpointFile=f("/b"))', 2),
        ('f = "/a.nex"\nf = "out"\nm = mnModel(filename=f, separator="\\t")', None),
        ('data = "/a"\nread(filename="/b")\nm = mnModel(filename=database)', None),
        ('m = v(mnScreen(), read(filename="/b"))\n# mnModel(filename="/a")', None),
    ],
)
def test_output_to_an_absolute_path_is_refused(home, script, line):
    if line is None:
        assert read(home, script).inputs == ()
    else:
        with pytest.raises(InputError, match=f"line {line}: with an absolute path"):
            read(home, script, given="~/a")


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ('d = "data/"\nread(d + gene + ".nex")\nprint("data/cytb.nex")', "cox1.nex"),
        ('for (g in ["cytb", "its1"]) x[i++] = read(\n"data/" + g + ".nex")', "cytb.nex its1.nex"),
        ('for (i in 1:2) { x[i] = read("data/its" + i + ".nex") }', "its1.nex its2.nex"),
        ('function f(String g) { return read(g + ".nex") }\nf("data/its2")', "its2.nex"),
        ('if (a) { f = "data/cytb" } else f = "data/its1"\nread(f + ".nex")', "cytb.nex its1.nex"),
        ("n = " + " + 1" * 900 + '\nread(getwd() + "/data/its1.nex")', "its1.nex"),
        ('setwd("data")\nread("../model.Rev")', "cox1.nex cytb.nex its1.nex its2.nex model.Rev"),
    ],
)
def test_the_files_that_a_script_reads(home, script, expected):
    (home / "data").mkdir()
    for name in ("cox1.nex", "cytb.nex", "its1.nex", "its2.nex", "its1.log"):
        (home / "data" / name).touch()
    assert [path.name for path in read(home, script, gene="cox1").inputs] == expected.split()


def test_a_path_that_climbs_past_the_root_is_copied_inside_the_run(home, idle_rb, tmp_path):
    climb = "../" * (len(home.parts) + 1) + home.relative_to(home.anchor).as_posix()
    (home / "a.Rev").write_text(f'source("{climb}/model.Rev")')
    revwrap.run("a.Rev", rb=idle_rb, runs=1)
    copies = set(tmp_path.rglob("model.Rev")) - {home / "model.Rev"}
    assert [copy.is_relative_to(home / "a.runs/run_1") for copy in copies] == [True]


def test_an_input_taken_for_relative_is_never_rewritten(home, idle_rb):
    """On Windows, joining C:/me/model.Rev to a folder gives the original itself."""
    script = dataclasses.replace(read(home, "q()"), inputs=(home / "model.Rev",))
    runner = ScriptRunner(Program.find(idle_rb), script, {home / "a.runs/run_1": 1}, print)
    with pytest.raises(InputError, match="outside the run's folder"):
        runner.run(None, 1, None)


def test_a_script_with_an_absolute_path_is_changed_only_in_a_copy(home, rb):
    (home / "a.Rev").write_text(f'source("{home}/model.Rev")\nunreached()')
    revwrap.run("a.Rev", variables={"n": 2}, runs=1)
    assert (home / "model.Rev").read_text() == MODEL
