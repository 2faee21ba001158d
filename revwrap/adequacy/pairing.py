"""The pairing test, and the search for the pairs themselves. docs/pairing.md gives the method."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from revwrap.adequacy.column_null import SHORTEST_BRANCH, column_replicates
from revwrap.adequacy.pair_lists import (
    FALSE_DISCOVERY_RATE,
    are_among,
    informative_pairs,
    matched,
    occupied_sites,
    q_values,
    scores_of,
    stacking_bonuses,
)
from revwrap.adequacy.pair_scores import (
    GENERIC_STEMS,
    MOST_COLUMNS,
    PairScorer,
    Scored,
    Stems,
    distinct_pairs,
    minority_counts,
    searched_columns,
)
from revwrap.adequacy.predictive import PredictiveTest
from revwrap.data.alignment import MISSING, NO_PAIRS, Alignment, Pairs
from revwrap.data.arrays import Bases, Floats
from revwrap.data.structure_files import format_dot_bracket
from revwrap.errors import InputError
from revwrap.models.analysis import Analysis
from revwrap.runs.samples import Sample
from revwrap.runs.seeds import derive_seeds

_REPLICATES_PER_TREE = 34
_MOST_TREES = 20
_PAIRED_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Pairing:
    """`pairs` and `mi_pairs` list, best first and in the file's column numbers, the discoveries.

    `known` is the structure that was given, if the model did not use it, and `known_test` its
    test. `unsearched` counts variable columns that were left out of a long alignment.
    """

    alignment: Alignment
    test: PredictiveTest
    pairs: pd.DataFrame
    mi_pairs: pd.DataFrame
    known: Pairs
    known_test: PredictiveTest | None
    trees: int
    unsearched: int

    @property
    def dot_bracket(self) -> str | None:
        """A symbol for each column of the file, or None if the pairs cross too often for that."""
        whole = self.alignment.file_codes
        width = max(self.alignment.columns.max(), 0 if whole is None else whole.shape[1])
        try:
            return format_dot_bracket(self.pairs[["i", "j"]].to_numpy() - 1, int(width))
        except InputError:
            return None

    def as_dict(self) -> dict[str, Any]:
        known = self.known_test and self.known_test.as_dict() | {"pairs": len(self.known)}
        return {
            "pairs": self.pairs.to_dict("records"),
            "mi_pairs": self.mi_pairs.to_dict("records"),
            "dot_bracket": self.dot_bracket,
            "known_structure": known,
            "unsearched_columns": self.unsearched,
        }


def pairing_test(analysis: Analysis, samples: Sequence[Sample], seed: int) -> PredictiveTest:
    """The test alone, as `search_pairs` gives it, with as many replicates as there are samples."""
    bases = _free_bases(analysis)
    sites, observed, simulated = occupied_sites(bases), [], []
    for tree in _trees(bases, samples, seed, GENERIC_STEMS):
        observed.append(_statistic(tree.scan(bases), sites))
        simulated += [_statistic(tree.scan(replicate), sites) for replicate in tree.replicates]
    return _test(bases, observed, simulated)


def search_pairs(
    analysis: Analysis,
    samples: Sequence[Sample],
    seed: int,
    known: Pairs = NO_PAIRS,
    cores: int = 1,
    advance: Callable[[float], None] = lambda replicates: None,
    stems: Stems = GENERIC_STEMS,
) -> Pairing:
    """The test, both lists and the test of `known`. A doublet model's own pairs are left out."""
    bases, alignment = _free_bases(analysis), analysis.alignment
    sites, trees = occupied_sites(bases), _trees(bases, samples, seed, stems)

    def averaged(pairs: Pairs) -> Scored:
        return Scored(pairs, np.mean([t.scorer.log_ratios(bases, pairs) for t in trees], axis=0))

    scans = [tree.scan(bases) for tree in trees]
    candidates = averaged(distinct_pairs(np.vstack([scan.pairs for scan in scans])))
    # Replicates get the data's bonuses, so that a false pair at the end of a true helix is counted.
    bonuses = stacking_bonuses(matched(candidates), bases)
    listed = matched(_with_bonuses(candidates, averaged(bonuses.pairs).scores, bonuses))
    stopped = False

    def measure(tree: _SampledTree) -> Iterator[tuple[float, float, Scored, Scored]]:
        for replicate in tree.replicates:
            if stopped:
                return
            scan = tree.scan(replicate)
            ratios = tree.scorer.log_ratios(replicate, np.vstack([known, bonuses.pairs]))
            yield (
                _statistic(scan, sites),
                _known_statistic(ratios[: len(known)]),
                _with_bonuses(scan, ratios[len(known) :], bonuses),
                informative_pairs(replicate),
            )
            advance(1)

    with ThreadPoolExecutor(cores) as pool:
        try:
            rows = list(itertools.chain(*pool.map(lambda tree: [*measure(tree)], trees)))
        finally:
            stopped = True  # or Ctrl-C would wait for every tree
    statistics, known_statistics, null_pairs, null_informative = zip(*rows, strict=True)

    def table(found: Scored, q: Floats, score: str, **more: Floats) -> pd.DataFrame:
        kept = q <= FALSE_DISCOVERY_RATE
        pairs = found.pairs[kept]
        changes = np.mean([t.scorer.substitutions(bases, pairs.ravel()) for t in trees], axis=0)
        columns = {
            "i": alignment.columns[pairs[:, 0]],
            "j": alignment.columns[pairs[:, 1]],
            score: found.scores[kept],
            **{name: values[kept] for name, values in more.items()},
            "substitutions_i": changes[::2],
            "substitutions_j": changes[1::2],
            "q_value": q[kept],
        }
        marks = {"in_structure": are_among(pairs, known)} if len(known) else {}
        return pd.DataFrame(columns | marks)

    informative = matched(informative_pairs(bases))
    q = q_values(listed, null_pairs, alignment.sites, bonuses.pairs)
    known_observed = np.mean([_known_statistic(t.scorer.log_ratios(bases, known)) for t in trees])
    return Pairing(
        alignment,
        _test(bases, [_statistic(scan, sites) for scan in scans], statistics),
        table(listed, q, "score", stacking=scores_of(listed.pairs, bonuses)),
        table(informative, q_values(informative, null_informative, alignment.sites), "mi"),
        known,
        PredictiveTest(float(known_observed), np.array(known_statistics)) if len(known) else None,
        len(trees),
        max(0, int((minority_counts(bases) > 1).sum()) - MOST_COLUMNS),
    )


class _SampledTree(NamedTuple):
    scorer: PairScorer
    replicates: Iterator[Bases]

    def scan(self, bases: Bases) -> Scored:
        pairs = self.scorer.candidates(bases)
        return Scored(pairs, self.scorer.log_ratios(bases, pairs))


def _trees(bases: Bases, samples: Sequence[Sample], seed: int, stems: Stems) -> list[_SampledTree]:
    """A few of the samples, which share the replicates, since each needs its own null fitted."""
    count = min(_MOST_TREES, math.ceil(len(samples) / _REPLICATES_PER_TREE))
    shares, trees = np.array_split(np.arange(len(samples)), count), []
    for share, own_seed in zip(shares, derive_seeds(seed, "pairing", count), strict=True):
        sample, rng = samples[share[len(share) // 2]], np.random.default_rng(own_seed)
        tree = sample.tree.binary()
        tree = dataclasses.replace(tree, lengths=np.maximum(tree.lengths, SHORTEST_BRANCH))
        replicates = column_replicates(bases, tree, sample.values[0], len(share), rng)
        trees.append(_SampledTree(PairScorer(tree, sample.values[0], stems), replicates))
    return trees


def _free_bases(analysis: Analysis) -> Bases:
    bases = np.ascontiguousarray(analysis.alignment.bases)
    bases[:, analysis.pairs] = MISSING
    return bases


def _test(bases: Bases, observed: Sequence[float], simulated: Sequence[float]) -> PredictiveTest:
    testable = len(searched_columns(bases)) > 1
    return PredictiveTest(float(np.mean(observed)) if testable else math.nan, np.array(simulated))


def _statistic(scan: Scored, sites: int) -> float:
    """About the log Bayes factor for each column's having some small chance of a partner."""
    prior = math.log(_PAIRED_SHARE / sites)
    return float(np.logaddexp(0.0, matched(scan).scores + prior).sum())


def _known_statistic(log_ratios: Floats) -> float:
    """The log Bayes factor for a structure in which each pair is as likely wrong as right."""
    return float((np.logaddexp(0.0, log_ratios) - math.log(2.0)).sum())


def _with_bonuses(scan: Scored, stacked_ratios: Floats, bonuses: Scored) -> Scored:
    others = ~are_among(scan.pairs, bonuses.pairs)
    return Scored(
        np.vstack([scan.pairs[others], bonuses.pairs]),
        np.concatenate([scan.scores[others], stacked_ratios + bonuses.scores]),
    )
