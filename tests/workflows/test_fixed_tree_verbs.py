import math

import numpy as np
import pytest

import revwrap
from revwrap.data.newick import parse_newick
from revwrap.data.structure_files import read_structure


@pytest.fixture
def example(examples):
    return {"tree": examples / "tree.tre", "params": examples / "parameters.toml"}


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("loop_50.nex", {}, -6379.692115),
        ("pair_50.nex", {"model": "doublet+G", "d": 8}, -4030.806031),
        ("loop_50.nex", {"structure": "pair_50.nex"}, -10204.835100),
        ("tunicate50.fasta", {"structure": "tunicate50.pairs.tsv"}, -10213.286969),
        ("tunicate50.fasta", {"structure": "tunicate50.pairs.tsv", "preset": "paper"}, -10204.8351),
    ],
)
def test_loglik_of_the_papers_files(real_data, monkeypatch, name, options, expected):
    monkeypatch.chdir(real_data / "paper")
    fixed = {"tree": "simulation_tree_tunicates.tre", "params": "parameters.toml"}
    found = revwrap.loglik(name, engine="native", **fixed, **options)
    assert found.log_likelihood == pytest.approx(expected, abs=2e-6)


def test_loglik_agrees_with_the_reference(examples, example, engine):
    options = {"structure": examples / "rna.pairs.tsv", **example}
    found, reference = (
        revwrap.loglik(examples / "rna.fasta", engine=name, **options)
        for name in (engine, "reference")
    )
    assert (found.engine, found.model, found.pairs) == (engine, "doublet+G", 70)
    assert found.log_likelihood == pytest.approx(reference.log_likelihood, abs=1e-6)


def test_a_named_model_ignores_the_parameters_that_it_lacks(example):
    alignment = revwrap.Alignment.from_bases(("a", "b"), np.array([[0, 1], [0, 2]], np.uint8))
    tree, decay = parse_newick("(a:0.1,b:0.2);"), math.exp(-4 / 3 * 0.3)
    found = revwrap.loglik(
        alignment, tree=tree, params=example["params"], model="JC", engine="reference"
    )
    assert found.log_likelihood == pytest.approx(math.log((1 + 3 * decay) * (1 - decay) / 256))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "GTR+I"}, "needs p_invariant"),
        ({"model": "HKY"}, "ties the exchangeabilities"),
        ({"model": "GTR+G", "d": 2}, "leave out --d"),
        ({"model": "doublet+G"}, "needs paired columns"),
        ({"d": -1}, "0 or more"),
        ({"structure": [[0, 1], [1, 2]]}, "distinct 0-based positions"),
    ],
)
def test_loglik_refuses_parameters_that_do_not_fit(examples, example, options, message):
    with pytest.raises(revwrap.InputError, match=message):
        revwrap.loglik(examples / "rna.fasta", engine="reference", **example, **options)


@pytest.mark.parametrize(("n_iid", "n_epi"), [(5, 0), (0, 4), (3, 6)])
def test_simulate_writes_what_it_returns(example, tmp_path, engine, n_iid, n_epi):
    options = {"params": example["params"], "n_iid": n_iid, "n_epi": n_epi, "engine": engine}
    made = revwrap.simulate(example["tree"], output=tmp_path / "new/sim.nex", **options)
    written = revwrap.read_alignment(tmp_path / "new/sim.nex")
    assert written.codes.shape == (20, n_iid + n_epi)
    again = revwrap.simulate(example["tree"], seed=made.seed, **options)
    np.testing.assert_array_equal(written.codes, again.alignment.codes)
    if n_epi:
        pairs = read_structure(tmp_path / "new/sim.pairs.tsv", written)
        assert pairs.ravel().tolist() == list(range(n_iid, n_iid + n_epi))


def test_simulate_keeps_an_existing_structure_file(example, tmp_path):
    (tmp_path / "sim.pairs.tsv").write_text("mine")
    with pytest.raises(revwrap.InputError, match="--overwrite"):
        revwrap.simulate(example["tree"], model="JC", n_iid=5, output=tmp_path / "sim.fasta")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
