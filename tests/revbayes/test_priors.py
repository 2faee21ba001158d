"""With no data, RevBayes must return the priors that `Priors` describes."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from revwrap import reference
from revwrap.data.alignment import AMINO_GAP, NO_PAIRS
from revwrap.data.parameters import Parameters
from revwrap.engine import Sampling
from revwrap.models.analysis import LOG_MU_SD, Analysis, Priors
from revwrap.models.model import SCHEMES, Model
from revwrap.presets import DEFAULT, PAPER
from revwrap.revbayes import sampler
from revwrap.runs.rescoring import reference_score
from tests.revbayes.cases import AWKWARD_NAMES, joined, no_data, small_alignment, small_tree

THRESHOLD = 1e-3


def sample(revbayes, analysis, generations, every, preset=DEFAULT):
    (chain,) = revbayes.sampler(analysis, Sampling((1,), generations, preset)).extend(generations)
    assert (chain.values["Likelihood"].abs() < 1e-9).all()
    return chain.take(np.flatnonzero(chain.values.index % every == 0))


def assert_marginals(values, priors):
    p_values = {
        name: stats.kstest(values[name], prior.cdf).pvalue for name, prior in priors.items()
    }
    assert min(p_values.values()) > THRESHOLD, p_values


def topology(tree):
    clades = [1 << tip for tip in range(len(tree.taxa))] + [0] * (len(tree.taxa) - 2)
    for node, parent in enumerate(tree.parents[:-1]):
        clades[parent] |= clades[node]
    return frozenset(min(clade, clades[-1] ^ clade) for clade in clades)


@pytest.mark.parametrize("preset", [DEFAULT, PAPER], ids=["default", "paper"])
def test_no_split_freezes_when_a_run_resumes(revbayes, monkeypatch, preset):
    monkeypatch.setattr(sampler, "checkpoint_interval", lambda analysis: 1500)
    analysis = Analysis.of(no_data(6), Model.parse("JC"), Priors(branch_rate=4.0))
    chain = sample(revbayes, analysis, 6000, 30 if preset.authors_moves else 3, preset)
    counts = pd.Series(map(topology, chain.trees)).value_counts().tolist()
    assert stats.chisquare(counts + [0] * (105 - len(counts))).pvalue > THRESHOLD
    spaced = chain.values[chain.values.index % 30 == 0]
    assert_marginals(spaced, {"TL": stats.gamma(9, scale=1 / 4)})
    log_prior = 9 * np.log(4) - 4 * spaced["TL"] - np.log(105)
    np.testing.assert_allclose(spaced["Prior"], log_prior, atol=1e-8)


def test_tied_exchangeabilities_rates_and_the_hyperprior(revbayes):
    values = sample(revbayes, Analysis.of(no_data(4), Model.parse("TrN+I+G")), 8000, 20).values
    assert_marginals(
        values.assign(transversions=4 * values["er[1]"], relative=values["TL"] / values["mu"]),
        {
            "transversions": stats.beta(4, 2),
            "er[2]": stats.beta(1, 5),
            "pi[3]": stats.beta(1, 3),
            "alpha": stats.halfcauchy(),
            "p_inv": stats.uniform(),
            "mu": stats.lognorm(LOG_MU_SD),
            "relative": stats.gamma(5, scale=1 / 5),
        },
    )


def test_doublet_parameters(revbayes):
    data = no_data(4)
    data.codes[0, 0] = 1  # RevBayes refuses pairs that are all missing
    model, pairs = Model.parse("doublet+G"), np.array([[0, 1]])
    analysis = Analysis.of(data, model, Priors(shape="exponential"), pairs, small_tree(data.taxa))
    values = revbayes.sampler(analysis, Sampling((1,), 1500)).extend(1500)[0].values[::15]
    # One known A adds one count to the doublets that begin with A.
    priors = {"d": stats.halfcauchy(), "alpha": stats.expon(), "df[7]": stats.beta(1, 16)}
    assert_marginals(values, priors | {"pi[1]": stats.beta(1, 3)})


def test_reversible_jump(revbayes):
    data = no_data(4)
    analysis = Analysis.of(data, Model.parse("RJ+G"), tree=small_tree(data.taxa))
    values = sample(revbayes, analysis, 2000, 1).values
    submodels = values["submodel"].astype(int) - 1
    assert stats.chisquare(np.bincount(submodels, minlength=203)).pvalue > THRESHOLD
    assert values[["free_frequencies", "use_gamma"]].mean().tolist() == pytest.approx(
        [0.5, 0.5], abs=0.05
    )
    size = np.array([SCHEMES[submodel].count("0") for submodel in submodels])
    spaced = (size < 6) & (values.index % 5 == 0)
    quantiles = stats.beta.cdf((size * values["er[1]"])[spaced], size[spaced], 6 - size[spaced])
    assert stats.kstest(quantiles, "uniform").pvalue > THRESHOLD


def empty_partitions(sizes, models, **fields):
    gaps = [AMINO_GAP if Model.parse(model).table else 0 for model in models]
    blocks = {f"p{i}": np.full((4, sizes[i]), gap, np.uint8) for i, gap in enumerate(gaps)}
    return joined(blocks, models, tree=small_tree(AWKWARD_NAMES[:4]), **fields)


def test_multipliers_and_linked_parameters(revbayes):
    analysis = empty_partitions([1, 6, 3], ["K80+G", "GTR+G", "K80+G"], links=["alpha"])
    values = sample(revbayes, analysis, 1500, 5).values
    shares = values[["rate_p0", "rate_p1", "rate_p2"]] * [0.1, 0.6, 0.3]
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert_marginals(shares, dict.fromkeys(shares, stats.beta(1, 2)))
    transitions = {name: 2 * values[f"er_{name}[2]"] for name in ("p0", "p2")}
    assert_marginals(
        values.assign(**transitions),
        {
            "alpha": stats.halfcauchy(),
            "er_p1[1]": stats.beta(1, 5),
            "pi_p1[4]": stats.beta(1, 3),
            **dict.fromkeys(transitions, stats.beta(2, 4)),
        },
    )
    assert stats.spearmanr(*transitions.values()).pvalue > THRESHOLD
    log_prior = stats.halfcauchy.logpdf(values["alpha"]) + special.gammaln([3, 6, 4]).sum()
    log_prior += sum(stats.beta(2, 4).logpdf(total) for total in transitions.values())
    np.testing.assert_allclose(values["Prior"], log_prior, atol=1e-8)


def test_the_move_on_shape_and_invariant_share_together(revbayes):
    analysis = empty_partitions([1, 3], ["JC+I+G", "JC"], links=["rate"])
    values = sample(revbayes, analysis, 2000, 5).values
    assert_marginals(values, {"p_inv_p0": stats.uniform(), "alpha_p0": stats.halfcauchy()})


def test_amino_acid_frequencies_beside_nucleotides(revbayes):
    values = sample(revbayes, empty_partitions([2, 2], ["LG+F", "JC"]), 200, 10).values
    frequencies = values.filter(like="pi_p0").to_numpy()[:, ::2]
    assert stats.kstest(frequencies.ravel(), stats.beta(1, 19).cdf).pvalue > THRESHOLD
    assert_marginals(values, {"rate_p1": stats.uniform(0, 2)})


def stepping_stones(stones, powers):
    steps = -np.diff(powers)[:, None] * np.array(stones[1:])
    return (special.logsumexp(steps, axis=1) - np.log(steps.shape[1])).sum()


def test_the_marginal_likelihood_of_two_partitions(revbayes):
    codes = small_alignment().codes
    blocks = {"slow": np.ones_like(codes[:, :10]), "fast": codes}
    analysis = joined(blocks, ["JC", "JC"], tree=small_tree())
    rates = ({"rate_slow": 5 * s, "rate_fast": 1.25 * (1 - s)} for s in np.arange(0.005, 1, 0.01))
    scores = [reference_score(analysis, analysis.tree, analysis.values(row)) for row in rates]
    powers = np.linspace(1, 0, 10) ** 3
    (stones,) = revbayes.power_posteriors(analysis, Sampling((1,), 1000), powers)
    exact = special.logsumexp(scores) - np.log(len(scores))
    assert stepping_stones(stones, powers) == pytest.approx(exact, abs=0.3)


def test_power_posteriors_give_the_marginal_likelihood(revbayes, tmp_path):
    alignment, tree = small_alignment(), small_tree()
    shares = (np.arange(50) + 0.5) / 50
    exact = special.logsumexp(
        [
            reference.log_likelihood(alignment, tree, Parameters(p_invariant=p), NO_PAIRS)
            for p in shares
        ]
    ) - np.log(len(shares))

    analysis = Analysis.of(alignment, Model.parse("JC+I"), tree=tree)
    powers = np.linspace(1, 0, 12) ** 3
    sampling = Sampling((1, 2), 1000, folder=tmp_path)
    runs = revbayes.power_posteriors(analysis, sampling, powers)
    for stones in runs:
        assert [len(stone) for stone in stones] == [1000] * 12
        assert stepping_stones(stones, powers) == pytest.approx(exact, abs=0.25)

    transcript = (tmp_path / "run_1/transcript.txt").read_text()
    (tmp_path / "run_2/samples_stone_12.log").write_text("")
    np.testing.assert_array_equal(revbayes.power_posteriors(analysis, sampling, powers), runs)
    assert (tmp_path / "run_1/transcript.txt").read_text() == transcript
