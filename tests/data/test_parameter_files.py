import numpy as np
import pytest
from hypothesis import given

from revwrap.data.parameter_files import parameter_values, read_parameters, write_parameters
from revwrap.data.parameters import Parameters
from revwrap.errors import InputError
from tests.data.strategies import damaged_copies, seeds

TEXT = "frequencies = [1, 1, 2, 4]\nalpha = 2\np_invariant = 0.25\n"


def test_vectors_are_divided_by_their_sums_and_unused_keys_may_be_absent(saved):
    assert parameter_values(read_parameters(saved(TEXT))) == {
        "exchangeabilities": [1 / 6] * 6,
        "frequencies": [0.125, 0.125, 0.25, 0.5],
        "alpha": 2,
        "p_invariant": 0.25,
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("shape = 1", "unknown key 'shape'.*alpha"),
        ("alpha = 0", "above 0"),
        ("alpha = nan", "above 0"),
        ("alpha = true", "above 0"),
        ("d = -1", "0 or more"),
        ("p_invariant = 1", "up to"),
        ("frequencies = [1, 2, 3]", "list of 4"),
        ("frequencies = [1, 2, 3, 0]", "above 0"),
        ("alpha: 1", "line 1"),
    ],
)
def test_bad_parameters(saved, text, message):
    with pytest.raises(InputError, match=f"input.txt: .*{message}"):
        read_parameters(saved(text))


@given(seeds)
def test_round_trip(saved, seed):
    draw = np.random.default_rng(seed).random
    parameters, path = Parameters(draw(6), draw(4), draw(), draw(), draw(16), draw()), saved("")
    write_parameters(parameters, path)
    copy = parameter_values(read_parameters(path))
    for key, value in parameter_values(parameters).items():
        assert copy[key] == pytest.approx(value, rel=1e-14)


def test_damage_gives_parameters_or_our_error(saved):
    refused = 0
    for copy in damaged_copies(TEXT, 300):
        try:
            assert read_parameters(saved(copy)).frequencies.min() > 0
        except InputError:
            refused += 1
    assert refused
