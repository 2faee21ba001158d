import json
import math
from dataclasses import replace

import numpy as np
import pytest

from revwrap import reference
from revwrap.data.alignment import GAP
from revwrap.data.alphabet import AMINO_ACIDS, NUCLEOTIDES
from revwrap.data.parameters import Parameters
from revwrap.models.amino_acids import TABLES
from revwrap.selection import merging
from revwrap.selection.candidates import candidates_for
from revwrap.selection.coordinates import UNFITTED
from revwrap.selection.merging import Question
from revwrap.selection.scheme import Scheme
from revwrap.selection.scheme_choice import choose_scheme
from revwrap.selection.subset_data import SubsetData
from revwrap.selection.subset_models import Candidates, fit_subset

SLOW = Parameters(rate=0.3)
TRANSITIONS = Parameters([1, 8, 1, 1, 8, 1], [4, 1, 2, 3], alpha=0.5)
FAST = Parameters([1, 3, 1, 1, 3, 1], rate=2.5)
THREE = [(SLOW, 300), (TRANSITIONS, 300), (FAST, 300)]
WATSON_CRICK = [1 + 25 * (first + second == 3) for first in range(4) for second in range(4)]


def protein(table, **options):
    return Parameters(TABLES[table].exchangeabilities, TABLES[table].frequencies, **options)


def chosen(alignment, sites, pairs=(), cores=1, saved=None, save=lambda _: None, **options):
    pairs = np.array(pairs, dtype=np.int64).reshape(-1, 2)
    question = Question([SubsetData.of(alignment, own, pairs) for own in sites], **options)
    return choose_scheme(question, [f"s{n}" for n in range(len(sites))], cores, saved, save)


def groups_of(choice):
    return [group.members for group in choice.scheme.groups]


@pytest.mark.parametrize("seed", range(3))
def test_blocks_from_three_processes_are_merged_into_those_three(simulated_blocks, seed):
    alignment, _, sites = simulated_blocks(THREE * 4, taxa=8, seed=seed)
    choice = chosen(alignment, sites)
    assert groups_of(choice) == [(0, 3, 6, 9), (1, 4, 7, 10), (2, 5, 8, 11)]
    assert [subset.model.name for subset in choice.subsets] == ["JC", "HKY+G", "K80"]
    rates = [estimate.parameters.rate for estimate in choice.fit.estimates]
    assert rates == pytest.approx(np.array([0.3, 1, 2.5]) * 3 / 3.8, rel=0.2)
    assert np.mean(rates) == pytest.approx(1)
    path = choice.path()
    assert (path["action"] == "merge").sum() == 9
    assert (path["gain"].dropna() > -0.01).all()
    assert path["bic"].iloc[-1] == pytest.approx(choice.score("bic"), abs=0.1)


def test_bic_counts_the_lengths_the_models_and_all_rates_but_one(simulated_blocks):
    alignment, _, sites = simulated_blocks(THREE * 2, taxa=5)
    choice = chosen(alignment, sites, merge=False)
    assert len(choice.subsets) == 6
    score = sum(
        reference.log_likelihood(alignment.take(own), choice.fit.tree, estimate.parameters)
        for own, estimate in zip(sites, choice.fit.estimates, strict=True)
    )
    k = 7 + 5 + sum(subset.model.free_parameters for subset in choice.subsets)
    assert choice.score("bic") == pytest.approx(k * math.log(1800) - 2 * score, abs=1e-5)


@pytest.mark.parametrize(
    ("truth", "sites"),
    [(SLOW, 40), (TRANSITIONS, 500), (FAST, 200), (protein("JTT", alpha=1.0), 100)],
)
def test_the_models_that_are_ruled_out_unfitted_could_not_have_won(simulated, truth, sites):
    alignment, tree = simulated(truth, sites=sites)
    data = SubsetData(alignment, np.arange(sites))
    models = candidates_for(data.alphabet, paired=False)
    every = [fit_subset(data, tree, model, UNFITTED) for model in models]
    for price in (2, 7):
        few = Candidates(models).fit_contenders(data, tree, UNFITTED, price)
        assert min(fit.cost(price) for fit in few) < min(fit.cost(price) for fit in every) + 0.1
    assert len(few) < len(models) / 2


def test_alphabets_never_merge_and_each_table_is_found(simulated_blocks):
    blocks = [(protein("mtMAM"), 200), (SLOW, 100), (protein("WAG", rate=2), 200)] * 2
    alignment, _, sites = simulated_blocks([*blocks, (SLOW, 1), (protein("LG"), 1)])
    choice = chosen(alignment, sites)
    assert [subset.model.name for subset in choice.subsets] == ["mtMAM", "JC", "WAG"]
    for subset in choice.subsets:
        alphabet = AMINO_ACIDS if subset.model.table else NUCLEOTIDES
        assert alignment.take(subset.sites).alphabets == [alphabet]


def test_the_doublet_model_wins_only_where_the_pairs_are_real(simulated_blocks):
    stems = replace(TRANSITIONS, frequencies=WATSON_CRICK, d=5.0)
    alignment, _, (loops, paired, plain) = simulated_blocks(
        [(TRANSITIONS, 100), (stems, 150), (FAST, 300)]
    )
    choice = chosen(alignment, [np.append(loops, paired), plain], np.append(paired, plain))
    assert [subset.model.name for subset in choice.subsets] == ["doublet+G", "K80"]
    assert choice.pairs.ravel().tolist() == paired.tolist()
    assert choice.doublet_gains[0,] > 50 > -50 > choice.doublet_gains[1,]


@pytest.mark.parametrize("merge", [False, True])
def test_weak_subsets_get_small_models_and_a_notice(simulated_blocks, merge):
    blocks = [(TRANSITIONS, 400), (FAST, 2), (replace(SLOW, rate=0.0), 60), (FAST, 80), (FAST, 40)]
    alignment, _, sites = simulated_blocks(blocks)
    lacking = alignment.codes[:, sites[3]]
    alignment.codes[:, sites[3]] = np.where(lacking == 4, 1, lacking)
    alignment.codes[:, sites[4]] = GAP
    choice = chosen(alignment, sites, merge=merge)
    assert choice.fit.converged
    assert math.isfinite(choice.score("bic"))
    notices = " ".join(choice.cautions())
    for notice in ("30 sites: s1.", "No site varies: s2, s4.", "A base never occurs: s3."):
        assert notice in notices
    if merge:
        assert {(1,), (4,)}.isdisjoint(groups_of(choice))
    else:
        assert [choice.subsets[n].model.name for n in (1, 2, 4)] == ["JC"] * 3


def test_the_outcome_depends_neither_on_cores_nor_on_interruptions(simulated_blocks, monkeypatch):
    monkeypatch.setattr(merging, "_BATCH", 4)
    alignment, _, sites = simulated_blocks([(own, 80) for own, _ in THREE * 3])
    states = []
    whole = chosen(alignment, sites, save=states.append)
    for state in states[:12]:
        text = json.dumps(state.as_dict(), default=np.ndarray.tolist)
        resumed = chosen(
            alignment, sites, cores=3, saved=Scheme.from_dict(json.loads(text), alignment.taxa)
        )
        assert resumed.path()["action"].equals(whole.path()["action"])
        assert groups_of(resumed) == groups_of(whole)
        assert resumed.score("bic") == pytest.approx(whole.score("bic"), abs=0.01)
