"""Posteriors with separate peaks, made of two halves that evolved on different trees."""

import contextlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from revwrap.data.alignment import Alignment
from revwrap.data.parameters import Parameters
from revwrap.data.splits import find_splits
from revwrap.data.tree import Tree, TreeSample
from revwrap.diagnostics.rules import RULES, MixingRule
from revwrap.engine import Sampling
from revwrap.likelihood.starting_tree import random_tree
from revwrap.models.analysis import Analysis
from revwrap.models.model import Model
from revwrap.native import resumable, sampler
from revwrap.native.clades import empty_atlas
from revwrap.native.engine import NativeEngine
from revwrap.native.run import Run
from revwrap.runs.peaks import missed_peak, scattered_trees
from revwrap.runs.posterior import judge, sample_posterior
from revwrap.runs.simulation import simulate_sites_and_pairs
from revwrap.settings import SamplingSettings
from tests.native.prior_draws import taxon_names

TAXA = taxon_names(14)
SETTINGS = SamplingSettings(cores=1)


def mirrored(extra=0):
    """The second half is the first with two distant clades' worth of names exchanged.

    So by symmetry the two peaks weigh the same, until the first half is `extra` sites longer.
    """
    rng = np.random.default_rng(3)
    tree = random_tree(TAXA, 1.0, rng)
    tree = replace(tree, lengths=np.append(rng.uniform(0.04, 0.1, len(tree.lengths) - 1), 0.0))
    bases = simulate_sites_and_pairs(NativeEngine(), tree, Parameters(), 1000 + extra, 0, 1)
    order = np.arange(len(TAXA))[::-1]
    alignment = Alignment.from_bases(TAXA, np.hstack([bases, bases[order, :1000]]))
    other = Tree(TAXA[::-1], tree.parents, tree.lengths).with_taxa(TAXA)
    return Analysis.of(alignment, Model.parse("JC")), tree, other


def mirror_frequencies(chains):
    """Of each frequent split, and of its image."""
    splits = find_splits([chain.trees for chain in chains])
    frequent = np.flatnonzero(splits.pooled > 0.2)
    images = [splits.having(side[::-1]).mean() for side in splits.sides(frequent)]
    return splits.pooled[frequent], np.array(images)


@pytest.fixture
def trapped(monkeypatch):
    """Start the runs on given trees, with no regrafts and no atlas to leap by."""

    def trap(*trees):
        def start(run):
            run.start_at(trees[int(run.rng.bit_generator.seed_seq.entropy) % len(trees)])
            run.status["regraft_chance"] = run.status["reconnect_chance"] = 0.0
            return run

        monkeypatch.setattr(Run, "start", start)
        monkeypatch.setattr("revwrap.native.run.tune_tours", lambda *_: None)
        monkeypatch.setattr(sampler, "learn_atlas", lambda _: empty_atlas(len(TAXA)))

    return trap


@pytest.mark.parametrize("seed", [1, 2])
def test_peaks_that_weigh_the_same_are_sampled_equally(seed):
    posterior = sample_posterior(NativeEngine(), mirrored()[0], SETTINGS, seed)
    assert posterior.convergence.converged
    frequencies, images = mirror_frequencies(posterior.chains)
    assert (frequencies < 0.7).sum() >= 8
    np.testing.assert_allclose(frequencies, images, atol=0.1)


def test_runs_that_share_an_atlas_but_cannot_leap_stop_and_name_taxa(monkeypatch, trapped):
    analysis, *trees = mirrored()
    learn = sampler.learn_atlas
    trapped(*trees)

    def useless(lessons):
        atlas = learn(lessons)
        return atlas._replace(guesses=atlas.guesses * 1000)

    monkeypatch.setattr(sampler, "learn_atlas", useless)
    monkeypatch.setattr(sampler, "_MOST_RELEARNING", 1)
    monkeypatch.setattr(sampler, "_COSTLY", 0)
    monkeypatch.setattr(sampler, "_COSTLY_FIRST", 100)
    posterior = sample_posterior(NativeEngine(), analysis, SETTINGS, 1)
    assert not posterior.convergence.converged
    assert posterior.history.generations == 1350
    verdict = judge(posterior.chains, "default", posterior.history)
    assert "came no closer as they grew, and they differ on the places of t" in verdict.verdict
    assert "times as long" not in verdict.advice


def test_a_better_peak_that_every_run_missed_blocks_convergence(trapped, monkeypatch):
    # With no regrafts the runs are slow even within their peak.
    monkeypatch.setitem(RULES, "default", MixingRule(rhat=1.1, ess=20))
    analysis, _, worse = mirrored(extra=40)
    settings = replace(SETTINGS, generations=600)
    trapped(worse)
    posterior = sample_posterior(NativeEngine(), analysis, settings, 1)
    assert posterior.convergence.verdict.startswith("Not converged: a search found a likely peak")
    assert len(posterior.convergence.problems) == 1


def test_starting_trees_cover_the_peaks_that_matter():
    def peaks(extra):
        analysis, *trees = mirrored(extra)
        starts = scattered_trees(analysis, Sampling((1, 2, 3, 4)))
        own, *rivals = (sides_of(group) for group in (starts, trees[:1], trees[1:]))
        return {len(start & rivals[0][0]) > len(start & rivals[1][0]) for start in own}

    assert peaks(0) == {True, False}
    assert peaks(40) == {True}


def sides_of(trees):
    samples = [TreeSample(TAXA, tree.parents[None], tree.lengths[None]) for tree in trees]
    found = (find_splits([sample]) for sample in samples)
    return [{(s ^ s[0]).tobytes() for s in own.sides(np.arange(len(own.pooled)))} for own in found]


def test_runs_on_the_best_peak_are_not_blocked():
    analysis = mirrored(extra=40)[0]
    chains = NativeEngine().sampler(analysis, Sampling((1, 2))).extend(300)
    assert [missed_peak(analysis, chains, seed) for seed in range(3)] == [None] * 3


def test_a_missed_peak_need_not_outweigh_the_one_that_the_runs_found():
    analysis, *trees = mirrored()
    chains = NativeEngine().sampler(analysis, Sampling((1, 2))).extend(300)
    first, other = sides_of(trees)
    on_one_peak = [
        chain.take(np.flatnonzero([len(s & first) > len(s & other) for s in sides_of(chain.trees)]))
        for chain in chains
    ]
    assert all(missed_peak(analysis, on_one_peak, seed) for seed in range(6))
    assert not any(missed_peak(analysis, chains, seed) for seed in range(6))


def test_relearning_gives_one_result_however_it_is_interrupted(tmp_path, monkeypatch):
    def open_sampler(folder=None):
        return NativeEngine().sampler(mirrored()[0], Sampling((1, 2), folder=folder))

    straight = open_sampler()
    straight.extend(40)
    assert straight.relearn(40, 100.0, ())
    take_lesson, calls = resumable.ResumableRun.take_lesson, iter(range(100))

    def failing(run, *arguments):
        if next(calls) % 2:
            raise KeyboardInterrupt
        take_lesson(run, *arguments)

    monkeypatch.setattr(resumable.ResumableRun, "take_lesson", failing)
    for _ in range(20):
        with contextlib.suppress(KeyboardInterrupt):
            resumed = open_sampler(tmp_path)
            found = resumed.extend(40)
            if resumed.schedule == straight.schedule:
                break
            resumed.relearn(40, 100.0, ())
    monkeypatch.undo()
    assert resumed.schedule.burnin == 200 + 40 + 120
    for one, other in zip(straight.extend(40), found, strict=True):
        pd.testing.assert_frame_equal(one.values, other.values, check_exact=True)
