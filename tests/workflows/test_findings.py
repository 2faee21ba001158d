import json
import shlex
from dataclasses import replace

import numpy as np
import pytest

import revwrap
from revwrap.adequacy import settling
from revwrap.cli.app import main
from revwrap.data.alignment_files import write_fasta
from revwrap.data.newick import read_tree
from revwrap.likelihood.simulation import simulate_characters
from revwrap.models.rates import process_of
from revwrap.presets import PRESETS

QUICK = {"engine": "native", "generations": 30, "runs": 2, "seed": 3, "replicates": 80}
SHORT = ["--generations", "30", "--runs", "2", "--replicates", "80", "--seed", "1", "--json"]


@pytest.fixture
def write(examples, tmp_path, monkeypatch):
    """A file in the working directory, with a column of each of some rate categories."""
    monkeypatch.chdir(tmp_path)
    tree = read_tree(examples / "tree.tre")

    def written(name, categories, states=4):
        values = revwrap.Parameters(np.ones(states * (states - 1) // 2), np.ones(states), 1.0)
        drawn = simulate_characters(process_of(tree, values), categories, np.random.default_rng(1))
        write_fasta(revwrap.Alignment.from_states(tree.taxa, drawn, states == 20), name)
        return name

    return written


def causes_after(finding, capsys):
    capsys.readouterr()
    assert main([*shlex.split(finding.commands[0])[1:], *SHORT]) in (0, 3)
    return [own["cause"] for own in json.loads(capsys.readouterr().out)["findings"]]


@pytest.mark.parametrize(("shift", "option"), [(0, "--by-codon"), (1, "found_partitions.nex")])
def test_the_command_for_codons_removes_the_finding(write, capsys, shift, option):
    gene = [1, 0, 3] * 40
    result = revwrap.check(write("my gene.fasta", np.array(gene + [0] * shift + gene)), **QUICK)
    (finding,) = result.findings
    assert finding.cause == "codons"
    assert option in finding.commands[0]
    assert "doublet" not in str(result)
    assert (result.inference.folder / "figures/finding_codons.svg").exists()
    assert "codons" not in causes_after(finding, capsys)


def test_dna_and_protein_are_checked_together(write):
    categories = np.random.default_rng(2).integers(4, size=60)
    files = [write("dna.fasta", categories), write("protein.fasta", categories[:30], 20)]
    found = json.loads(revwrap.check(files, model="JC+G/Poisson+G", **QUICK).to_json())
    assert (found["findings"], found["detected"]) == ([], False)
    assert all(0 < test["p_value"] <= 1 for test in found["tests"].values())


def test_check_stops_once_settled_and_its_command_continues_the_runs(
    examples, tmp_path, monkeypatch
):
    monkeypatch.setattr(settling, "_LONG", 0)
    monkeypatch.setattr(settling, "_MUCH_WORK", 0)
    monkeypatch.setitem(PRESETS, None, replace(PRESETS[None], native_first=100))
    options = {"engine": "native", "seed": 1, "replicates": 80, "output": tmp_path / "run"}
    result = revwrap.check(examples / "rna.fasta", **options)
    assert (result.settled, result.converged, result.exit_status) == (True, False, 3)
    assert result.inference.posterior.history.generations == 100
    assert str(result).startswith("The tree has not converged")
    assert main(shlex.split(result.resume)[1:]) == 0
    assert revwrap.check(examples / "rna.fasta", **options).converged


def test_absolute_fit_sees_what_its_own_test_passes(write):
    source = write("gene.fasta", np.array([1, 0, 3] * 50))
    result = revwrap.absolute_fit(source, model="JC+G", replicates=20, seed=1)
    assert [finding["cause"] for finding in result.as_dict()["findings"]] == ["codons"]
    assert str(result).startswith("Misfit found")


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (None, {}, "Give an alignment"),
        ("a.fasta", {"variables": ["n=1"]}, "--set needs a Rev script"),
        ("a.Rev", {"model": "JC"}, "--model cannot go with a script"),
        ("a.fasta", {"logs": "a", "until_converged": True}, "cannot go with --from"),
    ],
)
def test_options_of_another_kind_of_check_are_refused(source, options, message):
    with pytest.raises(revwrap.InputError, match=message):
        revwrap.check(source, **options)


def test_two_real_gene_trees_are_not_taken_for_pairing(real_data, tmp_path):
    result = revwrap.check(real_data / "cases/two_gene_trees.fasta", output=tmp_path, **QUICK)
    (finding,) = result.findings
    assert (finding.cause, finding.where["last"]) == ("conflict", pytest.approx(300, abs=12))
