import json
import subprocess

import pytest

import revwrap
from revwrap import reference
from revwrap.cli.app import main
from revwrap.data.alignment_files import read_alignment
from revwrap.data.logs import read_chains
from revwrap.errors import InputError, RevwrapError
from revwrap.models.analysis import Analysis
from revwrap.models.model import Model
from revwrap.revbayes.standalone import safe_names
from tests.revbayes.cases import small_alignment, small_tree

MCMC = """seed(7)
centre <- 0
source("../shared/model.Rev")
monitors = [mnModel(filename="output/" + "x.log", printgen=5), mnScreen(printgen=500)]
mymcmc = mcmc(model(x), monitors, [mvSlide(x, delta=5, weight=3)])
mymcmc.run(generations=5000)  # and then q()
q()
"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


def test_safe_names_keep_what_they_can_and_stay_distinct():
    names = ("a b", "a_b", "A_B", "Müller-1.2", "x|y", "日本", "中国", "7")
    assert safe_names(names) == ("a_b_3", "a_b", "A_B_2", "Muller-1.2", "x_y", "_", "__2", "7")


@pytest.mark.parametrize("fixed", [False, True])
def test_a_script_runs_with_rb_alone_and_keeps_the_names(rb, home, fixed):
    alignment = small_alignment(("3", "Homo_sapiens", "x-1.2", "1", "it's", "2e5"))
    tree = small_tree(alignment.taxa) if fixed else None
    written = revwrap.script(alignment, model="HKY+I+G", tree=tree, generations=20, runs=2)
    subprocess.run([rb, "analysis.Rev"], cwd=written.folder, check=True, stdin=subprocess.DEVNULL)
    saved = read_alignment(written.folder / "sites.nex")
    assert saved.taxa == ("3", "Homo_sapiens", "x-1.2", "1", "it_s", "2e5")
    assert (written.folder / "taxon_names.txt").read_text() == "it_s was it's\n"
    first, second = read_chains(written.folder / "output")
    for chain in (first, second):
        row, sampled = chain.values.iloc[20], small_tree(saved.taxa) if fixed else chain.trees[20]
        (values,) = Analysis.of(saved, Model.parse("HKY+I+G")).values(row)
        expected = reference.log_likelihood(saved, sampled, values)
        assert row["Likelihood"] == pytest.approx(expected, abs=0.01)


def test_repeating_script_keeps_the_users_edits(home, examples, capsys):
    command = ["script", str(examples / "rna.fasta"), "--json"]
    assert main(command) == 0
    path = home / json.loads(capsys.readouterr().out)["script"]
    path.write_text("edited")
    assert (main(command), path.read_text()) == (0, "edited")
    assert main([*command, "--overwrite"]) == 0
    assert "fnGTR" in path.read_text()


def test_runs_have_their_own_seeds_and_files_and_are_diagnosed(rb, home, capsys):
    (home / "../shared").mkdir()
    (home / "../shared/model.Rev").write_text(
        'seed(8)\n  gene = "cytb"\n'
        'x ~ dnNormal(centre + readDataDelimitedFile("data/" + gene + ".txt")[1][1], 1)\n'
    )
    for name, text in {"data/cox1.txt": "2.5\n", "output/x.log": "mine", "a.Rev": MCMC}.items():
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text(text)
    command = ["run", "a.Rev", "--set", "centre=10", "--set", "gene=cox1", "--seed", "1", "--json"]
    assert main(command) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["converged"]
    assert result["parameters"]["x"]["mean"] == pytest.approx(12.5, abs=0.15)
    logs = list(home.glob("a.runs/run_*/project/output/x.log"))
    assert len({log.read_text() for log in logs}) == 2
    assert (home / "output/x.log").read_text() == "mine"

    written = [log.stat().st_mtime_ns for log in logs]
    assert main(command) == 0
    assert [log.stat().st_mtime_ns for log in logs] == written


def test_a_template_and_a_script_with_no_mcmc(rb, home):
    (home / "a.Rev.j2").write_text('write({{ words | rev }}, filename="said.txt")\n')
    result = revwrap.run("a.Rev.j2", variables={"words": 'a "b"'}, runs=1)
    assert (result.folder / "run_1/said.txt").read_text().strip() == 'a "b"'
    assert (result.diagnosis, result.exit_status) == (None, 0)
    with pytest.raises(InputError, match=r"'words' is undefined.*--set"):
        revwrap.run("a.Rev.j2")


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("x = 1\n\ny = z\nq()", 'line 3 in file "a.Rev"'),
        ("if (TRUE) {\nq()", "stopped before the end"),
        ("while (TRUE) { x = 1 }", "--timeout"),
    ],
)
def test_a_script_that_does_not_finish_is_an_error(rb, home, script, message):
    (home / "a.Rev").write_text(script)
    with pytest.raises(RevwrapError, match=message):
        revwrap.run("a.Rev", runs=1, timeout=0.5 if "while" in script else None)


def test_changed_data_at_an_absolute_path_are_run_again(rb, home):
    (home / "a.Rev").write_text(
        f'data = "{home.parent}"\nx = readDataDelimitedFile(data + "/x.txt")[1][1]\n'
        'write(x, filename="said.txt")\n'
    )
    for value in ("1.5", "22.5"):
        (home.parent / "x.txt").write_text(value + "\n")
        folder = revwrap.run("a.Rev", runs=1).folder
        assert (folder / "run_1/said.txt").read_text().strip() == value
    (home.parent / "notes.txt").write_text("unrelated")
    assert revwrap.run("a.Rev", runs=1).folder == folder


@pytest.mark.parametrize(
    ("option", "message"),
    [("novalue", "takes NAME=VALUE"), ("a b=1", "cannot name"), ("a=null", "None")],
)
def test_a_bad_variable_is_bad_input(home, option, message):
    (home / "a.Rev").write_text("q()")
    with pytest.raises(InputError, match=message):
        revwrap.run("a.Rev", variables=[option])
    assert main(["run", "a.Rev", "--set", option]) == 2


def test_script_refuses_a_structure_that_its_model_would_ignore(home, examples):
    with pytest.raises(InputError, match="has no pairs"):
        revwrap.script(examples / "rna.fasta", structure=examples / "rna.pairs.tsv")


def test_runs_may_not_share_an_output_file(home):
    (home / "a.Rev").write_text(MCMC.replace('"output/"', f'"{home}/"'))
    with pytest.raises(InputError, match="line 4: with an absolute path"):
        revwrap.run("a.Rev")
