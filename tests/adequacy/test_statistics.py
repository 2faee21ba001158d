import itertools
import math
from collections import Counter

import numpy as np
import pytest
import scipy.stats
from dendropy import DnaCharacterMatrix
from dendropy.calculate import popgenstat
from hypothesis import given
from hypothesis import strategies as st

from revwrap.adequacy.descriptive import descriptive_statistics
from revwrap.adequacy.epistasis import MAX_PATTERNS, epistasis_statistics
from revwrap.adequacy.predictive import PredictiveTest, predictive_tests
from revwrap.data.alignment import NO_STATE
from revwrap.data.alignment_files import read_alignment
from revwrap.errors import InputError


def as_bases(*rows):
    return np.array([["ACGT".find(symbol) % 256 for symbol in row] for row in rows], dtype=np.uint8)


def random_bases(seed, taxa, sites, missing, states=4):
    """Columns of one state or more, some of them repeated."""
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet(np.full(states, 0.3), size=sites)
    bases = np.column_stack([rng.choice(states, size=taxa, p=share) for share in shares])
    bases[rng.random(bases.shape) < missing] = NO_STATE
    return bases[:, rng.integers(sites, size=sites)].astype(np.uint8)


def described(bases):
    return descriptive_statistics(bases, np.ones(bases.shape[1], dtype=bool))


def plain_information(first, second):
    seen = [(x, y) for x, y in zip(first, second, strict=True) if NO_STATE not in (x, y)]
    left, right = Counter(x for x, _ in seen), Counter(y for _, y in seen)
    return sum(
        count / len(first) * math.log(count * len(seen) / (left[x] * right[y]))
        for (x, y), count in Counter(seen).items()
    )


@pytest.mark.parametrize(
    ("name", "mi_max", "mi_kurtosis", "g93"),
    [
        ("cells/iid32_epi32_d2.fasta", 0.6238594389, 7.4489550436, -212.02461878),
        ("cells/iid208_epi192_d2.fasta", 0.8065097956, 11.0147510788, -1774.83598236),
        ("cells/iid400_epi400_d8.fasta", 1.2025167134, 7.4119182791, -3870.09314450),
        ("paper/tunicate50.fasta", 0.9698312262, 23.8216284314, -6154.33280636),
    ],
)
def test_reference_values(real_data, name, mi_max, mi_kurtosis, g93):
    found = epistasis_statistics(read_alignment(real_data / name).states)
    expected = {"g93": g93, "mi_max": mi_max, "mi_kurtosis": mi_kurtosis}
    assert found == pytest.approx(expected, abs=1e-8)


@given(
    seed=st.integers(0, 10**6),
    taxa=st.sampled_from([2, 5, 32, 63, 64, 65, 128, 200]),
    sites=st.integers(2, 14),
    missing=st.sampled_from([0, 0.1, 0.7]),
    states=st.sampled_from([2, 4, 20]),
)
def test_epistasis_statistics_match_their_definitions(seed, taxa, sites, missing, states):
    bases = random_bases(seed, taxa, sites, missing, states)
    columns = list(map(tuple, bases.T.tolist()))
    information = [plain_information(*pair) for pair in itertools.combinations(columns, 2)]
    kurtosis = scipy.stats.kurtosis(information) if np.ptp(information) > 1e-12 else math.nan
    g93 = sum(count * math.log(count / sites) for count in Counter(columns).values())
    expected = {"g93": g93, "mi_max": max(information), "mi_kurtosis": kurtosis}
    assert epistasis_statistics(bases) == pytest.approx(expected, abs=1e-7, nan_ok=True)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [("AA", "AA"), ("--", "--"), ("A", "C"), ("AC", "--")])
def test_degenerate_alignments_give_nan_without_warnings(rows):
    bases = as_bases(*rows)
    assert math.isnan(epistasis_statistics(bases)["mi_kurtosis"])
    assert math.isnan(described(bases)["tajima_d"])


def test_too_many_patterns_are_refused_at_once():
    bases = np.random.default_rng(1).integers(4, size=(30, MAX_PATTERNS + 9), dtype=np.uint8)
    with pytest.raises(InputError, match="--sites"):
        epistasis_statistics(bases)


def test_descriptive_statistics_match_dendropy_and_scipy():
    bases = random_bases(1, taxa=12, sites=130, missing=0)
    rows = {f"t{i}": "".join("ACGT"[base] for base in row) for i, row in enumerate(bases)}
    matrix = DnaCharacterMatrix.from_dict(rows)
    differences = [np.sum(a != b) for a, b in itertools.combinations(bases, 2)]
    gc = [(row.count("C") + row.count("G")) / 130 for row in rows.values()]
    table = [[row.count(base) for base in "ACGT"] for row in rows.values()]
    assert described(bases) == pytest.approx(
        {
            "invariant_sites": 130 - popgenstat.num_segregating_sites(matrix),
            "segregating_sites": popgenstat.num_segregating_sites(matrix),
            "watterson_theta": popgenstat.wattersons_theta(matrix),
            "tajima_pi": popgenstat.average_number_of_pairwise_differences(matrix),
            "tajima_d": popgenstat.tajimas_d(matrix),
            "pairwise_differences_min": min(differences),
            "pairwise_differences_max": max(differences),
            "gc_min": min(gc),
            "gc_max": max(gc),
            "gc_mean": np.mean(gc),
            "gc_variance": np.var(gc, ddof=1),
            "composition_chi_square": scipy.stats.chi2_contingency(table).statistic,
        }
    )


def test_descriptive_statistics_leave_out_missing_cells():
    found = described(as_bases("AC-G", "A--T", "AG-T"))
    assert (found["invariant_sites"], found["segregating_sites"]) == (1, 2)
    assert (found["pairwise_differences_min"], found["pairwise_differences_max"]) == (0, 2)
    assert found["watterson_theta"] == pytest.approx(1 + 1 / 1.5)
    assert found["tajima_pi"] == pytest.approx(1 + 2 / 3)
    assert (found["gc_min"], found["gc_max"]) == pytest.approx((0, 2 / 3))


def test_a_mixed_alignment_has_each_alphabets_composition_apart():
    bases, residues = random_bases(1, 12, 90, 0), random_bases(2, 12, 400, 0, states=20)
    both = np.hstack([bases, residues])
    found = descriptive_statistics(both, np.arange(490) < 90)
    tables = [
        [np.bincount(row, minlength=own.max() + 1) for row in own] for own in (bases, residues)
    ]
    chi_square = sum(scipy.stats.chi2_contingency(table).statistic for table in tables)
    assert found["composition_chi_square"] == pytest.approx(chi_square)
    assert found["gc_mean"] == pytest.approx(np.isin(bases, (1, 2)).mean())
    assert found["pairwise_differences_max"] == (both[:, None] != both).sum(axis=2).max()
    assert "gc_mean" not in descriptive_statistics(residues, np.zeros(400, dtype=bool))


def test_p_value_is_the_upper_tail_with_rounding_ties_and_without_undefined_replicates():
    test = PredictiveTest(0.1 + 0.2, np.array([0.1, 0.2, 0.3, 0.6, math.nan]))
    assert (test.p_value, test.p_lower) == (3 / 5, 4 / 5)
    assert test.effect_size == pytest.approx(0.05 / np.std([0.1, 0.2, 0.3, 0.6], ddof=1))
    assert math.isnan(PredictiveTest(math.nan, np.ones(9)).p_value)
    assert math.isnan(PredictiveTest(2.0, np.ones(9)).effect_size)


def test_threads_keep_every_replicate_in_order():
    replicates = [random_bases(seed, 9, 12, 0) for seed in range(29)]
    alone, shared = (predictive_tests(replicates[0], replicates, cores=n) for n in (1, 3))
    assert len(shared["g93"].simulated) == 29
    np.testing.assert_array_equal(alone["mi_max"].simulated, shared["mi_max"].simulated)
