import pytest

TREE = "((a:0.2,b:0.1):0.1,(c:0.3,d:0.1):0.05,(e:0.2,f:0.2):0.1);"
PARAMETERS = "{ alpha = 1, doublet_frequencies = [1,1,1,9,1,1,9,1,1,9,1,3,9,1,3,1] }"
SMALL = {
    "tree": '"tree.tre"',
    "parameters": PARAMETERS,
    "engine": '"native"',
    "preset": '"paper"',
    "generations": 60,
    "predictive_replicates": 20,
    "pairing": "false",
    "grid": "{ d = [0, 8], n_i = [0, 20], n_e = [0, 20] }",
}


@pytest.fixture
def study_file(tmp_path):
    """Write a study of six tiny cells, but for `changes`. None removes a key."""

    def write(**changes):
        (tmp_path / "tree.tre").write_text(TREE)
        lines = [
            f"{key} = {value}\n" for key, value in (SMALL | changes).items() if value is not None
        ]
        (tmp_path / "study.toml").write_text("".join(lines))
        return tmp_path / "study.toml"

    return write
