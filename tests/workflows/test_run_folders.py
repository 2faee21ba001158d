"""Folders as samplers and their users leave them, each with the verdict that it deserves."""

import os

import dendropy
import numpy as np
import pandas as pd
import pytest

import revwrap
from revwrap.data.logs import read_analyses, read_chains
from revwrap.diagnostics.convergence import assess
from revwrap.errors import InputError
from revwrap.workflows.logged_runs import load_analyses, load_logs

RUNS, SAMPLES = (1, 2), 400


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def log(rng, samples=SAMPLES, step=10, **columns):
    usual = {"Likelihood": rng.normal(-900, 2, samples), "kappa": rng.normal(4, 0.5, samples)}
    return table(usual | columns, step).round(4)


def table(columns, step=10):
    made = pd.DataFrame(columns)
    return made.set_axis(pd.Index(step * np.arange(len(made)), name="Iteration"))


def save(made, path):
    made.to_csv(path, sep="\t", na_rep="NaN")


def dated(rng, shape="((a:{0},b:{0}):{1},(c:{1},d:{1}):{0});", samples=SAMPLES):
    return [shape.format(*pair) for pair in rng.uniform(1, 2, (samples, 2)).round(5)]


def save_nexus(newicks, path, name="STATE_{}"):
    trees = "".join(f"tree {name.format(10 * i)} = {text}\n" for i, text in enumerate(newicks))
    path.write_text(f"#NEXUS\nbegin trees;\n{trees}end;\n")


def judged(folder, burnin=None):
    return assess(load_logs(folder, burnin).chains)


def nodes(path):
    tree = dendropy.Tree.get(path=path, schema="nexus")
    return {"".join(sorted(tip.taxon.label for tip in n.leaf_iter())): n for n in tree}


@pytest.mark.parametrize(("skip", "step"), [(0, 2), (0, 1), (31, 3)])
@pytest.mark.parametrize("name", ["a_combined.log", "a.log"])
def test_a_combined_file_adds_no_run_however_it_was_thinned(rng, folder, name, skip, step):
    runs = [log(rng, 150) for _ in RUNS]
    for run, made in zip(RUNS, runs, strict=True):
        save(made, folder / f"a_run{run}.log")
    save(table(pd.concat([made.iloc[skip::step] for made in runs]), 10 * step), folder / name)
    result = judged(folder)
    assert result.as_dict()["samples"] == [150, 150]
    assert not result.converged
    assert f"{name} (repeats samples" in result.verdict


def test_a_thinned_copy_under_a_run_number_confirms_nothing(rng, folder):
    made = log(rng, 2000)
    save(made, folder / "a_run1.log")
    save(table(made.iloc[5::2]), folder / "a_run2.log")
    assert "runs 1 and 2 are identical" in judged(folder).verdict


def test_the_second_part_of_a_run_is_no_second_run(rng, folder):
    made = log(rng, 800)
    save(made.iloc[:400], folder / "a.log")
    save(made.iloc[400:], folder / "a_resumed.log")
    result = judged(folder)
    assert not result.converged
    assert "a_resumed.log (begins after a.log ends" in result.verdict


def test_both_columns_of_one_name_are_judged(rng, folder):
    for run in RUNS:
        made = log(rng, kappa=rng.normal(3 * run, 0.3, SAMPLES), more=rng.normal(9, 1, SAMPLES))
        save(made.rename(columns={"more": "kappa"}), folder / f"a_run{run}.log")
    result = judged(folder)
    assert "R-hat is above 1.02 for kappa (at" in result.verdict
    assert result.parameters["mean"]["kappa (2)"] == pytest.approx(9, abs=0.2)
    assert result.advice.startswith("Longer runs are unlikely to help")
    assert "times" not in result.advice


def test_an_unrelated_switch_excuses_nothing(rng, folder):
    for run in RUNS:
        rate = np.where((np.arange(2000) >= 1850) & (run == 1), 5.0, 1.0)
        made = log(rng, 2000, clock_rate=rate, is_monophyletic=rng.integers(2, size=2000))
        save(made, folder / f"a_run_{run}.log")
    assert "ESS is below 400 for clock_rate (at worst 1" in judged(folder).verdict


@pytest.mark.parametrize("heading", ['""\t', ""])
def test_a_run_saved_by_r_with_row_names_is_read(rng, folder, heading):
    for run in RUNS:
        save(log(rng), folder / f"x_run_{run}.log")
    third = log(rng, kappa=rng.normal(9, 0.5, SAMPLES)).reset_index()
    (folder / "x_run_3.log").write_text(heading + third.to_csv(sep="\t").lstrip("\t"))
    result = judged(folder)
    assert (result.converged, len(result.mixing.chains)) == (False, 3)


@pytest.mark.parametrize(
    ("text", "converged"),
    [
        ("step\tlnL\n" + "10\t-900.5\n" * 20, False),
        ("My trees\n" + "0\t((a,b),c);\n" * 20, False),
        ("Iteration\tLikelihood\n", False),
        ("Running MCMC simulation\n", True),
    ],
)
def test_a_file_that_is_not_read_is_named_and_counts_if_it_may_be_a_run(
    rng, folder, text, converged
):
    for run in RUNS:
        save(log(rng), folder / f"x_run_{run}.log")
    (folder / "third.log").write_text(text)
    result = judged(folder)
    assert (result.converged, "third.log" in result.verdict) == (converged, True)


def test_the_map_tree_has_the_sampled_ancestor(folder):
    newicks = ["(((p:2,q:2):2)f[&index=5]:2,r:6):1;"] * 24 + ["(((p:2,q:2):3,f:1):1,r:6):1;"] * 10
    for run in RUNS:
        trees = {"psi": [*newicks, *["(((p:2,q:2):1,r:3):1)f:3;"] * 6]}
        save(table(trees), folder / f"a_run_{run}.trees")
    diagnosis = revwrap.diagnose(folder, burnin=0)
    assert nodes(diagnosis.folder / "map.nex")["f"].edge_length == 0
    assert "48 times in 80" in diagnosis.report.read_text()


def test_runs_that_differ_only_in_an_ancestor_have_not_converged(rng, folder):
    for run, length in zip(RUNS, (0, 0.001), strict=True):
        shape = f"(((a:{{0}},b:{{0}}):{{1}},f:{length}):1,(c:{{1}},d:{{1}}):{{2}});"
        pairs = rng.uniform(1, 2, (SAMPLES, 2)).round(5)
        save_nexus([shape.format(x, y, x + 1) for x, y in pairs], folder / f"a_run{run}.trees")
    assert "disagree on 1 sampled ancestor, most on {f}" in judged(folder).verdict


def test_rooted_trees_without_a_clock_keep_their_lengths(folder):
    first, second = "((p:.1,q:.1):.1,r:.9):.1", "((p:.1,r:.9):.3,q:.1):.1"
    newicks = [f"(z:.5,({clade},s:.1):.05);" for clade in [first] * 18 + [second] * 12]
    save(table({"psi": newicks}), folder / "a.trees")
    tree = revwrap.diagnose(folder, burnin=0).summary_tree
    assert (tree.rooted, tree.dated) == (True, False)
    assert tree.tree.lengths[:3] == pytest.approx([0.1, 0.1, 0.9])


@pytest.mark.parametrize("name", ["branch_rates", "z"])
@pytest.mark.parametrize("shift", [0, 1])
def test_branch_rates_are_compared_by_taxon_and_clade(rng, folder, name, shift):
    for run, order in zip(RUNS, ([1, 2, 3, 4, 5, 6], [2, 4, 1, 3, 6, 5]), strict=True):
        a, b, c, d, ab, cd = (f"[&index={number}]" for number in order)
        shape = f"((a{a}:{{0}},b{b}:{{0}}){ab}:{{1}},(c{c}:{{1}},d{d}:{{1}}){cd}:{{0}})[&index=7];"
        rates = rng.normal([1, 2, 3, 4, 5, 6 + shift * run], 0.2, (SAMPLES, 6))
        columns = {f"{name}[{i + 1}]": rates[:, order.index(i + 1)] for i in range(6)}
        save(log(rng, **columns), folder / f"a_run_{run}.log")
        save(table({"psi": dated(rng, shape)}), folder / f"a_run_{run}.trees")
    if shift:
        assert f"R-hat is above 1.05 for {name}[c + 1] (" in judged(folder).verdict
        return
    diagnosis = revwrap.diagnose(folder)
    assert diagnosis.converged
    found = nodes(diagnosis.folder / "summary.nex")
    means = [float(found[clade].annotations.get_value(name)) for clade in ("a", "d", "ab")]
    assert means == pytest.approx([1, 4, 5], abs=0.03)


def test_state_codes_and_maps_are_not_parameters(rng, folder):
    for run in RUNS:
        save(log(rng), folder / f"a_run_{run}.log")
        rare = np.where((rng.random(SAMPLES) < 0.03) & (run == 1), 3, 2)
        states = {"end_1": rare, "end_2": rng.choice([2, 5, 9], SAMPLES)}
        save(table(states), folder / f"a_states_run_{run}.log")
        maps = {"1": ["{0,1}"] * 9, "simmap": ["((p:{0,1},q:{1,0.4:0,0.6}):{0,1},r:{0,2});"] * 9}
        save(table(maps, 100), folder / f"a_stoch_run_{run}.log")
    result = judged(folder)
    assert result.converged
    assert result.parameters["role"]["end_2"] == "choice"
    assert "a_stoch_run_2.log (stochastic character maps)" in result.verdict


@pytest.mark.parametrize(
    "names",
    [
        ("run{}.log", "run{}.species.trees", "run{}.cytb.trees"),
        ("x.run{}.p", "x.tree1.run{}.t", "x.tree2.run{}.t"),
        ("seed{}.log", "seed{}.species.trees", "seed{}.cytb.trees"),
        (None, "x.tree1.run{}.t", "x.tree2.run{}.t"),
    ],
)
def test_every_tree_of_a_run_is_judged(rng, folder, names):
    for run in RUNS:
        if names[0]:
            save(log(rng), folder / names[0].format(run))
        for name in names[1:]:
            save_nexus(dated(rng), folder / name.format(run))
    assert judged(folder).verdict == "The 2 runs converged, by the default rule."
    save_nexus(dated(rng, "((a:{0},c:{0}):{1},(b:{1},d:{1}):{0});"), folder / names[2].format(2))
    further = names[2].split(".")[1]
    assert f"in {further}, the runs disagree on 4 splits" in judged(folder).verdict


def test_each_tree_column_gets_a_summary(rng, folder):
    for run in RUNS:
        save(log(rng, gene=dated(rng), species=dated(rng)), folder / f"a_run_{run}.log")
    diagnosis = revwrap.diagnose(folder, nexus_trees=True)
    assert diagnosis.converged
    written = {path.name for path in diagnosis.folder.glob("*.nex")}
    assert {"summary.nex", "summary.gene.nex", "trees.nex", "trees.gene.nex"} <= written
    assert len(diagnosis.trees.to_dendropy()) == 2 * SAMPLES


def test_logs_of_one_run_may_have_the_same_columns(rng, folder):
    for run in RUNS:
        made = log(rng)
        save(made, folder / f"a_birth_run_{run}.log")
        save(made.assign(kappa=rng.normal(run, 0.1, SAMPLES)), folder / f"a_death_run_{run}.log")
    result = judged(folder)
    assert len(result.mixing.chains) == 2
    assert "R-hat is above 1.02 for kappa (death)" in result.verdict


def test_stones_are_not_replicate_runs(rng, folder):
    for stone in range(1, 5):
        save(log(rng, kappa=rng.normal(stone, 1, SAMPLES)), folder / f"a_stone_{stone}.log")
    with pytest.raises(InputError, match="power posteriors, not replicate runs"):
        revwrap.diagnose(folder)
    for run in RUNS:
        save(log(rng), folder / f"a_run_{run}.log")
    assert "converged, by the default rule. Not judged in full: a_stone_1" in judged(folder).verdict


@pytest.mark.parametrize(
    ("rows", "reason"),
    [(1, "NaN or infinite in the burn-in"), (SAMPLES, "never a number")],
)
def test_a_column_with_nan_is_named_and_the_others_are_judged(rng, folder, rows, reason):
    for run in RUNS:
        covariance = np.where(np.arange(SAMPLES) < rows, np.nan, rng.normal(size=SAMPLES))
        save(log(rng, covariance=covariance), folder / f"a_run{run}.log")
    result = judged(folder, 0.1)
    assert result.converged
    assert f"covariance ({reason})" in result.verdict


def test_infinity_in_one_run_is_a_disagreement(rng, folder):
    for run, share in zip(RUNS, (0, 0.7), strict=True):
        ratio = np.where(rng.random(SAMPLES) < share, np.inf, rng.normal(5, 1, SAMPLES))
        save(log(rng, ratio=ratio), folder / f"a_run{run}.log")
    result = judged(folder, 0)
    assert "R-hat is above 1.02 for ratio" in result.verdict
    assert result.parameters["mean"]["ratio"] == pytest.approx(5, abs=0.2)


def test_vectors_words_and_rounding(rng, folder):
    for run in RUNS:
        pairs = [f"{{{x:.4f},{y:.4f}}}" for x, y in rng.normal([1, 2], 0.1, (SAMPLES, 2))]
        shifts = [str(rng.random(size).round(3).tolist()) for size in rng.integers(4, size=SAMPLES)]
        total = rng.choice([1, 0.999999 + 2e-6 * (run == 1)], SAMPLES)
        made = log(rng).assign(pair=pairs, shifts=shifts, total=total)
        save(made.assign(model=rng.choice(["HKY", "GTR"], SAMPLES)), folder / f"a_run{run}.log")
    result = judged(folder)
    assert result.converged
    assert result.parameters["mean"]["pair[2]"] == pytest.approx(2, abs=0.02)
    assert result.parameters["mean"]["shifts (length)"] == pytest.approx(1.5, abs=0.15)
    assert result.parameters["role"][["total", "model (text)"]].tolist() == ["constant", "choice"]


def test_a_vector_that_outgrows_its_header(folder):
    (folder / "a.log").write_text("Iteration\tx\tt[1]\n0\t1\t2\n1\t1\t3\t4\n2\t1\n3\t1\t5\n")
    (chain,) = read_chains(folder)
    assert chain.values["t (sum)"].tolist() == [2, 7, 0, 5]


def test_decimal_commas_are_named(folder):
    save_nexus(
        ["((a[&rate=1,1]:0,10,b:0,25):0,5,(c:0,31,d:0,32):0,44):0,0;"] * 5, folder / "a.trees"
    )
    with pytest.raises(InputError, match=r"a\.trees, line 3: .* decimal commas"):
        revwrap.diagnose(folder)


def test_two_samples_get_no_forecast(rng, folder):
    for run in RUNS:
        save(log(rng, 2), folder / f"a_run{run}.log")
    assert judged(folder, 0).advice.startswith("Each run needs 200 samples or more")


def test_each_analysis_in_a_folder_gets_its_own_verdict(rng, folder):
    for run in RUNS:
        save(log(rng), folder / f"hky_run_{run}.log")
        save(log(rng, 50, alpha=rng.random(50)), folder / f"gamma_run_{run}.log")
    result = revwrap.diagnose(folder, output="both")
    assert {name: d.converged for name, d in result.analyses.items()} == {
        "gamma": False,
        "hky": True,
    }
    assert result.exit_status == 3
    assert (folder.parent / "both/hky/report.html").is_file()
    with pytest.raises(InputError, match="not runs of one analysis"):
        revwrap.diagnose(folder / "*.log")


def test_runs_in_folders_of_their_own(rng, folder):
    for run in RUNS:
        (place := folder / f"run_{run}/output").mkdir(parents=True)
        save(log(rng), place / "model.log")
        save(table({"psi": dated(rng)}), place / "sampled.tre")
    (runs,) = load_analyses(folder, None)
    assert [len(chain.trees) for chain in runs.whole] == [SAMPLES, SAMPLES]


def test_a_live_folder_keeps_one_report_and_learns_the_pace(rng, folder):
    runs = [log(rng, 150) for _ in RUNS]
    results = []
    for rows, written in ((50, 1000), (150, 1100)):
        for run, made in zip(RUNS, runs, strict=True):
            save(made.iloc[:rows], folder / f"a_run{run}.log")
            os.utime(folder / f"a_run{run}.log", (written, written))
        results.append(revwrap.diagnose(folder, burnin=0).as_dict())
    assert results[0]["report"] == results[1]["report"]
    assert results[0]["more_seconds"] is None
    assert (results[1]["more_iterations"], results[1]["more_seconds"]) == (1500, 150)
    save(log(rng, 150), folder / "a_run1.log")
    assert revwrap.diagnose(folder, burnin=0).report != results[0]["report"]


@pytest.mark.parametrize("combined", [False, True])
def test_large_traces_are_thinned_evenly_and_say_so(rng, folder, combined):
    ages = 1 + np.arange(8000) / 8000
    trees = {"psi": [f"((a:{age},b:{age}):1,(c:1,d:1):{age});" for age in ages]}
    save(
        table({"Replicate_ID": np.arange(8000) % 2} | trees if combined else trees),
        folder / "a.trees",
    )
    (chains,) = read_analyses(folder, most_values=20_000)
    for run, chain in enumerate(chains):
        kept = ages[run :: len(chains)][::4]
        assert chain.rooted_trees.lengths[:, 1] == pytest.approx(kept)
    assert len(chains) == 1 + combined
    assert "thinned evenly to 1 sample in 4" in assess(chains).verdict


def test_an_unfinished_infer_is_diagnosed(folder, examples, engine, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("revwrap.runs.posterior.assess", interrupt)
    options = {"model": "JC", "sites": "1-30", "runs": 2, "generations": 30, "seed": 1}
    with pytest.raises(KeyboardInterrupt):
        revwrap.infer(examples / "rna.fasta", engine=engine, output=folder, **options)
    diagnosis = revwrap.diagnose(folder, burnin=0)
    assert len(diagnosis.runs.whole) == 2
    assert set(diagnosis.summary_tree.tree.taxa) == set(
        revwrap.read_alignment(examples / "rna.fasta").taxa
    )
