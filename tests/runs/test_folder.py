import json

import pytest

from revwrap.errors import InputError
from revwrap.runs.folder import claim_folder, read_record
from revwrap.settings import OutputSettings


def claim(output=None, model="JC", seed=None, overwrite=False, inputs=()):
    where = OutputSettings(output=output, overwrite=overwrite)
    return claim_folder(where, "data.revwrap", {"model": model}, seed=seed, inputs=inputs)


@pytest.fixture
def used(tmp_path):
    with claim(tmp_path / "out", seed=5) as folder:
        folder.write("figures/old.svg", "old")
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
