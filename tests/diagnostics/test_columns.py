import pandas as pd
import pytest

from revwrap.data.chain import Chain, elements
from revwrap.diagnostics.columns import with_our_names
from revwrap.errors import InputError


def renamed(columns, chosen=None):
    values = pd.DataFrame([range(1, len(columns) + 1)], columns=columns, dtype=float)
    return with_our_names(Chain(values), chosen).values.iloc[0].to_dict()


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        (["LnL", "pinvar", "r(C<->T)", "pi(G)"], ["Likelihood", "p_inv", "er[5]", "pi[3]"]),
        (["alpha_cytb", *elements("sf_cytb", 4)], ["alpha", *elements("pi", 4)]),
        (["alpha_cytb", "alpha_cox2", "alpha[1]"], ["alpha_cytb", "alpha_cox2", "alpha[1]"]),
        (elements("pi", 5), elements("pi", 5)),
    ],
)
def test_only_unambiguous_names_are_recognised(theirs, ours):
    assert list(renamed(theirs)) == ours


def test_ratios_become_exchangeabilities():
    row = renamed(["TL", "kappa_AG", "kappa_CT"])
    assert [9 * row[name] for name in elements("er", 6)] == pytest.approx([1, 2, 1, 1, 3, 1])


def test_a_chosen_name_wins():
    row = renamed(["alpha", "g", "A", "C", "G", "T"], {"alpha": "g", "pi": "A,C,G,T"})
    assert (row["alpha"], row["alpha (logged)"], row["pi[4]"]) == (2, 1, 6)
    with pytest.raises(InputError, match="no such 6 columns"):
        renamed(["g"], {"er": "g"})
    with pytest.raises(InputError, match="'beta' is not one of"):
        renamed(["g"], {"beta": "g"})
