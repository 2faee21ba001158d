import math
import weakref
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest
from scipy import stats

from revwrap.data.alignment import Alignment
from revwrap.data.alignment_files import read_alignment
from revwrap.data.splits import find_splits
from revwrap.engine import Sampling
from revwrap.errors import InputError
from revwrap.likelihood.starting_tree import random_tree
from revwrap.likelihood.tree_likelihood import TreeLikelihood
from revwrap.models.analysis import Analysis, Priors
from revwrap.models.model import Model
from revwrap.native import resumable
from revwrap.native.chains import as_chain
from revwrap.native.engine import NativeEngine
from revwrap.native.resumable import sampling_interval
from revwrap.runs.posterior import sample_posterior
from revwrap.runs.rescoring import reference_score
from revwrap.settings import SamplingSettings
from tests.native.prior_draws import blank_analysis, draw_prior, simulate, started, taxon_names
from tests.native.test_target import MOVES, choose_moves

MIXED = ("doublet+G", "HKY+G", "Poisson+I+G")


def simulated(taxa, sites, names=("GTR+I+G",), mean_length=0.08, links=(), fixed=False):
    rng = np.random.default_rng(taxa)
    tree = random_tree(taxon_names(taxa), mean_length, rng)
    models = [(name, sites) for name in names]
    blank = blank_analysis(taxa, models, links=links, tree=tree if fixed else None)
    draw = draw_prior(blank, rng)
    draw.tree = tree
    return simulate(blank, draw, rng)


@pytest.mark.parametrize(
    ("analysis", "generations", "tolerance"),
    [
        (lambda: simulated(12, 60), 150, 5e-4),
        (lambda: simulated(10, 32, MIXED, links=["alpha"]), 30, 1e-3),
        (lambda: simulated(2000, 20, mean_length=0.2), 2, 0.02),
    ],
    ids=["12 taxa", "three alphabets", "2000 taxa"],
)
def test_the_kept_likelihood_is_that_of_the_state(analysis, generations, tolerance):
    analysis = analysis()
    layout = [partition.characters for partition in analysis.partitions]
    fresh, run = TreeLikelihood(analysis.alignment, layout), started(analysis, 1)
    for moves in MOVES.values():
        choose_moves(run, dict.fromkeys(MOVES["lengths"], 1) | moves)
        chain = as_chain(run.packing, run.sample(generations))
        for row, values in enumerate(chain.values.to_dict("records")):
            expected = fresh.log_likelihood(chain.trees[row], *analysis.values(values))
            assert values["Likelihood"] == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("fixed", [False, True], ids=["free tree", "fixed tree"])
@pytest.mark.parametrize(
    "names", [["HKY+I"], ["GTR+G"], ["RJ+G"], ["doublet+G"], ["JC", "RJ+G", "Poisson+F"], MIXED]
)
def test_logged_samples_rescore_with_the_reference(names, fixed):
    analysis = simulated(6, 32, names, fixed=fixed)
    chain = NativeEngine().sampler(analysis, Sampling((1,))).extend(30)[0]
    assert list(chain.values) == analysis.log_columns
    last = chain.values.iloc[-1]
    score = reference_score(analysis, analysis.tree or chain.trees[-1], analysis.values(last))
    assert last["Likelihood"] == pytest.approx(score, abs=5e-4)
    if len(names) > 1:
        assert np.allclose(chain.values.filter(like="rate_").mean(axis=1), 1.0, atol=1e-12)


@pytest.mark.parametrize("count", [1, 3])
def test_the_logged_prior_is_the_normalised_density(count):
    analysis = simulated(6, 50, ["GTR+G"] * count)
    chain = NativeEngine().sampler(analysis, Sampling((1,))).extend(5)[0]
    last = chain.values.iloc[-1]
    expected = (
        stats.expon.logpdf(chain.trees[-1].lengths[:-1], scale=last["mu"] / 9).sum()
        + stats.lognorm.logpdf(last["mu"], 1.17481)
        + stats.halfcauchy.logpdf(last.filter(like="alpha")).sum()
        + math.log((120 * 6) ** count * math.factorial(count - 1) / 105)
    )
    assert last["Prior"] == pytest.approx(expected, abs=1e-9)


def test_a_constant_partition_and_one_that_some_taxa_lack_converge():
    analysis = simulated(6, 60, ["HKY+G"] * 3)
    analysis.alignment.codes[:, :60], analysis.alignment.codes[:3, 60:120] = 1, 0
    posterior = sample_posterior(NativeEngine(), analysis, SamplingSettings(cores=1), 1)
    assert posterior.convergence.converged
    assert posterior.chains[0].values["rate_a"].mean() < 1


@pytest.mark.parametrize("kept_bytes", [0, 500])
def test_a_damaged_checkpoint_restarts_its_run(kept_bytes, tmp_path, caplog):
    def extend():
        sampling = Sampling((1,), folder=tmp_path)
        return NativeEngine().sampler(simulated(6, 40), sampling).extend(20)[0].values

    before, checkpoint = extend(), tmp_path / "run_1.npz"
    checkpoint.write_bytes(checkpoint.read_bytes()[:kept_bytes])
    pd.testing.assert_frame_equal(extend(), before)
    assert "run_1.npz is damaged, so that run starts again" in caplog.text


def test_only_the_runs_that_are_running_hold_their_arrays(monkeypatch):
    alive, most = weakref.WeakSet(), []

    class Counted(resumable.Run):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            alive.add(self)
            most.append(len(alive))

    monkeypatch.setattr(resumable, "Run", Counted)
    NativeEngine().sampler(simulated(6, 40), Sampling((1, 2, 3, 4))).extend(20)
    assert max(most) == 1
    assert not alive


def test_an_analysis_that_cannot_fit_is_refused_with_the_figure(monkeypatch):
    rng = np.random.default_rng(1)
    bases = rng.integers(4, size=(500, 2000), dtype=np.uint8)
    analysis = Analysis.of(Alignment.from_bases(taxon_names(500), bases))
    NativeEngine().require_room(analysis)
    monkeypatch.setattr(
        psutil, "virtual_memory", lambda: SimpleNamespace(available=10**7, total=10**7)
    )
    with pytest.raises(InputError, match=r"needs about .*iB of memory.*Use fewer taxa"):
        NativeEngine().require_room(analysis)


@pytest.mark.parametrize("names", [["GTR+G"], ["RJ+G", "HKY"]])
def test_a_seed_gives_one_result_whatever_the_cores_or_interruptions(names, tmp_path):
    def extend(generations, **options):
        sampling = Sampling((1, 2, 3), **options)
        return NativeEngine().sampler(simulated(6, 40, names), sampling).extend(generations)

    straight, short = extend(4100), extend(130, folder=tmp_path)
    assert [len(straight[0]), len(short[0])] == [2050, 130]
    assert not straight[0].values.equals(straight[1].values)
    for expected, found in (
        (straight, extend(4100, cores=3)),
        (straight, extend(4100, folder=tmp_path)),
        (short, extend(130, folder=tmp_path)),
    ):
        for one, other in zip(expected, found, strict=True):
            pd.testing.assert_frame_equal(one.values, other.values, check_exact=True)
            np.testing.assert_array_equal(one.trees.lengths, other.trees.lengths)


@pytest.mark.parametrize("generations", [1, 1999, 2000, 3999, 4000, 7999, 8000, 123_457])
def test_a_run_logs_2000_samples_where_it_has_them(generations):
    assert min(generations, 2000) <= generations // sampling_interval(generations) < 4000


def worst_split_error(real_data, name, settings, seed):
    alignment = read_alignment(real_data / "benchmarks" / f"{name}.fasta")
    analysis = Analysis.of(alignment, Model.parse("JC"), Priors(branch_rate=10.0))
    posterior = sample_posterior(NativeEngine(), analysis, settings, seed)
    assert posterior.convergence.converged
    splits, taxa = find_splits([chain.trees for chain in posterior.chains]), set(alignment.taxa)
    ours = {}
    for split in np.flatnonzero(splits.pooled > 0.005):
        side = {alignment.taxa[taxon] for taxon in splits.members(split)}
        ours[frozenset(taxa - side if alignment.taxa[0] in side else side)] = splits.pooled[split]
    table = pd.read_csv(real_data / "benchmarks" / f"{name}.splits.tsv", sep="\t")
    theirs = {frozenset(row.split.split(",")): row[1] for row in table.itertuples()}
    inner = [side for side in ours | theirs if 1 < len(side) < len(taxa) - 1]
    error = max(abs(ours.get(side, 0.0) - theirs.get(side, 0.0)) for side in inner)
    print(f"{name}, seed {seed}: {error:.3f} after {posterior.history.generations} generations")
    return error


@pytest.mark.parametrize(
    ("name", "seeds"),
    [
        ("DS1", [0]),
        pytest.param("DS1", range(1, 21), marks=pytest.mark.long),
        pytest.param("DS2", [1, 2], marks=pytest.mark.long),
        pytest.param("DS7", [0, 1], marks=pytest.mark.long),
    ],
)
def test_default_runs_match_long_mrbayes_runs(real_data, name, seeds):
    assert max(worst_split_error(real_data, name, SamplingSettings(), s) for s in seeds) < 0.08


@pytest.mark.long
@pytest.mark.parametrize(("name", "generations"), [("DS1", 15_000), ("DS2", 4000), ("DS7", 30_000)])
def test_long_runs_match_long_mrbayes_runs(real_data, name, generations):
    assert worst_split_error(real_data, name, SamplingSettings(generations=generations), 0) < 0.03
