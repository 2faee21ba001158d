import pytest

import revwrap
from revwrap.data.parameter_files import read_toml
from revwrap.errors import InputError

QUICK = {"engine": "native", "generations": 100, "runs": 2, "seed": 1, "cores": 1}


@pytest.fixture
def rna(examples, tmp_path):
    """Eight taxa of the example."""
    records = (examples / "rna.fasta").read_text().split(">")[1:9]
    (tmp_path / "rna.fasta").write_text("".join(f">{record}" for record in records))
    return tmp_path / "rna.fasta"


def test_a_study_is_made_from_the_users_own_fit(rna, examples, tmp_path):
    structure, run = examples / "rna.pairs.tsv", tmp_path / "fit"
    fit = revwrap.infer(rna, model="doublet+G", structure=structure, output=run, **QUICK)
    result = revwrap.effective_length(run, replicates=1, seed=1, cores=1, output=tmp_path / "out")
    grid = read_toml(tmp_path / "out/study.toml")["grid"]
    assert grid["d"] == pytest.approx(fit.as_dict()["parameters"]["d"]["mean"], rel=1e-4)
    assert (max(grid["n_i"]), result.study.done) == (240, 24)
    paired = fit.posterior.analysis.pairs.size
    r = revwrap.worth(tmp_path / "out/study", knots=2).estimates[0].r
    assert result.table["length"]["accuracy"] == pytest.approx(240 - paired + r * paired)
    assert result.exit_status == 3
    assert repr(result).startswith("The doublet run had not converged")
    with pytest.raises(InputError, match="would delete"):
        revwrap.effective_length(run, output=run, overwrite=True)


def test_another_model_is_refused(rna, tmp_path):
    revwrap.infer(rna, output=tmp_path / "fit", **QUICK)
    with pytest.raises(InputError, match=r"doublet\+G"):
        revwrap.effective_length(tmp_path / "fit")
