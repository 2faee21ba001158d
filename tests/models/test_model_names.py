import pytest

from revwrap.errors import InputError
from revwrap.models.amino_acids import TABLES
from revwrap.models.model import Model


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("GTR+F+G4", "GTR+G"),
        ("gtr+FO+IO+G4m", "GTR+I+G"),
        ("DNA", "GTR+G"),
        ("GTR+FQ", "SYM"),
        ("K2P", "K80"),
        ("JC+F", "F81"),
        ("TN+F", "TrN"),
        ("TNe", "TrNef"),
        ("K3Pu+F+I", "TPM1uf+I"),
        ("TPM2+F", "TPM2uf"),
        ("TIM+F", "TIM1"),
        ("TIM3e", "TIM3ef"),
        ("Jones+G4", "JTT+G"),
        ("MTREV24+G+F+I", "mtREV+F+I+G"),
    ],
)
def test_other_programs_spellings(spelling, name):
    assert Model.parse(spelling).name == name
    assert Model.parse(name) == Model.parse(spelling)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("GTR+F+R4", r"\+R4.*free-rate"),
        ("GTR+ASC_LEWIS", "ascertainment"),
        ("HKY+G8", "four categories"),
        ("LG+C60", "mixtures"),
        ("GTR+G+G4", "Unknown"),
        ("LG+FQ", "Unknown"),
        ("mtART", "Unknown.*mtMAM"),
    ],
)
def test_what_we_lack_is_refused_by_name(name, message):
    with pytest.raises(InputError, match=message):
        Model.parse(name)


@pytest.mark.parametrize("name", TABLES)
def test_every_table_is_whole(name):
    table = TABLES[name]
    assert (len(table.exchangeabilities), len(table.frequencies)) == (190, 20)
    assert min(table.frequencies) > 0
