"""Repeating a command of revwrap 0.1.0 continues its folder, or says why it cannot."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from revwrap.revbayes.program import Program
from revwrap.runs.result_names import result_names
from revwrap.study.study_file import read_study


@pytest.fixture
def same_rb(rb):
    if Program.find(rb).version != "1.4.0":
        pytest.skip("only RevBayes 1.4.0 can continue the released runs")


def snapshot(folder, pattern="**/[!.]*"):
    return {path: path.read_bytes() for path in Path(folder).glob(pattern) if path.is_file()}


def record(folder):
    return json.loads(Path(folder, "run.json").read_text())


def log(folder):
    return pd.read_csv(f"{folder}/run_1.log", sep="\t")


def test_an_unfinished_study_continues_and_keeps_its_cells(cli, commands):
    done = snapshot("unfinished_study", "records/*")
    assert cli(commands["unfinished_study"])["done"] == 6
    assert "begun by revwrap 0.1.0" in cli.notices
    assert done.items() < snapshot("unfinished_study", "records/*").items()
    assert len(pd.read_csv("unfinished_study/cells.csv")) == 6


def test_an_unfinished_native_run_continues_in_its_default_folder(cli, commands):
    Path("unfinished_native").rename("rna.revwrap")
    with np.load("rna.revwrap/native/run_1.npz") as checkpoint:
        sampled = checkpoint["records"]["log_likelihood"]
    assert cli(commands["unfinished_native"].partition(" -o ")[0])["folder"] == "rna.revwrap"
    assert list(log("rna.revwrap")["Likelihood"]) == pytest.approx(list(sampled), rel=1e-10)
    assert cli("validate rna.revwrap --samples 4", [0])["agrees"]


@pytest.mark.parametrize("name", ["check_native", "doublet", "jump", "fixed_tree"])
def test_a_native_run_goes_on_from_its_samples(cli, commands, name):
    """As if it had been asked for 90 generations, and stopped at 60."""
    held, before = record(name), log(name)
    trees = snapshot(name, "run_1.trees")
    held["settings"]["generations"] = 90
    del held["sampling"]
    Path(name, "run.json").write_text(json.dumps(held))
    cli(commands[name].replace("--generations 60", "--generations 90"))
    pd.testing.assert_frame_equal(log(name)[:60], before, rtol=1e-9)
    assert all(path.read_bytes().startswith(text) for path, text in trees.items())
    assert len(log(name)) == 90
    assert log(name)["Likelihood"][60:].nunique() > 15
    assert cli(f"validate {name} --samples 6", [0])["agrees"]


def test_overwriting_sets_old_checkpoints_aside_since_their_owner_is_unknown(cli, commands):
    cli(commands["unfinished_native"].replace("HKY", "JC") + " --overwrite")
    assert Path("unfinished_native/replaced/native/run_1.npz").exists()
    assert cli("validate unfinished_native --samples 1", [0])["agrees"]


def test_an_unfinished_revbayes_run_continues(cli, commands, same_rb):
    before = snapshot("unfinished_revbayes", "revbayes/run_?/samples.json")
    assert cli(commands["unfinished_revbayes"])["confirmed"]
    assert all(path.read_bytes().startswith(samples) for path, samples in before.items())


def test_finished_runs_of_a_script_are_not_run_again(cli, commands, same_rb):
    logs = {path: path.stat().st_mtime_ns for path in Path().glob("own_script/run_?/output/*")}
    assert len(cli(commands["own_script"])["script_runs"]) == 2
    assert {path: path.stat().st_mtime_ns for path in logs} == logs


def test_finished_marginal_likelihoods_are_read_back(cli, commands):
    then = json.loads(Path("bayes_factor/bayes_factor.json").read_text())["models"]
    now = cli(commands["bayes_factor"])["models"]
    assert [model["by_run"] for model in now] == [model["by_run"] for model in then]


@pytest.mark.parametrize(("name", "script"), [("script", "."), ("select", "revbayes")])
def test_an_edited_script_survives(cli, commands, name, script):
    path = Path(name, script, "analysis.Rev")
    path.write_text("# edited")
    cli(commands[name])
    assert path.read_text() == "# edited"


def test_the_advice_for_a_truncated_record_works(cli, commands):
    os.truncate("jump/run.json", 200)
    logs = Path("jump/run_1.log").read_bytes()
    assert "run.json is damaged" in cli("validate jump", [2])["error"]
    cli("diagnose jump -o out")
    assert "--overwrite" in cli(commands["jump"], [2])["error"]
    cli(commands["jump"] + " --overwrite")
    assert cli("validate jump --samples 1", [0])["agrees"]
    assert Path("jump/replaced/run_1.log").read_bytes() == logs


def test_the_names_that_were_written_are_known_before_a_command_starts(commands):
    for name in commands:
        unknown = set(record(name)["files"]) - set(result_names(record(name)["settings"]))
        assert not {file for file in unknown if not file.startswith("stones_")}


def test_a_study_of_taxa_whose_names_were_quoted_keeps_its_checksum():
    tree = "((Pan-t:0.2,'b|1':0.1):0.1,(Łódź:0.3,'d e':0.1):0.05,(e_x:0.2,f/2:0.2):0.1);"
    Path("inputs/tree.tre").write_text(tree, "utf-8")
    design, _ = read_study(Path("inputs/study.toml"))
    released = "5f1b99add514063c30eb46ee56de58453c17d42a083f7bdc2406dd10c9f399b5"
    assert design.as_settings()["tree_sha256"] == released
