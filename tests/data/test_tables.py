import pandas as pd
import pytest

from revwrap.data.tables import numbers, parse_table, write_table
from revwrap.data.writing import replacing, write_text
from revwrap.errors import InputError, RevwrapError
from tests.data.strategies import damaged_copies

SPELLINGS = [
    "n,y\n1,0.5\n2,-3\n",
    "My results, 2024\n\nY ; N\n0,5 ; 1\n;\n-3 ; 2\n",
    "n;y\n1.000;0.5\n2.000;-3\n",
    "n;y;unused\n1;0,5;2.345\n2;-3;1.702\n",
    '"n" "y"\n"a" 1 0.5\n"b" 2 -3\n',
    "# n y\nn\ty\t\n1\t5e-1\t\nn\ty\t\n2.0\t-3\n",
]


@pytest.mark.parametrize("text", SPELLINGS)
def test_every_spelling_gives_the_same_numbers(text):
    table = parse_table(text, ["n", "y"])
    assert [numbers(table[name]).tolist() for name in "ny"] == [[1, 2], [0.5, -3]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n\ty\n1\t1,234\n", "line 2 has '1,234' under y"),
        ("n;y\n1;0,5\n2;1.000\n", "line 3 has '1.000 .thousands or"),
        ("n,y\n1,2\n3\n", "line 3 has 1 cells"),
        ("n,y,y\n1,2,3\n", "two columns are headed 'y'"),
    ],
)
def test_bad_tables(text, message):
    with pytest.raises(InputError, match=message):
        numbers(parse_table(text, ["n", "y"])["y"])


@pytest.mark.parametrize("text", SPELLINGS)
def test_damage_gives_numbers_or_our_error(text):
    refused = 0
    for copy in damaged_copies(text, 100):
        try:
            table = parse_table(copy, ["n", "y"])
            assert table is None or numbers(table["y"]).dtype.kind in "if"
            assert table is None or len(numbers(table["y"])) == len(table)
        except InputError:
            refused += 1
    assert refused


def test_text_never_becomes_a_formula_and_numbers_stay_numbers(tmp_path):
    table = pd.DataFrame({"=name": ["=1+1", " @x", "a,b"], "value": [-1.5, 2, 3]})
    write_table(table, tmp_path / "table.csv")
    expected = "'=name,value\n'=1+1,-1.5\n' @x,2.0\n\"a,b\",3.0\n"
    assert (tmp_path / "table.csv").read_text() == expected


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def fill_the_disk():
        with replacing(tmp_path / "file") as scratch:
            scratch.write_text("half")
            raise OSError(28, "No space left on device")

    write_text(tmp_path / "file", "old")
    with pytest.raises(RevwrapError, match="No space left"):
        fill_the_disk()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
