from dataclasses import replace

import numpy as np
import pytest

from revwrap.data.chain import Chain
from revwrap.data.tree_traces import reorder_tips
from revwrap.diagnostics.comparison import compare_chains
from revwrap.errors import InputError
from tests.diagnostics.synthetic import make_runs, some_probabilities

PROBABILITIES = some_probabilities(15)


def two_sides(seed, other=PROBABILITIES):
    """They differ in length and in mixing, as two programs do."""
    rng = np.random.default_rng(seed)
    return make_runs(rng, PROBABILITIES, 4, 500, 0.3), make_runs(rng, other, 2, 1000, 0.85)


@pytest.mark.parametrize("seeds", [40, pytest.param(1000, marks=pytest.mark.long)])
def test_samples_of_one_posterior_agree(seeds):
    results = [compare_chains(*two_sides(seed)) for seed in range(seeds)]
    assert sum(not result.agrees for result in results) <= 1 + 0.015 * seeds
    for table in ("parameters", "splits"):
        z = np.concatenate([getattr(result, table)["z"] for result in results])
        assert z.std() == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize(("shift", "scale"), [(0.6, 1), (0, 1.7)])
def test_another_mean_or_spread_is_found(shift, scale):
    first, second = two_sides(1)
    moved = [
        replace(c, values=c.values.assign(alpha=c.values["alpha"] * scale + shift)) for c in second
    ]
    table = compare_chains(first, moved).parameters
    assert list(table.index[table["differs"]]) == ["alpha"]


def test_another_split_frequency_is_found():
    other = PROBABILITIES.copy()
    other[0] = np.roll(other[0], 1)
    result = compare_chains(*two_sides(2, other))
    assert not result.parameters["differs"].any()
    differing = set(result.splits.index[result.splits["differs"]])
    assert set() < differing <= {"t000, t001", "t000, t002", "t001, t002"}


def test_sides_that_are_certain_of_different_trees_disagree():
    rng = np.random.default_rng(3)
    sides = [make_runs(rng, np.tile(p, (4, 1)), 2, 200) for p in ([1, 0, 0], [0, 1, 0])]
    assert compare_chains(*sides).splits["differs"].tolist() == [True] * 8


def test_the_order_of_taxa_is_immaterial_but_their_names_are_not():
    first, second = two_sides(4)
    taxa = second[0].trees.taxa
    reordered = [replace(c, trees=reorder_tips(c.trees, taxa[::-1])) for c in second]
    assert compare_chains(first, reordered).splits.equals(compare_chains(first, second).splits)
    renamed = [replace(c, trees=replace(c.trees, taxa=("x", *taxa[1:]))) for c in second]
    assert not compare_chains(first, renamed).agrees


def test_fixed_values_are_compared_and_lone_columns_listed():
    first, second = two_sides(5)
    first = [Chain(c.values.assign(kappa=2.0, d=1.0)) for c in first]
    second = [Chain(c.values.assign(kappa=3.0, d=1.0).drop(columns="TL")) for c in second]
    result = compare_chains(first, second)
    assert list(result.parameters.index[result.parameters["differs"]]) == ["kappa"]
    assert result.unshared == ["TL"]


def test_the_digits_of_a_common_value_do_not_matter():
    first, second = (
        [Chain(c.values.assign(alpha=c.values["alpha"].clip(upper=sixth))) for c in side]
        for side, sixth in zip(two_sides(7), (1 / 6, 0.166667), strict=True)
    )
    assert compare_chains(first, second).agrees


def test_short_runs_are_weak_evidence_and_a_handful_of_samples_is_none():
    first, second = two_sides(6)
    result = compare_chains(first, [chain.take(slice(40)) for chain in second])
    assert (result.agrees, result.weak) == (True, True)
    with pytest.raises(InputError, match="3 samples"):
        compare_chains(first, [second[0].take(slice(3))])
