from pathlib import Path

import numpy as np
import pytest

from revwrap.data.parameter_files import read_parameters, read_toml
from revwrap.errors import InputError
from revwrap.study.grid import Cell, plan_cells
from revwrap.study.study_file import read_study
from tests.data.strategies import damaged_copies

ANALYSIS = Path(__file__).parents[2] / "analysis"


def papers_cells(name="paper.toml"):
    return plan_cells(read_toml(ANALYSIS / name)["grid"], 1)


def test_the_papers_grid():
    cells = papers_cells()
    assert len({cell.name for cell in cells}) == 3375
    assert set(papers_cells("revbayes_cells.toml")) < set(cells)


def test_the_papers_design(real_data):
    design, _ = read_study(ANALYSIS / "paper.toml", real_data / "paper")
    theirs = read_parameters(real_data / "paper/parameters.toml")
    for name in ("exchangeabilities", "frequencies", "alpha", "doublet_frequencies"):
        assert np.allclose(getattr(design.parameters, name), getattr(theirs, name))
    assert design.tree.length == pytest.approx(4.5828, abs=1e-4)
    assert (design.predictive_replicates, design.sampling.run_count) == (102, 2)


def test_the_first_tenth_of_a_study_spans_its_grid():
    first = papers_cells()[:340]
    assert np.unique([cell.d for cell in first], return_counts=True)[1].tolist() == [68] * 5
    assert len({(cell.n_i // 136, cell.n_e // 136) for cell in first}) == 9


def test_particular_cells_and_replicates(study_file):
    grid = "[{ d = 2, n_i = 4, n_e = 6 }, { d = 2.0, n_i = [4], n_e = 6 }]"
    _, cells = read_study(study_file(grid=grid, replicates=2))
    assert cells == [Cell(2, 4, 6, 1), Cell(2, 4, 6, 2)]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tree": None}, "needs tree"),
        ({"tree": '"absent.tre"'}, "absent.tre: cannot be read"),
        ({"tree": '"paper:other.tre"'}, "no file 'other.tre'"),
        ({"pairings": "true"}, "unknown key 'pairings'"),
        ({"pairing": '"no"'}, "true or false"),
        ({"replicates": 0}, "replicates must be from 1"),
        ({"runs": 1}, "2 or more"),
        ({"engine": '"mrbayes"'}, "revbayes or native"),
        ({"model": '"doublet+G"'}, "where n_e is 0"),
        ({"parameters": "{ alpha = 1 }"}, "need doublet_frequencies"),
        ({"grid": "{ d = 1, n_i = 4 }"}, "needs d, n_i and n_e"),
        ({"grid": "{ d = 1, n_i = 4, n_e = 3 }"}, "cannot be 3"),
        ({"grid": "{ d = nan, n_i = 4, n_e = 2 }"}, "d must be numbers"),
        ({"grid": "{ d = 1, n_i = 0, n_e = 0 }"}, "no cell"),
        ({"grid": "{ d = 1, n_i = { from = 0, to = 9 }, n_e = 0 }"}, "step = 16"),
        (
            {"grid": "{d = 1, n_i = {from=0, to=9000, step=1}, n_e = {from=0, to=9000, step=2}}"},
            "limit of 1,000,000",
        ),
    ],
)
def test_bad_studies(study_file, changes, message):
    with pytest.raises(InputError, match=f"study.toml: .*{message}"):
        read_study(study_file(**changes))


def test_damage_gives_a_study_or_our_error(study_file):
    path, refused = study_file(), 0
    for copy in damaged_copies(path.read_text(), 300):
        path.write_text(copy, "utf-8")
        try:
            assert read_study(path)[1]
        except InputError:
            refused += 1
    assert refused
