import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import revwrap
from revwrap.cli.app import main
from revwrap.data.alignment_files import write_fasta
from revwrap.data.parameter_files import read_parameters
from revwrap.data.structure_files import read_structure
from revwrap.models.rates import double_share
from revwrap.native.engine import NativeEngine

NAMES = ("Homo sapiens", "<script>x</script>", "=1+1", "it's $a$", "β_(1)", "a:b,c")
QUICK = {"generations": 60, "runs": 2, "seed": 3}


@pytest.fixture(scope="module")
def checked(examples, tmp_path_factory):
    return revwrap.check(
        examples / "rna.fasta",
        engine="native",
        seed=1,
        output=tmp_path_factory.mktemp("check"),
        statistics={"adenines": lambda alignment: np.sum(alignment.bases == 0)},
    )


@pytest.fixture
def small(examples, tmp_path, monkeypatch):
    """Six awkwardly named taxa with some gaps, in the working directory. Columns 21-60 pair."""
    monkeypatch.chdir(tmp_path)
    whole = revwrap.read_alignment(examples / "rna.fasta")
    pairs = read_structure(examples / "rna.pairs.tsv", whole)
    bases = whole.bases[:6, [*whole.unpaired(pairs)[80:], *pairs[:20].ravel()]]
    bases[0, :4] = bases[1, 25] = 4
    write_fasta(revwrap.Alignment.from_bases(NAMES, bases), "small.fasta")
    return "small.fasta"


def logs(folder):
    return [path.read_text() for path in sorted(folder.glob("run_*"))]


def test_the_example_converges_and_its_dependence_is_detected(checked):
    found = json.loads(checked.to_json())
    assert (found["engine"], found["converged"], found["detected"]) == ("native", True, True)
    assert found["tests"]["mi_max"]["p_value"] in (1 / 201, 2 / 201, 3 / 201)
    assert found["convergence"]["runs"] == 4
    assert (found["settled"], [f["cause"] for f in found["findings"]]) == (True, ["pairing"])
    assert "adenines" in found["statistics"]
    assert "adenines" not in found["tests"]
    assert checked.exit_status == 0
    assert "<table>" in checked._repr_html_()


def test_the_tables_for_revgadgets_give_the_same_p_values(checked, examples):
    observed, simulated = (
        pd.read_csv(checked.inference.folder / f"{kind}_data.csv")
        for kind in ("empirical", "simulated")
    )
    assert list(observed) == list(simulated)
    assert observed["adenines"][0] == (examples / "rna.fasta").read_text().count("A") - 1
    assert checked.tests["g93"].p_value == (1 + sum(simulated["g93"] >= observed["g93"][0])) / 201


def test_a_run_folder_reloads(checked):
    reloaded = revwrap.load_run(checked.inference.folder)
    pd.testing.assert_frame_equal(reloaded.parameters, checked.inference.parameters, rtol=1e-3)
    assert reloaded.posterior.history == checked.inference.posterior.history


def test_validate_catches_a_log_that_does_not_match(checked, tmp_path):
    folder = shutil.copytree(checked.inference.folder, tmp_path / "copy")
    assert revwrap.validate(folder, samples=4).agrees
    log = pd.read_csv(folder / "run_2.log", sep="\t")
    log.assign(alpha=1.05 * log["alpha"]).to_csv(folder / "run_2.log", sep="\t", index=False)
    assert main(["validate", str(folder), "--samples", "4"]) == 1


def test_a_run_folder_can_be_checked_as_if_it_were_someone_elses(checked, examples, tmp_path):
    options = {"engine": "native", "burnin": 0, "seed": 1, "output": tmp_path}
    again = revwrap.check(examples / "rna.fasta", logs=checked.inference.folder, **options)
    assert again.as_dict()["confirmed"]
    medians = [np.median(result.tests["mi_max"].simulated) for result in (again, checked)]
    assert medians[0] == pytest.approx(medians[1], abs=0.02)
    assert again.detected
    assert "The model was read as GTR+G" in " ".join(str(again).split())
    assert "priors were" not in again.report.read_text("utf-8")


def test_no_result_is_given_if_the_reference_disagrees(small, monkeypatch, tmp_path):
    monkeypatch.setattr("revwrap.reference.score", lambda *_: -1.0)
    with pytest.raises(revwrap.RevwrapError, match="cannot be trusted"):
        revwrap.check(small, engine="native", **QUICK)
    assert not (tmp_path / "small.revwrap/report.html").exists()


def test_a_short_run_says_so_before_any_p_value(small, engine, capsys, tmp_path):
    options = f"--engine {engine} --generations 30 --runs 2 --replicates 20 --sites 3-50"
    assert main(["check", small, *options.split()]) == 3
    out, err = capsys.readouterr()
    assert out.startswith("Not converged")
    assert "may go undetected" in err
    page = (tmp_path / "small.revwrap/report.html").read_text()
    assert "DID NOT meet" in page
    assert ("RevBayes" in page) == (engine == "revbayes")
    assert "<script>" not in page
    analysis = revwrap.load_run("small.revwrap").posterior.analysis
    assert (analysis.alignment.taxa, analysis.alignment.columns[0]) == (NAMES, 3)
    assert revwrap.validate("small.revwrap").agrees


def test_the_doublet_model_recovers_d_and_mends_the_check(examples, tmp_path):
    fixed = {"structure": examples / "rna.pairs.tsv", "tree": examples / "tree.tre", "seed": 1}
    short = {"engine": "native", "runs": 2, "generations": 400, "replicates": 80}
    result = revwrap.check(
        examples / "rna.fasta", model="doublet+G", output=tmp_path, **fixed, **short
    )
    assert not result.detected
    estimates = revwrap.load_run(tmp_path).parameters
    truth = read_parameters(examples / "parameters.toml")
    share = double_share(truth.exchangeabilities, truth.doublet_frequencies, truth.d)
    for name, value in {"d": truth.d, "double_share": share}.items():
        assert abs(estimates["mean"][name] - value) < 3 * estimates["sd"][name] < 2 * value
    assert (tmp_path / "figures/doublets.svg").exists()
    assert revwrap.validate(tmp_path, samples=2).agrees


def test_reversible_jump_names_the_model_that_made_the_data(examples, tmp_path):
    tree, k80 = examples / "tree.tre", revwrap.Parameters([1, 6, 1, 1, 6, 1])
    data = revwrap.simulate(tree, params=k80, n_iid=300, seed=1, engine="native").alignment
    result = revwrap.infer(
        data, model="RJ", tree=tree, engine="native", generations=400, seed=1, output=tmp_path
    )
    assert result.submodels.index[0] == "K80"
    assert result.submodels["probability"].sum() == pytest.approx(1)


def test_cores_and_earlier_commands_do_not_change_the_result(small, tmp_path, monkeypatch):
    options = {"engine": "native", "replicates": 20, **QUICK}
    alone = revwrap.check(small, cores=1, output="alone", **options)
    revwrap.infer(small, cores=2, output="shared", engine="native", **QUICK)
    shared = revwrap.check(small, cores=2, output="shared", **options)
    assert logs(tmp_path / "alone") == logs(tmp_path / "shared")
    assert alone.as_dict()["tests"] == shared.as_dict()["tests"]


def test_a_faulty_statistic_fails_before_any_sampling(small, monkeypatch):
    monkeypatch.delattr(NativeEngine, "sampler")
    with pytest.raises(ZeroDivisionError):
        revwrap.check(small, engine="native", statistics={"mine": lambda _: 1 / 0})
    with pytest.raises(revwrap.InputError, match="its own statistic 'g93'"):
        revwrap.check(small, engine="native", statistics={"g93": lambda _: 1})


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_command_stops_cleanly_and_repeating_it_gives_the_same_logs(
    small, engine, stop, tmp_path
):
    generations, sign = {"native": (3000, "run_1.npz"), "revbayes": (120, "run_2*")}[engine]
    command = f"infer {small} --engine {engine} --generations {generations} --runs 2 --cores 1"
    folder = tmp_path / "small.revwrap"
    arguments = [sys.executable, "-m", "revwrap", *command.split()]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not any((folder / engine).glob(sign)):
            time.sleep(0.005)
        process.send_signal(stop)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == (130 if stop == signal.SIGINT else -stop)
    if stop == signal.SIGKILL:
        assert main(command.split()) in (0, 3)
        main([*command.split(), "--seed", str(revwrap.load_run(folder).seed), "-o", "whole"])
        assert logs(folder) == logs(tmp_path / "whole")


def test_a_full_disk_is_an_error_and_the_run_can_be_finished(small, capsys):
    command = ["infer", small, "--engine", "native", "--generations", "200"]
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        status = main(command)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert status == 1
    assert "cannot be written" in capsys.readouterr().err
    with pytest.raises(revwrap.InputError, match="did not finish"):
        revwrap.load_run("small.revwrap")
    main(command)
    assert len(revwrap.load_run("small.revwrap").samples) == 4 * 200


def test_the_report_shows_every_figure_in_a_browser_with_no_other_file(checked, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if browser is None:
        pytest.skip("chromium was not found")
    probe = """<script>onload = () => document.title = [
        [...document.images].filter(image => image.naturalWidth > 0).length,
        document.documentElement.scrollWidth <= innerWidth].join(" ")</script>"""
    page = tmp_path / "alone.html"
    page.write_text(checked.report.read_text("utf-8") + probe, "utf-8")
    flags = [
        "--headless",
        "--disable-background-networking",
        "--disable-component-update",
        "--dump-dom",
    ]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)  # it refuses to start as root otherwise
    command = [browser, *flags, f"--user-data-dir={tmp_path / 'profile'}", page.as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    figures = len(list(checked.inference.folder.glob("figures/*.svg")))
    assert figures >= 5
    assert f"<title>{figures} true</title>" in shown


def test_a_lower_cap_does_not_cut_finished_runs_back(small):
    options = {"engine": "native", "runs": np.int64(2), "output": "run"}
    revwrap.infer(small, max_generations=np.int64(60), seed=3, **options)
    written = logs(Path("run"))
    revwrap.infer(small, max_generations=20, **options)
    assert logs(Path("run")) == written


def test_a_doublet_run_that_held_d_fixed_is_checked(small, tmp_path):
    options = {"structure": np.arange(20, 60).reshape(-1, 2), "engine": "native"}
    chains = revwrap.infer(small, model="doublet+G", **options, **QUICK).posterior.chains
    chains = [replace(c, values=c.values.drop(columns=["Likelihood", "d"])) for c in chains]
    (tmp_path / "fixed.toml").write_text(f"d = 0\ndoublet_frequencies = {[1] * 16}")
    result = revwrap.check(small, logs=chains, params="fixed.toml", replicates=10, **options)
    assert "d = 0 (median" in result.report.read_text()
