import numpy as np
import pytest
from scipy import linalg, stats

from revwrap.data.parameters import Parameters
from revwrap.errors import InputError
from revwrap.models.model import SCHEMES, Model
from revwrap.models.rates import double_share, gamma_rates, rate_matrix, transition_matrices

# The paper's simulation parameters, and the preliminary ones behind the shares that it prints.
SIMULATED = Parameters(
    [1010, 1951, 1006, 1087, 3627, 1318],
    doublet_frequencies=[
        *(160, 198, 205, 1626, 195, 165, 1939, 119),
        *(96, 2457, 245, 501, 1163, 143, 584, 203),
    ],
)
PRELIMINARY = Parameters(
    [110, 187, 107, 116, 366, 114],
    doublet_frequencies=[
        *(1745, 2179, 2310, 15400, 1920, 2119, 18400, 1484),
        *(1476, 24500, 2152, 5001, 12200, 1751, 5221, 2157),
    ],
)


@pytest.mark.parametrize(
    ("values", "shares"),
    [
        (SIMULATED, [0.118210, 0.349054, 0.682025, 0.996284]),
        (PRELIMINARY, [0.112185, 0.335743, 0.669067, 0.996059]),
    ],
)
def test_the_share_of_double_substitutions(values, shares):
    vectors = values.exchangeabilities, values.doublet_frequencies
    found = [double_share(*vectors, d) for d in (0.5, 2.0, 8.0, 1000.0)]
    assert found == pytest.approx(shares, abs=5e-7)


@pytest.mark.parametrize("alpha", [0.05, 0.3451, 1.0, 40.0])
def test_gamma_rates_are_the_means_of_the_quartiles(alpha):
    gamma = stats.gamma(alpha, scale=1 / alpha)
    limits = gamma.ppf([0, 0.25, 0.5, 0.75, 1 - 1e-15])
    means = [4 * gamma.expect(lb=limits[i], ub=limits[i + 1]) for i in range(4)]
    assert gamma_rates(alpha) == pytest.approx(means, rel=1e-6, abs=1e-10)


def test_transition_matrices_are_matrix_exponentials():
    frequencies, times = SIMULATED.doublet_frequencies, np.array([0.0, 1e-7, 0.3, 80.0])
    matrix = rate_matrix(SIMULATED.exchangeabilities, frequencies, 2.0)
    expected = [linalg.expm(matrix * time) for time in times]
    np.testing.assert_allclose(
        transition_matrices(matrix, frequencies, times), expected, atol=1e-12
    )


def test_every_model_reads_back_from_its_name():
    models = [Model(scheme, equal, equal) for scheme in SCHEMES for equal in (True, False)]
    assert len(set(SCHEMES)) == 203
    assert all(Model.parse(model.name) == model for model in models)
    assert Model.parse("hky85 + G4 + I") == Model("010010", invariant=True)


@pytest.mark.parametrize("name", ["", "WAGG", "GTR+G+G", "021345"])
def test_an_unknown_model_is_refused_with_the_choices(name):
    with pytest.raises(InputError, match=r"Unknown model .* HKY"):
        Model.parse(name)


def test_another_number_of_gamma_categories_is_refused_by_name():
    with pytest.raises(InputError, match=r"has \+G8.* Use \+G\."):
        Model.parse("GTR+G8")
