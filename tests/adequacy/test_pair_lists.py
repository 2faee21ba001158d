import itertools

import numpy as np
import pytest

from revwrap.adequacy import pair_scores
from revwrap.adequacy.epistasis import most_informative_partners, mutual_information_summary
from revwrap.adequacy.pair_lists import matched, q_values, stacking_bonuses
from revwrap.adequacy.pair_scores import Scored, searched_columns
from revwrap.data.alignment import MISSING


def scored(scores):
    return Scored(
        np.array(list(scores), int).reshape(-1, 2), np.array(list(scores.values()), float)
    )


def as_dict(found):
    return dict(zip(map(tuple, found.pairs.tolist()), found.scores, strict=True))


def test_a_column_keeps_only_its_best_free_partner():
    found = matched(scored({(0, 1): 5, (1, 2): 9, (0, 3): 2, (2, 3): 7}))
    assert list(as_dict(found).items()) == [((1, 2), 9), ((0, 3), 2)]


def test_q_values_count_only_the_false_pairs_that_could_have_been_listed():
    listed = scored({(0, 1): 10, (2, 3): 6, (4, 5): 4})
    # Column 0 has a better partner than (0, 7). The pair (2, 3) is no rival to itself.
    null = scored({(0, 7): 8, (6, 7): 6, (2, 3): 5, (8, 9): 4, (6, 9): 4.5, (7, 8): 1})
    q = q_values(listed, [null] + [scored({})] * 8, 10)
    np.testing.assert_allclose(q, [0.1, 0.2 / 2, 0.5 / 3])


def test_sure_stacked_pairs_do_not_carry_a_doubtful_lone_one():
    helix = {(n, 39 - n): 20 for n in range(19)}
    listed, null = scored(helix | {(40, 41): 3}), [scored({(42, 43): 4}), scored({})] * 20
    assert q_values(listed, null, 44)[-1] < 0.05
    q = q_values(listed, null, 44, scored(helix).pairs)
    assert q[-1] == pytest.approx(21 / 41)
    assert q[:-1].max() < 0.01


def test_a_helix_passes_over_insertions_and_ends_at_the_edges():
    bases = np.zeros((4, 12), dtype=np.uint8)
    bases[1:, 1] = MISSING
    even = np.log(24)
    bonuses = stacking_bonuses(scored({(0, 11): 50, (4, 5): even, (7, 9): -3}), bases)
    assert as_dict(bonuses) == pytest.approx({(2, 10): np.log(13), (3, 6): np.log(7)})


@pytest.mark.parametrize(("taxa", "symbols"), [(12, 4), (12, 5), (70, 5)])
def test_each_column_gets_its_most_informative_partner(taxa, symbols):
    bases = np.random.default_rng(taxa).integers(symbols, size=(taxa, 9), dtype=np.uint8)
    bases[:, 2] %= 2
    bases[:, 5] %= 3
    table = np.full((9, 9), -1.0)
    for pair in itertools.permutations(range(9), 2):
        table[pair] = mutual_information_summary(bases[:, pair])[0]
    partners, information = most_informative_partners(bases)
    np.testing.assert_allclose(information, table.max(axis=1))
    np.testing.assert_allclose(information, table[range(9), partners])


def test_the_most_variable_columns_are_searched(monkeypatch):
    columns = [[0, 0, 0, 0, 4, 4], [0, 0, 0, 1, 4, 4], [0, 0, 0, 0, 1, 2], [0, 0, 1, 1, 2, 3]]
    bases = np.array(columns, dtype=np.uint8).T
    assert searched_columns(bases).tolist() == [2, 3]
    monkeypatch.setattr(pair_scores, "MOST_COLUMNS", 1)
    assert searched_columns(bases).tolist() == [3]
