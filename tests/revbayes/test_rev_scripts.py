import re
import shutil
import subprocess
from pathlib import Path

import pytest

from rev_scripts.render import HERE, paper_scripts
from revwrap.data.alignment_files import read_alignment
from revwrap.data.logs import read_chains
from revwrap.data.newick import read_tree
from revwrap.data.structure_files import read_paired_alignment
from revwrap.models.analysis import Analysis
from revwrap.models.model import Model
from revwrap.runs.rescoring import reference_score

SHORT = {"n_burnin": 2, "n_generations": 2, "sample_every": 1, "use_every": 2}


@pytest.fixture
def run_shortened(rb, real_data, tmp_path):
    shutil.copytree(real_data / "paper", tmp_path / "data")

    def run(name):
        script = (HERE / name).read_text()
        for variable, value in SHORT.items():
            script = re.sub(rf"(?m)^{variable} = \d+$", f"{variable} = {value}", script)
        # A free tree's generation is 160 moves, and any one shows that the script works.
        script = script.replace("nruns=n_runs", 'nruns=n_runs, moveschedule="single"')
        (tmp_path / name).write_text(script)
        subprocess.run([rb, name], cwd=tmp_path, check=True, stdin=subprocess.DEVNULL, timeout=300)
        return tmp_path / "output"

    return run


def test_the_scripts_are_in_step_with_the_templates():
    committed = {path.name: path.read_text() for path in HERE.glob("*.Rev")}
    assert committed == paper_scripts(), "run python rev_scripts/render.py"


def test_simulate(run_shortened):
    output = run_shortened("simulate.Rev")
    sites = read_alignment(output / "simulated_sites.nex")
    alignment, pairs = read_paired_alignment(output / "simulated_pairs.nex", sites)
    assert (alignment.codes.shape, len(pairs)) == ((50, 400), 96)
    assert (alignment.bases[:, pairs].sum(axis=2) == 3).mean() > 0.6  # Watson-Crick


def test_infer_and_predict(run_shortened):
    chains = read_chains(run_shortened("infer.Rev") / "infer")
    assert [len(chain.trees) for chain in chains] == [3, 3]
    replicates = list(run_shortened("predict.Rev").glob("predictive_run_*/*/seq.nex"))
    assert len(set(map(Path.read_text, replicates))) == 4


@pytest.mark.parametrize("name", ["tunicates_fixed_tree", "tunicates_free_tree"])
def test_the_tunicate_fits_rescore(run_shortened, real_data, name):
    chain, _ = read_chains(run_shortened(f"{name}.Rev") / name)
    paper = real_data / "paper"
    loops = read_alignment(paper / "loop_50.nex")
    alignment, pairs = read_paired_alignment(paper / "pair_50.nex", loops)
    tree = chain.trees[2] if chain.trees else read_tree(paper / "simulation_tree_tunicates.tre")
    row = chain.values.iloc[2]
    analysis = Analysis.of(alignment, Model.parse("doublet+G"), pairs=pairs)
    expected = reference_score(analysis, tree.with_taxa(alignment.taxa), analysis.values(row))
    assert row["Likelihood"] == pytest.approx(expected, abs=0.1)
