import json
import shutil

import pytest

from revwrap.errors import InputError, RevwrapError
from revwrap.runs.folder import claim_folder, read_record
from revwrap.settings import OutputSettings


def claim(output=None, model="JC", seed=None, overwrite=False, inputs=(), **more):
    where = OutputSettings(output=output, overwrite=overwrite)
    return claim_folder(where, "data.revwrap", {"model": model, **more}, seed=seed, inputs=inputs)


def put(path, text="mine"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def visible(folder):
    return sorted(p.relative_to(folder).as_posix() for p in snapshot(folder) if p.name[0] != ".")


def overwrite(path):
    with claim(path, model="HKY", overwrite=True) as folder:
        folder.reserve("native")


@pytest.fixture
def used(tmp_path):
    with claim(tmp_path / "out", seed=5) as folder:
        folder.write("figures/old.svg", "old")
        folder.write("consensus.tre", "old")
        put(folder.reserve("native") / "run_1/checkpoint", "old")
    return folder.path


def test_the_same_analysis_continues_with_its_recorded_seed(used):
    with claim(used) as folder:
        assert folder.seed == 5
    assert (used / "figures/old.svg").exists()


@pytest.mark.parametrize("change", [{"model": "HKY"}, {"seed": 6}])
def test_a_different_analysis_is_refused_by_its_difference(used, change):
    before = (used / "run.json").read_bytes()
    with (
        pytest.raises(InputError, match=f"differs in: {next(iter(change))}"),
        claim(used, **change),
    ):
        pass
    assert (used / "run.json").read_bytes() == before


def test_the_default_name_steps_aside_and_is_found_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = []
    for model in ("JC", "HKY", "JC", "HKY"):
        with claim(model=model) as folder:
            names.append(folder.path.name)
    assert names == ["data.revwrap", "data.revwrap-2"] * 2


def test_overwriting_removes_only_what_we_wrote(used):
    (used / "figures/mine.png").write_text("mine")
    outside = used.parent / "thesis.tex"
    outside.write_text("mine")
    record = read_record(used)
    record["files"] += ["../thesis.tex", "."]
    (used / "run.json").write_text(json.dumps(record))
    with claim(used, model="HKY", overwrite=True):
        pass
    assert [path.name for path in (used / "figures").iterdir()] == ["mine.png"]
    assert outside.exists()


def test_overwriting_never_deletes_an_input(used):
    source = used / "figures/old.svg"
    with (
        pytest.raises(InputError, match="would delete"),
        claim(used, model="HKY", overwrite=True, inputs=[source]),
    ):
        pass
    assert source.exists()


def test_a_folder_of_other_files_is_refused_untouched(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match="holds other files"), claim(tmp_path):
        pass
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]


def test_a_folder_has_one_writer(used):
    with claim(used), pytest.raises(InputError, match="Another revwrap process"), claim(used):
        pass


@pytest.mark.parametrize("name", ["alignment.nex", "run.json"])
def test_overwriting_never_replaces_a_file_that_is_not_ours(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="not a result"), claim(tmp_path, overwrite=True) as folder:
        folder.write("alignment.nex", "ours")
    assert (tmp_path / name).read_text() == "mine"


def test_a_subfolder_that_overwriting_empties_can_be_used_again(used):
    with claim(used, model="HKY", overwrite=True) as folder:
        assert not folder.reserve("figures").exists()


def test_overwriting_leaves_the_users_files_in_our_subfolders(used):
    put(used / "native/notes.txt")
    with claim(used):
        put(used / "native/run_2/checkpoint", "old")
    put(used / "native/run_1/plot.pdf")
    for model in ("HKY", "GTR"):
        with claim(used, model=model, overwrite=True) as folder:
            folder.reserve("native")
        assert visible(used) == ["native/notes.txt", "native/run_1/plot.pdf", "run.json"]


@pytest.mark.parametrize("name", ["consensus.tre", "figures", "native", "native/run_1"])
@pytest.mark.parametrize("inside", [True, False])
def test_overwriting_follows_no_link_and_then_touches_nothing(used, name, inside):
    target = (used / name).rename((used if inside else used.parent) / "mine")
    (used / name).symlink_to(target)
    before = snapshot(used.parent)
    with pytest.raises(InputError, match="Remove the link"):
        overwrite(used)
    assert snapshot(used.parent) == before
    (used / name).unlink()
    kept = snapshot(target) if target.is_dir() else {target: b"old"}
    overwrite(used)
    assert kept.items() <= snapshot(used.parent).items()


def test_checkpoints_that_come_back_from_scratch_space_are_still_ours(used):
    scratch = (used / "native").rename(used.parent / "scratch")
    (used / "native").symlink_to(scratch)
    with claim(used) as folder:
        put(folder.reserve("native") / "later", "old")
    (used / "native").unlink()
    scratch.rename(used / "native")
    overwrite(used)
    assert visible(used) == ["run.json"]


def test_after_a_kill_files_of_unknown_owner_are_moved_aside(used):
    put(used / "native/notes.txt")
    with claim(used):
        put(used / "native/later", "old")
        killed = shutil.copytree(used, used.parent / "killed")
    put(killed / "native/backup")
    with claim(killed):
        pass
    overwrite(killed)
    aside = ["replaced/native/backup", "replaced/native/later"]
    assert visible(killed) == ["native/notes.txt", *aside, "run.json"]


def test_overwriting_removes_a_later_commands_results_from_our_subfolder(used):
    with claim(used) as folder:
        report = folder.reserve("report")
    with claim(report) as folder:
        folder.write("report.html", "old")
    put(report / "draft.tex")
    overwrite(used)
    assert visible(used) == ["report/draft.tex", "run.json"]


def test_clearing_a_subfolder_leaves_the_users_files(used):
    put(used / "native/notes.txt")
    with claim(used) as folder:
        put(used / "native/partial", "old")
        assert visible(folder.clear("native")) == ["notes.txt"]


@pytest.mark.parametrize("model", ["JC", "HKY"])
@pytest.mark.parametrize("name", ["report.html", "figures/traces.svg", "run_2.log"])
def test_a_file_in_the_way_is_met_before_anything_is_removed_or_run(tmp_path, model, name):
    with claim(tmp_path, runs=2) as folder:
        folder.write("consensus.tre", "old")
    put(tmp_path / name)
    before = snapshot(tmp_path)
    with (
        pytest.raises(InputError, match="not a result"),
        claim(tmp_path, model=model, overwrite=True, runs=2),
    ):
        pass
    assert snapshot(tmp_path) == before


def test_status_2_is_not_given_once_results_are_gone(used):
    with (
        pytest.raises(RevwrapError, match="are gone") as raised,
        claim(used, model="HKY", overwrite=True),
    ):
        raise InputError("Bad input.")
    assert not isinstance(raised.value, InputError)


@pytest.mark.parametrize("name", ["../thesis.tex", "figures/../../thesis.tex"])
def test_nothing_is_written_outside_the_folder(used, name):
    with claim(used) as folder, pytest.raises(RevwrapError, match="not inside"):
        folder.write(name, "ours")
    assert not (used.parent / "thesis.tex").exists()


@pytest.mark.parametrize("size", [0, 9, 100])
def test_a_truncated_record_is_mended(used, size, caplog):
    whole = (used / "run.json").read_bytes()
    (used / "run.json").write_bytes(whole[:size])
    assert read_record(used)["seed"] == 5
    assert "is damaged" in caplog.text
    with claim(used):
        assert (used / "run.json").read_bytes() == whole
        assert (used / "native/run_1/checkpoint").exists()


def test_only_the_version_of_revbayes_makes_another_analysis(tmp_path):
    for engine in ("native", "revbayes"):
        with claim(tmp_path / engine, engine=engine, engine_version="1", revwrap_version="1"):
            pass
    newer = {"engine_version": "2", "revwrap_version": "2", "new_setting": None}
    with claim(tmp_path / "native", engine="native", **newer):
        pass
    with (
        pytest.raises(InputError, match=r"differs in: engine version\)"),
        claim(tmp_path / "revbayes", engine="revbayes", **newer),
    ):
        pass


def test_the_folder_of_a_later_release_says_to_upgrade(used):
    record = read_record(used) | {"format_version": 99, "versions": {"revwrap": "9.0.0"}}
    (used / "run.json").write_text(json.dumps(record))
    for use in (read_record, overwrite):
        with pytest.raises(InputError, match=r"revwrap 9\.0\.0 wrote.*Upgrade"):
            use(used)


def test_a_name_is_in_the_way_only_if_these_settings_write_it(tmp_path):
    put(tmp_path / "partitions.nex")
    with (
        pytest.raises(InputError, match="not a result"),
        claim(tmp_path, overwrite=True, command="select", merge=False),
    ):
        pass
    with claim(tmp_path, overwrite=True, command="select", merge=None):
        assert (tmp_path / "partitions.nex").read_text() == "mine"
