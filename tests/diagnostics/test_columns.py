import pandas as pd
import pytest

from revwrap.data.chain import Chain, elements
from revwrap.diagnostics.columns import with_our_names
from revwrap.diagnostics.partition_columns import named_alike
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


def test_rates_relative_to_one_rate_and_beasts_names():
    ratios = renamed([f"r({a}<->{b})" for a, b in ["AC", "AG", "AT", "CG", "CT", "GT"]])
    assert [21 * ratios[name] for name in elements("er", 6)] == pytest.approx([1, 2, 3, 4, 5, 6])
    rates = ["rateAC", "rateAG", "rateAT", "rateCG", "rateGT"]
    beast = renamed([*rates, *(f"freqParameter.{i}" for i in range(1, 5))])
    assert [16 * beast[name] for name in elements("er", 6)] == pytest.approx([1, 2, 3, 4, 1, 5])
    assert [beast[name] for name in elements("pi", 4)] == [6, 7, 8, 9]


def test_mrbayes_partitions_take_our_names_in_order():
    def chain(columns):
        return Chain(pd.DataFrame([range(1, len(columns) + 1)], columns=columns, dtype=float))

    ours = ["Likelihood", "alpha_z", "rate_z", "alpha_a", "rate_a", "rate_p", "pi_p[2]", "er[2]"]
    theirs = ["LnL", "TL{all}", "alpha{1}", "alpha{2}", "m{2}", "pi(Arg){3}", "r(A<->G){1,2}"]
    (first,), (second,) = named_alike([chain(ours)], [chain(theirs)])
    assert list(first.values) == ours
    names = ["Likelihood", "TL", "alpha_z", "alpha_a", "rate_a", "pi_p[2]", "er[2]"]
    assert second.values.iloc[0].to_dict() == dict(zip(names, range(1, 8), strict=True))
