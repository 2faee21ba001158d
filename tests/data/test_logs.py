import gzip
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from revwrap.data.chain import Chain
from revwrap.data.logs import read_chains, write_chain
from revwrap.errors import InputError
from tests.data.strategies import damaged_copies, trees
from tests.data.test_newick import branches
from tests.data.test_tree_traces import sample_of

RECORDED = Path(__file__).parent / "recorded"
REVBAYES = RECORDED / "revbayes"
LOG = "Iteration\tLikelihood\talpha\n0\t-10.5\t0.125\n10\t-11.5\t0.250\n20\t-12.5\t0.375\n"


def table(name):
    return pd.read_csv(REVBAYES / name, sep="\t", index_col=0)


@pytest.mark.parametrize(
    "names",
    [
        ["."],
        ["hky_run_1.log", "hky_run_2.log"],
        ["hky_run_1.trees", "hky_run_2.log", "hky_run_2.trees", "hky_run_1.log"],
        ["hky.log", "hky.trees"],
        ["hky.log", "hky_run_1.log", "hky_run_2.log", "hky_run_1.log", "hky.trees"],
        ["hky_run_1.log", "hky_run_2.log", "stochastic_run_2.var", "stochastic_run_1.var"],
        ["hky_run_1.log", "hky_run_2.log", "chosen_run_1.json", "chosen_run_2.json"],
    ],
)
def test_every_way_to_name_two_runs_gives_those_runs(names):
    chains = read_chains([REVBAYES / name for name in names])
    assert len(chains) == 2
    for run, chain in enumerate(chains, start=1):
        logged = table(f"hky_run_{run}.log")
        assert chain.trace[list(logged)].to_numpy() == pytest.approx(logged.to_numpy(), rel=1e-5)
        assert len(chain) == 6
        assert chain.trees.lengths.sum(axis=1) == pytest.approx(chain.values["TL"], abs=1e-5)
        assert chain.trees.taxa == ("ant", "bee", "cod", "doe", "elk_2")
        assert chain.rooted_trees is None


@pytest.mark.parametrize("name", ["stochastic_run_1.var", "chosen_run_1.json"])
def test_vectors_in_one_cell_are_spread(name):
    (chain,) = read_chains(REVBAYES / name)
    assert chain.values["sf[3]"].tolist() == pytest.approx(
        table("hky_run_1.log")["sf[3]"][::2], 1e-5
    )


def test_mrbayes():
    chains = read_chains(RECORDED / "mrbayes")
    assert [list(chain.values.index) for chain in chains] == [[*range(0, 1001, 200)]] * 2
    assert chains[1].trees.lengths.sum(axis=1) == pytest.approx(chains[1].values["TL"], rel=1e-5)
    assert chains[1].trees.taxa == ("ant", "bee", "cod", "doe", "elk_2")


def test_beast(tmp_path):
    (tmp_path / "x.log").write_text(
        "# model\nstate\tjoint\t\n0\t-1\t\n4\t-2\t\n8\t-2\t\n10\t-3\t\n"
    )
    (tmp_path / "x-genes.trees").write_text(
        "#NEXUS\nBegin trees;\n\tTranslate\n\t\t1 'a; it''s',\n\t\t2 b,\n\t\t3 c\n\t\t;\n"
        "tree STATE_0 [&lnP=-1] = [&R] ((1:[&rate=1]1,2:1):1,3:2);\n"
        "tree STATE_10 [&lnP=-3] = [&R] ((1:1,3:1):2,2:3);\ntree STATE_20 = [&R] ((1:1,"
    )
    (chain,) = read_chains(tmp_path)
    assert chain.values["joint"].to_dict() == {0: -1, 10: -3}
    assert len(chain.trace) == 4
    assert branches(chain.rooted_trees[1])[frozenset(["a; it's", "c"])] == 2


@given(trees(), st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=4))
def test_written_chains_read_back(tmp_path_factory, tree, numbers):
    folder, tree = tmp_path_factory.mktemp("chain"), tree.binary()
    values = pd.DataFrame({"Likelihood": numbers, "er[1]": 0.5}, index=5 * np.arange(len(numbers)))
    write_chain(
        Chain(values, sample_of(*[tree] * len(numbers))), folder / "a.log", folder / "a.trees"
    )
    (chain,) = read_chains(folder)
    pd.testing.assert_frame_equal(chain.values, values, check_names=False, rtol=1e-11)
    assert branches(chain.trees[-1]) == pytest.approx(branches(tree), rel=1e-9)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + LOG.replace("\n", "\r\n"),
        LOG.replace("\n", "\t\n\n"),
        LOG.rstrip(),
        LOG.replace("\t", ","),
        LOG.replace("\t", "  "),
        LOG.replace("Iteration\tLikelihood", '"Iteration"\t"Likelihood"'),
        gzip.compress(LOG.encode()),
    ],
)
def test_logs_as_people_save_them(saved, content):
    (chain,) = read_chains(saved(content))
    assert chain.values.to_dict("list") == {
        "Likelihood": [-10.5, -11.5, -12.5],
        "alpha": [0.125, 0.25, 0.375],
    }


@pytest.mark.parametrize("name", ["hky_run_1.log", "hky_run_1.trees", "chosen_run_1.json"])
def test_a_torn_last_line_is_dropped_with_a_notice(saved, caplog, name):
    text = (REVBAYES / name).read_text()
    whole = len(read_chains(saved(text))[0])
    for cut in range(3, len(text.splitlines()[-1]), 5):
        caplog.clear()
        assert len(read_chains(saved(text[:-cut]))[0]) == whole - 1
        assert "cut short" in caplog.text


@pytest.mark.parametrize(
    ("resumed", "dropped"), [("10\t-7\t1\n20\t-8\t1\n", 2), ("3030\t0\t1\n40\t-8\t1\n", 1)]
)
def test_a_resumed_log_keeps_the_later_rows(saved, caplog, resumed, dropped):
    (chain,) = read_chains(saved(LOG + resumed))
    assert chain.values["Likelihood"].iloc[-1] == -8
    assert len(chain) == 5 - dropped
    assert f"dropped {dropped}" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LOG.partition("\n")[2], "line 1: the log has no header"),
        (LOG + LOG, "line 5: a second header"),
        (LOG.replace("0.250", "0.2.5"), "line 3, column alpha: '0.2.5' is not a number"),
        (LOG.replace(".", ","), "line 2, column Likelihood: '-10,5' has a decimal comma"),
        (LOG.replace("\t0.250", ""), "line 3: 2 columns, but the header has 3"),
        (LOG.partition("\n")[0], "holds no samples"),
        (">a\nACGT\n", "not an MCMC log"),
    ],
)
def test_faults_are_named_with_their_place(saved, content, message):
    with pytest.raises(InputError, match=f"input.txt.*{message}"):
        read_chains(saved(content))


def test_files_of_different_runs_are_not_paired(tmp_path):
    shutil.copy(REVBAYES / "hky_run_1.log", tmp_path / "a.log")
    shutil.copy(REVBAYES / "hky_run_2.trees", tmp_path / "a.trees")
    with pytest.raises(InputError, match="one run did not write both"):
        read_chains(tmp_path)
    with pytest.raises(InputError, match="not runs of one analysis"):
        read_chains([REVBAYES / "hky_run_1.log", RECORDED / "mrbayes/gtr.run2.p"])


def test_files_are_paired_by_their_contents_whatever_their_names(tmp_path):
    names = {"a.log": "1.log", "b.log": "2.log", "x.trees": "2.trees", "y.trees": "1.trees"}
    for name, source in names.items():
        shutil.copy(REVBAYES / f"hky_run_{source}", tmp_path / name)
    (tmp_path / "screen.log").write_text("Running MCMC\n")
    paired = [{file.name for file in chain.files} for chain in read_chains(tmp_path)]
    assert paired == [{"a.log", "y.trees"}, {"b.log", "x.trees"}]


@pytest.mark.parametrize(
    "name",
    [
        "revbayes/hky.trees",
        "revbayes/stochastic_run_1.var",
        "revbayes/chosen_run_1.json",
        "mrbayes/gtr.run1.t",
    ],
)
def test_damage_gives_our_error_or_samples(saved, name):
    accepted = 0
    for copy in damaged_copies((RECORDED / name).read_text(), 250):
        with suppress(InputError):
            for chain in read_chains(saved(copy)):
                assert len(chain)
            accepted += 1
    assert 0 < accepted < 250


@pytest.mark.parametrize("combined", ["model_mixed.log", "model_sequential.log"])
def test_real_combined_logs_hold_the_runs_beside_them(real_data, combined):
    folder = real_data / "revbayes-1.4.0/two_runs"
    for chain, alone in zip(read_chains(folder / combined), read_chains(folder), strict=True):
        assert np.array_equal(chain.values, alone.values[list(chain.values)])


def test_translated_names_keep_their_brackets(saved):
    text = "#NEXUS\nbegin trees;\ntranslate\n{};\ntree a = (1:1,2:1,(3:1,4:1):1);\nend;\n"
    (chain,) = read_chains(saved(text.format("1 A[1]_x, 2 \"B [x] b\", 3 'C,c' [why], 4 D")))
    assert chain.trees.taxa == ("A[1]_x", "B [x] b", "C,c", "D")
    with pytest.raises(InputError, match="'1 A a' where a number and a name"):
        read_chains(saved(text.format("1 A a, 2 B, 3 C, 4 D")))
