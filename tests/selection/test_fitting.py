from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize

from revwrap import reference
from revwrap.data.alignment import Alignment
from revwrap.data.alignment_files import read_alignment
from revwrap.data.newick import parse_newick, read_tree
from revwrap.data.parameters import Parameters
from revwrap.likelihood.tree_likelihood import TreeLikelihood
from revwrap.models.model import Model
from revwrap.selection import fitting
from revwrap.selection.candidates import candidate_models, fit_model, fit_models
from revwrap.selection.choice import choose_on
from revwrap.selection.fitter_pool import FitterPool
from revwrap.selection.nesting import is_nested

HKY_G = Parameters([1, 6, 1, 1, 6, 1], [4, 1, 2, 3], alpha=0.5)


def assert_nesting_holds(fits):
    for large, fit in fits.items():
        nested = (other for small, other in fits.items() if is_nested(small, large))
        assert fit.log_likelihood >= max(other.log_likelihood for other in nested), large.name
        assert fit.converged


def test_nesting():
    def nested(small, large):
        return is_nested(Model.parse(small), Model.parse(large))

    assert nested("K80", "TIM2+I+G")
    assert nested("TPM2uf+G", "TIM2+G")
    assert not nested("TPM1uf", "TIM2")
    assert not nested("TrN", "TVM")
    assert not nested("F81", "SYM")
    assert not nested("JC+I", "GTR+G")
    assert [len(set(candidate_models(wide))) for wide in (False, True)] == [88, 1624]


def test_jc_distance_of_two_sequences_has_its_closed_form():
    first, second = np.zeros(200, np.uint8), np.repeat([0, 1], [150, 50]).astype(np.uint8)
    alignment = Alignment.from_bases(tuple("abcd"), np.array([first, first, second, second]))
    topology = parse_newick("((a,b),c,d);")
    fit = fit_model(FitterPool(alignment), topology, Model.parse("JC"))
    assert fit.tree.length == pytest.approx(-0.75 * np.log(1 - 4 / 3 * 0.25), abs=1e-3)
    expected = 150 * np.log(0.75 / 4) + 50 * np.log(0.25 / 12)
    assert fit.log_likelihood == pytest.approx(expected, abs=1e-3)


def test_a_general_optimiser_finds_the_same_peak(simulated):
    alignment, tree = simulated(HKY_G, taxa=5, sites=400)
    likelihood = TreeLikelihood(alignment)

    def loss(logs):
        kappa, alpha, a, c, g, *lengths = np.exp(logs)
        parameters = Parameters([1, kappa, 1, 1, kappa, 1], [a, c, g, 1], alpha)
        return -likelihood.log_likelihood(replace(tree, lengths=np.append(lengths, 0)), parameters)

    peak = optimize.minimize(loss, np.log([2, 1, 1, 1, 1, *[0.1] * 7]), method="L-BFGS-B")
    fit = fit_model(FitterPool(alignment), tree, Model.parse("HKY+G"))
    assert fit.log_likelihood == pytest.approx(-peak.fun, abs=1e-3)
    assert fit.parameters.alpha == pytest.approx(np.exp(peak.x[1]), rel=0.02)


@pytest.mark.parametrize("truth", [Parameters(), HKY_G], ids=["on the boundaries", "inside"])
def test_fits_obey_their_models_and_score_as_reported(simulated, truth):
    alignment, tree = simulated(truth, taxa=5, sites=120)
    fits = fit_models(FitterPool(alignment), tree, candidate_models())
    assert_nesting_holds(fits)
    for model, fit in fits.items():
        parameters = fit.parameters
        rates = parameters.exchangeabilities
        assert rates == pytest.approx([rates[model.classes.index(c)] for c in model.classes])
        assert not model.fixed_frequencies or parameters.frequencies == pytest.approx(0.25)
        assert (parameters.alpha is not None) == model.gamma
        assert model.invariant or parameters.p_invariant == 0
        score = reference.log_likelihood(alignment, fit.tree, parameters)
        assert fit.log_likelihood == pytest.approx(score, abs=1e-4)


def test_bic_recovers_an_unnamed_scheme(simulated):
    truth = Parameters([1, 8, 8, 1, 3, 3])
    alignment, tree = simulated(truth, taxa=5, sites=4000)
    models = [m for m in candidate_models(True) if not (m.gamma or m.invariant)]
    assert choose_on(FitterPool(alignment), tree, models, "bic").winner.model.name == "011022ef"


def awkward(kind, alignment):
    bases, rng = alignment.bases, np.random.default_rng(0)
    match kind:
        case "has no G":
            bases[bases == 2] = 0
        case "AICc is undefined":
            bases = bases[:, :15]
        case "branches are longer":
            bases[0] = (bases[1] + rng.integers(1, 4, alignment.sites)) % 4
    return Alignment.from_bases(alignment.taxa, bases)


@pytest.mark.parametrize("kind", ["has no G", "AICc is undefined", "branches are longer"])
def test_awkward_data_get_finite_scores_and_a_caution(simulated, kind):
    alignment, tree = simulated(Parameters())
    choice = choose_on(FitterPool(awkward(kind, alignment)), tree, candidate_models(), "bic")
    assert_nesting_holds(choice.fits)
    assert np.isfinite(choice.scores[["log_likelihood", "bic_weight", "dt"]]).all(axis=None)
    assert any(kind in caution for caution in choice.cautions())
    assert (choice.best["aicc"] is None) == (kind == "AICc is undefined")


def test_an_optimiser_that_gives_up_says_so(simulated, monkeypatch):
    monkeypatch.setattr(fitting, "MOST_STEPS", 1)
    alignment, tree = simulated(HKY_G)
    choice = choose_on(FitterPool(alignment), tree, candidate_models(), "bic")
    assert not choice.converged
    assert "did not converge for JC" in next(choice.cautions())


@pytest.mark.parametrize("file", ["primate-mtDNA.nex", "DS5.fasta"])
def test_every_model_reaches_the_best_of_phyml_and_iqtree(real_data, oracles, file):
    alignment, name = read_alignment(real_data / "benchmarks" / file), file.split(".")[0]
    topology = read_tree(oracles / f"{name}.fixed.nwk", alignment.taxa)
    fits = fit_models(FitterPool(alignment), topology, candidate_models())
    known = pd.read_table(oracles / f"{name}.comparison.tsv", index_col="model")
    assert_nesting_holds(fits)
    for model, fit in fits.items():
        assert -0.05 < fit.log_likelihood - known.loc[model.name, "lnL_best_known"] < 0.5
        assert fit.free_parameters == known.loc[model.name, "K"]
