import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from revwrap import reference
from revwrap.data.alignment import NO_PAIRS
from revwrap.data.alignment_files import read_alignment
from revwrap.data.parameters import Parameters
from revwrap.data.splits import find_splits
from revwrap.engine import Sampling
from revwrap.likelihood.starting_tree import random_tree
from revwrap.likelihood.tree_likelihood import TreeLikelihood
from revwrap.models.analysis import Analysis, Priors
from revwrap.models.model import Model
from revwrap.native.chains import as_chain
from revwrap.native.engine import NativeEngine
from revwrap.native.run import Run
from revwrap.native.sampler import sampling_interval
from revwrap.runs.posterior import sample_posterior
from revwrap.settings import SamplingSettings
from tests.native.prior_draws import PriorDraw, simulate, taxon_names
from tests.native.test_target import MOVES

VALUES = Parameters([1, 4, 1, 2, 5, 1], [3, 2, 2, 3], 0.6, 0.1, np.arange(1, 17), 2.0)


def simulated(taxa, sites, name="GTR+I+G", mean_length=0.08):
    rng, model = np.random.default_rng(taxa), Model.parse(name)
    draw = PriorDraw(random_tree(taxon_names(taxa), mean_length, rng), VALUES, 1.0)
    pairs = np.arange(sites, sites + 20).reshape(-1, 2) if model.doublet else NO_PAIRS
    return Analysis.of(simulate(draw, sites, rng, len(pairs)), model, pairs=pairs)


@pytest.mark.parametrize(
    ("analysis", "generations", "tolerance"),
    [
        (lambda: simulated(12, 60), 150, 5e-4),
        (lambda: simulated(12, 60, "doublet+G"), 40, 5e-4),
        (lambda: simulated(2000, 20, mean_length=0.2), 2, 0.02),
    ],
    ids=["12 taxa", "doublets", "2000 taxa"],
)
def test_the_kept_likelihood_is_that_of_the_state(analysis, generations, tolerance):
    analysis = analysis()
    fresh, run = TreeLikelihood(analysis.alignment, analysis.pairs), Run(analysis, 1)
    for moves in MOVES.values():
        for name, value in (dict.fromkeys(MOVES["lengths"], 1) | moves).items():
            run.status[name] = value
        chain = as_chain(analysis, run.sample(generations))
        for row, values in enumerate(chain.values.to_dict("records")):
            expected = fresh.log_likelihood(chain.trees[row], Parameters.from_log_row(values))
            assert values["Likelihood"] == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("name", ["JC", "HKY+I", "GTR+G", "RJ+G", "doublet+G"])
def test_logged_samples_rescore_with_the_reference(name):
    analysis = simulated(8, 50, name)
    chain = NativeEngine().sampler(analysis, Sampling((1,))).extend(30)[0]
    assert list(chain.values) == analysis.log_columns
    parameters = Parameters.from_log_row(chain.values.iloc[-1])
    score = reference.log_likelihood(
        analysis.alignment, chain.trees[-1], parameters, analysis.pairs
    )
    assert chain.values["Likelihood"].iloc[-1] == pytest.approx(score, abs=5e-4)


def test_the_logged_prior_is_the_normalised_density():
    chain = NativeEngine().sampler(simulated(6, 50, "GTR+G"), Sampling((1,))).extend(5)[0]
    last = chain.values.iloc[-1]
    expected = (
        stats.expon.logpdf(chain.trees[-1].lengths[:-1], scale=last["mu"] / 9).sum()
        + stats.lognorm.logpdf(last["mu"], 1.17481)
        + stats.halfcauchy.logpdf(last["alpha"])
        + math.log(120 * 6 / 105)
    )
    assert last["Prior"] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("name", ["GTR+G", "RJ+G"])
def test_a_seed_gives_one_result_whatever_the_cores_or_interruptions(name, tmp_path):
    def extend(generations, **options):
        sampling = Sampling((1, 2, 3), **options)
        return NativeEngine().sampler(simulated(6, 40, name), sampling).extend(generations)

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
