import json

import numpy as np
import pandas as pd
import pytest

import revwrap
from revwrap.data.alignment_files import write_nexus
from revwrap.data.chain import Chain
from revwrap.data.dataset import Part
from revwrap.data.partition_files import format_partitions
from revwrap.diagnostics.mixing import Mixing
from revwrap.report.blocks import Plot, as_text
from revwrap.report.citations import cited_in
from revwrap.report.methods import describe_model, describe_priors
from revwrap.report.partitions import partition_blocks, partition_sections
from revwrap.report.style import render_svg
from revwrap.runs.derived import partition_table, submodel_probabilities
from tests.revbayes.cases import joined, partitioned, small_analysis


def table_of(analysis, samples):
    return partition_table(analysis, Mixing([Chain(samples)]).parameters)


def test_the_table_counts_each_partitions_own_cells_and_reads_its_own_columns():
    a, c, g, gap, n = 1, 2, 4, 0, 15
    blocks = {
        "x y": np.array([[a, a, a], [a, c, a], [a, a | g, n], [gap, gap, n]], np.uint8),
        "z": np.full((4, 1), g, np.uint8),
    }
    analysis = joined(blocks, ["JC+G", "JC"])
    steps = np.arange(1.0, 102)
    samples = pd.DataFrame({"alpha_x_y": steps, "rate_x_y": steps / 100, "rate_z": steps / 10})
    table = table_of(analysis, samples)
    shown = ["sites", "variable_sites", "taxa", "missing", "rate", "alpha"]
    assert table.loc["x y", shown].tolist() == pytest.approx([3, 1, 3, 1 / 3, 0.51, 51])
    assert table.loc["z", shown].tolist() == pytest.approx([1, 0, 4, 0, 5.1, np.nan], nan_ok=True)
    (section,) = partition_sections(analysis, table)
    assert section.blocks[-1].to_dict("index") == {"x|y": {"lacks": 1, "which": "x y"}}


def test_two_hundred_partitions_stay_short_in_the_terminal_and_fit_one_figure():
    analysis = partitioned(*["JC+G"] * 200)
    draws = np.random.default_rng(1).gamma(9, size=(50, len(analysis.log_columns)))
    table = table_of(analysis, pd.DataFrame(draws, columns=analysis.log_columns))
    heading, shown = partition_blocks(table)
    assert "200 partitions" in heading
    assert len(as_text(shown).splitlines()) == 13
    assert shown.index[[0, -1]].tolist() == [table["rate"].idxmax(), table["rate"].idxmin()]
    (section,) = partition_sections(analysis, table)
    (plot,) = (block for block in section.blocks if isinstance(block, Plot))
    assert plot.size[1] < 8
    assert "Gamma shape" in render_svg(plot)


def test_each_partition_has_its_own_submodels():
    analysis = partitioned("RJ+G", "JC", "RJ+I")
    samples = pd.DataFrame(
        {
            "submodel_COX_1": [1, 1, 1, 203],
            "free_frequencies_COX_1": [0, 0, 0, 1],
            "use_gamma_COX_1": [1, 1, 1, 0],
            "submodel_3rd": 203,
            "free_frequencies_3rd": 0,
        }
    )
    assert submodel_probabilities(analysis, samples)["probability"].to_dict() == {
        ("COX 1", "JC+G"): 0.75,
        ("COX 1", "GTR"): 0.25,
        ('"3rd"', "SYM+I"): 1.0,
    }


def test_the_methods_say_what_is_shared_and_name_only_the_priors_in_use():
    analysis = partitioned("HKY+G", "LG+F+G", "GTR+I", links=["alpha"])
    model, priors = describe_model(analysis), describe_priors(analysis)
    assert 'HKY+G (COX 1), LG+F+G (cox_1) and GTR+I ("3rd")' in model
    assert "also shared the gamma shape where their models agreed" in model
    assert "own exchangeabilities, state frequencies and invariant share" in model
    assert any("Gascuel" in work for work in cited_in(model))
    for subject in ("tied exch", "on the exch", "base freq", "amino-acid freq", "partition's rate"):
        assert subject in priors
    one_rate = partitioned("LG", "LG", links=["rate"])
    for absent in ("rate;", "partition's rate", "Dirichlet", "gamma", "shape"):
        assert absent not in describe_model(one_rate) + describe_priors(one_rate)
    assert "partition" not in describe_model(small_analysis()) + describe_priors(small_analysis())


def test_a_partitioned_run_is_reported_and_reloaded(engine, tmp_path):
    analysis = partitioned("doublet+G", "LG", "RJ+G")
    write_nexus(analysis.alignment, tmp_path / "a.nex")
    names = ["18S rRNA", "cox-1", "it's"]
    parts = [Part(n, s.sites, s.model.name) for n, s in zip(names, analysis.subsets, strict=True)]
    (tmp_path / "p.nex").write_text(format_partitions(parts))
    options = {"partitions": tmp_path / "p.nex", "structure": analysis.pairs, "engine": engine}
    result = revwrap.infer(
        tmp_path / "a.nex", runs=1, generations=20, output=tmp_path / "out", **options
    )
    found = json.loads(result.to_json())
    assert [(own["name"], own["model"], own["pairs"]) for own in found["partitions"]] == [
        ("18S rRNA", "doublet+G", 4),
        ("cox-1", "LG", 0),
        ("it's", "RJ+G", 0),
    ]
    assert found["partitions"][1]["rate"] == pytest.approx(result.samples["rate_cox_1"].median())
    assert "In 18S rRNA, d = " in repr(result)
    assert {"partitions.svg", "doublets.svg"} <= {p.name for p in result.folder.glob("figures/*")}
    reloaded = revwrap.load_run(result.folder)
    medians = ["rate", "alpha"]
    pd.testing.assert_frame_equal(reloaded.partitions[medians], result.partitions[medians])
