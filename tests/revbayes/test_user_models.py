"""A user's own analysis: captured without a change to its chain, validated, and resumed."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import revwrap
from revwrap.data.logs import read_chains
from revwrap.data.newick import parse_newick
from revwrap.data.rooted_trees import parse_rooted, with_a_tip_first
from revwrap.errors import InputError, RevwrapError
from revwrap.revbayes.program import Program
from revwrap.workflows.script_folders import read_captured

START = """data = readDiscreteCharacterData("five.nex")
moves = VectorMoves()
a ~ dnExponential(1); moves.append(mvScale(a))
pi ~ dnDirichlet(v(1,1,1,1)); moves.append(mvBetaSimplex(pi))
"""
UNROOTED = """psi ~ dnUniformTopologyBranchLength(data.taxa(), dnExponential(10))
moves.append(mvNNI(psi)); moves.append(mvBranchLengthScale(psi))
"""
CLOCK = """psi ~ dnUniformTimeTree(rootAge=1, taxa=data.taxa())
moves.append(mvNarrow(psi)); moves.append(mvNodeTimeSlideUniform(psi))
for (i in 1:8) { r[i] ~ dnExponential(10); moves.append(mvScale(r[i])) }
"""
END = """monitors = [mnModel(filename="out/m.log", printgen=2),
    mnFile(psi, filename="out/m.trees", printgen=2)]
chain = mcmc(model(psi), moves, monitors, nruns=2)
chain.burnin(10, tuningInterval=5)
chain.run(20)
q()
"""
PLAIN = UNROOTED + "seq ~ dnPhyloCTMC(psi, fnHKY(a, pi))\nseq.clamp(data)\n"
MORPHOLOGY = """#NEXUS
begin data; dimensions ntax=5 nchar=5; format datatype=standard symbols="102" missing=? gap=-;
matrix
ant 0{01}210
bee 1?010
cod 1-(02)00
doe 01101
elk_2 01?0?
;end;
"""
AREAS = """#NEXUS
begin data; dimensions ntax=5 nchar=2; format datatype=standard symbols="01";
matrix
ant 01
bee 11
cod 10
doe 01
elk_2 10
;end;
"""
MODELS = {
    "partitions, with expressions as arguments": UNROOTED
    + """shared = 0.2; speeds := pi * 4; fixed <- v(1, 2)
for (i in 1:2) {
    part[i] = data; part[i].setCodonPartition(i + 1)
    seq[i] ~ dnPhyloCTMC(psi, fnHKY(a, pi),
        siteRates=fnDiscretizeGamma(a, a, 3) * fixed[i], siteRatesP=simplex(1, 2, 3),
        pInv=shared, branchRates=speeds[i])
    seq[i].clamp(part[i])
}
""",
    "irreversible over the branches of a relaxed clock": CLOCK
    + """for (i in 1:8) Q[i] := fnFreeK(v(1, 2, 3, a, 5, 6, 7, 8, r[i], 1, 2, 3) * 1.0)
if (TRUE) seq ~ dnPhyloCTMC(psi, Q, pi, r) else q()
seq.clamp(data)
""",
    "a mixture of matrices, and another clamped variable": UNROOTED
    + """Q[1] := fnHKY(a, pi); Q[2] := fnK80(a + 3)
seq ~ dnPhyloCTMC(psi, Q, siteMatrices=simplex(1, 3), siteRates=v(0.5, 1.5), pInv=0.1)
seq.clamp(data)
y ~ dnNormal(a, 1); y.clamp(2)
""",
    "matrices mixed, and not, by a switch": UNROOTED
    + """Q[1] := fnHKY(a, pi); Q[2] := fnK80(a + 3); mixed = FALSE
one ~ dnPhyloCTMC(psi, Q, siteMatrices=TRUE); one.clamp(data)
two ~ dnPhyloCTMC(psi, Q[1], siteMatrices=mixed); two.clamp(data)
""",
    "proteins and doublets": UNROOTED
    + """p ~ dnPhyloCTMC(psi, fnWAG(), branchRates=a * pi[1], type="AA")
p.clamp(readDiscreteCharacterData("protein.fasta"))
d ~ dnPhyloCTMC(psi, fnF81(simplex(1:16)), type="Doublet")
d.clamp(readDiscreteCharacterData("pairs.fasta").translateCharacters("Doublet"))
""",
    "rates over sites as a mixture model": UNROOTED
    + """seq ~ dnPhyloCTMC(psi, fnHKY(a, pi) |> fnGammaASRV(a / 9) |> fnInvASRV(pi[1]),
    branchRates=a)
seq.clamp(data)
""",
    "a mixture model of several matrices": CLOCK
    + """M := fnMixtureASRV([fnInvASRV(fnF81(pi), 0.1), fnUnitMixture(fnK80(a))], simplex(1, 3))
seq ~ dnPhyloCTMC(psi, M |> fnGammaASRV(a, 2), branchRates=r)
seq.clamp(data)
""",
    "matrices that change over time": CLOCK
    + """turn := pi[1] * 2
Q := fnEpoch([fnF81(pi), fnK80(a + 2), fnJC(4)], v(turn + 0.1, 0.1, 0.0), v(a, 2.0, 0.5))
seq ~ dnPhyloCTMC(psi, Q, rootFrequencies=pi, branchRates=r, siteRates=v(0.5, 1.5))
seq.clamp(data)
""",
    **{
        f"ranges that split at speciation, {null}": CLOCK
        + f"""for (i in 1:2) for (j in 1:2) {{ gain[i][j] := a * i; loss[i][j] <- 0.4 * j }}
Q := fnDECRateMatrix(gain, loss, nullRange="{null}")
P := fnDECCladoProbs(simplex(pi[1], 0.3), 2, eventTypes=["s", "a"])
areas ~ dnPhyloCTMCClado(psi, Q, P, branchRates=r, nSites=1)
areas.clamp(formatDiscreteCharacterData(readDiscreteCharacterData("areas.nex"), "DEC"))
"""
        for null in ("CondSurv", "Include")
    },
    **{
        f"morphology, {coding}": CLOCK
        + f"""Q := fnFreeK(v(1, 2, 3, a, 5, 6) * 1.0); pi_used := pi[1] * a
m ~ dnPhyloCTMC(tree=psi, Q=Q, branchRates=r, type="Standard", coding="{coding}")
m.clamp(readDiscreteCharacterData("morphology.nex"))
"""
        for coding in ("variable", "informative")
    },
}


@pytest.fixture
def script(tmp_path, monkeypatch, rb):
    monkeypatch.chdir(tmp_path)
    shutil.copy(Path(__file__).parent.parent / "data/recorded/five.nex", tmp_path)
    Path("morphology.nex").write_text(MORPHOLOGY)
    Path("areas.nex").write_text(AREAS)
    for name, rows in {
        "protein": ("MKLWEFPQ", "MRLWDFPQ", "MKI-EYPQ", "MKLXEFSQ", "MELWEFPH"),
        "pairs": ("ACGTTA", "ACGCTA", "GCGTCG", "ACGTTG", "ATGTTA"),
    }.items():
        named = zip(("ant", "bee", "cod", "doe", "elk_2"), rows, strict=True)
        Path(f"{name}.fasta").write_text("".join(f">{taxon}\n{row}\n" for taxon, row in named))
    monkeypatch.setattr("revwrap.workflows.run.diagnose", lambda *_, **__: None)

    def write(model, end=END):
        Path("model.Rev").write_text(model)
        Path("a.Rev").write_text(f'{START}source("model.Rev")\n{end}')
        return "a.Rev"

    return write


@pytest.mark.parametrize("model", MODELS)
def test_a_model_is_validated_and_its_chain_is_the_untouched_scripts(script, rb, model):
    runs = revwrap.run(script(MODELS[model]), runs=1, seed=1)
    assert runs.captured, runs.why_not_captured
    assert revwrap.validate(runs.folder).agrees
    ((folder, seed),) = runs.seeds.items()
    Path("seeded.Rev").write_text(f'seed({seed})\nsource("a.Rev")\nq()\n')
    command = Program.find(rb).command("seeded.Rev", scaling=True)
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL, capture_output=True)
    assert len(logs := list(Path("out").iterdir())) == 4
    assert all(log.read_text() == (folder / log).read_text() for log in logs)


def test_a_monitor_made_before_the_model_logs_nothing_of_ours(script):
    early = 'early = mnModel(filename="early.log")\n'
    path = script(early + PLAIN, END.replace("[mnModel", "[early, mnModel"))
    runs = revwrap.run(path, runs=1)
    header = (runs.folder / "run_1/early_run_1.log").read_text().partition("\n")[0]
    assert (runs.captured, header.split()[4:]) == (True, ["a", *(f"pi[{i}]" for i in "1234")])


def test_columns_keep_their_numbers_and_any_changed_number_is_noticed(script):
    folder = revwrap.run(script(next(iter(MODELS.values()))), runs=1, seed=1).folder
    second, third = read_captured(folder).data_sets
    assert (second.name, third.columns[:3].tolist()) == ("seq[1]", [[3], [6], [9]])
    path = folder / "run_1/revwrap_captured/samples_run_1.json"
    *lines, last = path.read_text().splitlines()
    for key in json.loads(last).keys() - {"Iteration", "Posterior", "Prior"}:
        value = json.dumps(json.loads(last)[key])
        changed = re.sub(r"(?<![-\d])\d+\.\d+", lambda n: str(float(n[0]) + 0.01), value, count=1)
        changed = changed if changed != value else str(float(value) + 0.01)
        row = json.loads(last) | {key: json.loads(changed)}
        path.write_text("\n".join([*lines, json.dumps(row), ""]))
        assert not revwrap.validate(folder, samples=1).agrees, key


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        ("d = dnPhyloCTMC(psi, fnJC(4))\nseq ~ d", "model.Rev, line 3 does not directly follow"),
        ("seq ~ dnPhyloCTMC(psi, fnK80(rexp(1)[1]))", "draws a random number"),
    ],
)
def test_a_run_goes_on_without_capture_and_says_why(script, model, reason):
    runs = revwrap.run(
        script(f"{UNROOTED}{model}\nseq.clamp(data)\nb := a * pi[1] * psi.treeLength()"), runs=1
    )
    assert reason in runs.why_not_captured
    assert len(read_chains(runs.folder / "run_1/out")[0]) == 11
    with pytest.raises(InputError, match=reason):
        revwrap.validate(runs.folder)


def test_a_script_that_our_additions_break_is_run_as_it_is(script):
    apart = "t ~ dnUniformTimeTree(1, data.taxa())\nother ~ dnPhyloCTMC(t, fnJC(4))\n"
    runs = revwrap.run(script(PLAIN + apart), runs=1)
    assert "with revwrap's additions" in runs.why_not_captured
    assert len(read_chains(runs.folder / "run_1/out")[0]) == 11


def test_the_first_analysis_is_captured_though_the_script_clears_its_variables(script):
    first = Path(script(PLAIN)).read_text().removesuffix("q()\n")
    second = first.replace("out/", "again/").replace('five.nex")', 'five.nex"); seed(1)')
    Path("a.Rev").write_text(f"clear()\n{first}clear()\n{second}")
    folder = revwrap.run("a.Rev", runs=1).folder
    row = revwrap.validate(folder, samples=1).rescoring.table.iloc[0]
    own = read_chains(folder / "run_1/out")[0].values["Likelihood"]
    assert row["reference"] == pytest.approx(own[20])


def test_a_feature_that_we_lack_is_named(script):
    model = MODELS["matrices that change over time"].replace("Q :=", "for (i in 1:1) Q :=")
    with pytest.raises(InputError, match="lacks: an fnEpoch in a loop"):
        revwrap.validate(revwrap.run(script(model), runs=1).folder)


def test_a_longer_run_goes_on_from_its_checkpoint_and_no_split_is_frozen(script, caplog):
    """With no data to speak of, each of the 15 topologies of five taxa should turn up."""
    model = PLAIN.replace("seq.clamp(data)", "data.excludeCharacter(2:80)\nseq.clamp(data)")
    path = script(
        model.replace("mvNNI(psi)", "mvNNI(psi, weight=5)"), END.replace("=2)\nc", "=4)\nc")
    )
    folder = revwrap.run(path, runs=1, seed=2, generations=40).folder
    before = (folder / "run_1/out/m_run_1.log").read_text()
    with (folder / "run_1/out/m_run_1.log").open("a") as log:
        log.write("4")
    with caplog.at_level("INFO"):
        assert revwrap.run(path, runs=1, generations=600).folder == folder
    assert "from generation 40" in caplog.text
    assert (folder / "run_1/out/m_run_1.log").read_text().startswith(before)
    for chain in read_chains(folder / "run_1/out"):
        assert chain.values.index.tolist() == list(range(0, 601, 2))
        assert len({splits_of(chain.trees[row]) for row in range(21, 301)}) == 15
    assert revwrap.validate(folder).agrees


def splits_of(tree):
    below = [{node} if node < len(tree.taxa) else set() for node in range(len(tree.parents))]
    for node, parent in enumerate(tree.parents[:-1]):
        below[parent] |= below[node]
    return frozenset(frozenset(below[-1] - side if 0 in side else side) for side in below)


def test_a_tree_is_held_from_a_tip_and_each_branch_keeps_its_number():
    newick = (
        "((a[&index=1]:1,b[&index=2]:2)[&index=7]:7,(c[&index=3]:3,d[&index=4]:4)[&index=8]:8,"
        "('e e'[&index=5]:5,f[&index=6]:6)[&index=9]:9)[&index=10]:0;"
    )
    held = with_a_tip_first(newick)
    assert held.startswith("(a[")
    assert splits_of(parse_rooted(held).tree) == splits_of(parse_rooted(newick).tree)
    assert parse_newick(held).length == 45
    logged = parse_rooted(held)
    assert np.array_equal(logged.notes["index"], [*logged.tree.lengths[:-1], 10])


def test_a_checkpoint_that_is_restored_wrongly_is_not_used(script, caplog):
    path = script(PLAIN)
    whole = revwrap.run(path, runs=1, seed=1, generations=40, output="whole").folder
    folder = revwrap.run(path, runs=1, seed=1).folder
    state = folder / "run_1/revwrap_captured/checkpoint_run_2.state"
    state.write_text(re.sub(r":0\.", ":1.", state.read_text(), count=1))
    with caplog.at_level("INFO"):
        revwrap.run(path, runs=1, generations=40)
    assert "does not restore this model" in caplog.text
    log = "run_1/out/m_run_2.log"
    assert (folder / log).read_text() == (whole / log).read_text()


def test_an_interrupted_run_resumes(script, monkeypatch, caplog):
    path = script(
        PLAIN, END.replace("run(20)", "run(2000)").replace("[mn", "[mnScreen(printgen=100), mn")
    )

    def interrupt(line):
        if re.match(r"\s*200\s", line):
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("revwrap.revbayes.script_runs.screen_generation", interrupt)
        with pytest.raises(KeyboardInterrupt):
            revwrap.run(path, runs=1)
    with caplog.at_level("INFO"):
        folder = revwrap.run(path, runs=1).folder
    assert "Resuming" in caplog.text
    assert read_chains(folder / "run_1/out")[1].values.index.tolist() == list(range(0, 2001, 2))


def test_a_run_stops_when_it_has_converged_whatever_the_script_says(script, monkeypatch):
    monkeypatch.setattr("revwrap.workflows.run.diagnose", revwrap.diagnose)
    Path("a.Rev").write_text(
        'x ~ dnNormal(0, 1)\nm = mcmc(model(x), [mvSlide(x)], [mnModel(file="x.log")])\nm.run(1e9)'
    )
    runs = revwrap.run("a.Rev", until_converged=True, seed=1)
    assert runs.converged
    assert (runs.report.exists(), runs.summary_tree) == (True, None)
    assert 200 < runs.generations < 50_000
    assert abs(runs.samples["x"].mean()) < 0.2


def test_a_short_trial_with_its_short_burnin_is_not_continued(script):
    trial = revwrap.run(script(PLAIN), runs=1, generations=4)
    assert revwrap.run("a.Rev", runs=1).folder != trial.folder


def test_the_scripts_own_error_is_reported_at_its_own_line(script):
    with pytest.raises(RevwrapError, match=r'line 5 in file "model\.Rev"'):
        revwrap.run(script(PLAIN + "x = y"), runs=1)
