from dataclasses import replace

import pytest

import revwrap
from revwrap.data.parameter_files import read_parameters

LOOPS = -6379.692115


@pytest.mark.parametrize("scorer", ["reference", "native", "revbayes"])
@pytest.mark.parametrize(
    ("file", "structure", "changes", "expected"),
    [
        ("loop_50.nex", None, {}, LOOPS),
        ("loop_50.nex", None, {"p_invariant": 0.2}, -6380.640480),
        ("tunicate50.fasta", None, {}, -11031.097501),
        ("tunicate50.fasta", "tunicate50.pairs.tsv", {}, -10213.286969),
        ("loop_50.nex", "pair_50.nex", {}, LOOPS - 3825.142985),
        ("pair_50.nex", None, {"d": 0.0}, -3895.933402),
        ("pair_50.nex", None, {"d": 0.5}, -3826.184556),
        ("pair_50.nex", None, {"d": 0.65}, -3825.142985),
        ("pair_50.nex", None, {"d": 2.0}, -3859.642625),
        ("pair_50.nex", None, {"d": 8.0}, -4030.806031),
        ("pair_50.nex", None, {"d": 1000.0}, -5668.652825),
    ],
)
def test_each_scorer_gives_the_values_of_the_authors_rev_model(
    real_data, request, scorer, file, structure, changes, expected
):
    if scorer == "revbayes":
        request.getfixturevalue("rb")
    paper = real_data / "paper"
    found = revwrap.loglik(
        paper / file,
        structure=structure and paper / structure,
        tree=paper / "simulation_tree_tunicates.tre",
        params=replace(read_parameters(paper / "parameters.toml"), **changes),
        model="doublet+G" if "d" in changes else None,
        engine=scorer,
    )
    assert found.log_likelihood == pytest.approx(expected, abs=1e-6)
