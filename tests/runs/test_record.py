from dataclasses import replace

import numpy as np
import pytest

from revwrap.models.analysis import Analysis
from revwrap.models.model import Model
from revwrap.runs.folder import claim_folder
from revwrap.runs.record import analysis_settings, load_analysis, save_analysis
from revwrap.settings import OutputSettings
from tests.revbayes.cases import PAIRS, partitioned, small_alignment, small_protein, small_tree


def interleaved():
    analysis = partitioned("GTR", "HKY+G")
    sites = np.arange(analysis.alignment.sites)
    own = (sites[sites % 3 < 2], sites[2::3])
    subsets = (replace(s, sites=chosen) for s, chosen in zip(analysis.subsets, own, strict=True))
    return replace(analysis, subsets=tuple(subsets))


ANALYSES = {
    "protein": Analysis.of(small_protein(), Model.parse("WAG+F+I")),
    "tied doublets": Analysis.of(small_alignment(), Model("010010", doublet=True), pairs=PAIRS),
    "mixed": partitioned("LG+G", "doublet+G", "RJ", "JTT+F", links=["alpha"], tree=small_tree()),
    "interleaved": interleaved(),
}


@pytest.mark.parametrize("name", ANALYSES)
def test_an_analysis_is_read_back_as_it_was_saved(name, tmp_path):
    saved = ANALYSES[name]
    with claim_folder(OutputSettings(output=tmp_path), "", analysis_settings(saved)) as folder:
        save_analysis(folder, saved)
    loaded = load_analysis(tmp_path, folder.record["settings"])
    np.testing.assert_array_equal(loaded.alignment.codes, saved.alignment.codes)
    assert loaded.log_columns == saved.log_columns
    for one, other in zip(loaded.partitions, saved.partitions, strict=True):
        assert (one.subset.name, one.parameters) == (other.subset.name, other.parameters)
        np.testing.assert_array_equal(one.characters, other.characters)


def test_links_and_the_division_of_sites_tell_analyses_apart():
    plain = partitioned("GTR", "HKY+G")
    others = [interleaved(), replace(plain, links=frozenset(["pi"])), partitioned("HKY+G", "GTR")]
    assert all(analysis_settings(other) != analysis_settings(plain) for other in others)
