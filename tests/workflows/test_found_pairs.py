import json

import numpy as np
import pytest

import revwrap
from revwrap.data.structure_files import read_structure
from revwrap.errors import InputError

QUICK = {"engine": "native", "generations": 60, "runs": 2, "seed": 3, "replicates": 80}


def test_found_pairs_keep_the_files_numbers_and_feed_the_doublet_model(examples, tmp_path):
    source, truth = examples / "rna.fasta", examples / "rna.pairs.tsv"
    options = QUICK | {"sites": "3-240", "tree": examples / "tree.tre"}
    checked = revwrap.check(source, structure=truth, output=tmp_path / "a", **options)
    found = json.loads(checked.to_json())
    whole = revwrap.read_alignment(source)
    true = (read_structure(truth, whole) + 1).tolist()
    pairs = [[pair["i"], pair["j"]] for pair in found["pairs"]]
    assert [pair["in_structure"] for pair in found["pairs"]] == [pair in true for pair in pairs]
    assert checked.pairs["in_structure"].sum() >= max(5, 0.8 * len(pairs))
    assert found["tests"]["pairing"]["detected"]
    assert found["known_structure"]["p_value"] == 1 / 81
    for name in ("found_pairs.csv", "found_pairs.dbn"):
        assert sorted((read_structure(tmp_path / "a" / name, whole) + 1).tolist()) == sorted(pairs)
    listing = tmp_path / "a" / "found_pairs.csv"
    assert f"doublet+G --structure {truth}" in checked.findings[0].commands[0]
    assert (tmp_path / "a" / "figures" / "pairs.svg").exists()

    options["model"] = "doublet+G"
    partly = revwrap.check(source, structure=listing, output=tmp_path / "b", **options)
    assert not set(np.ravel(pairs)) & {*partly.pairs["i"], *partly.pairs["j"]}
    fully = revwrap.check(source, structure=truth, output=tmp_path / "c", **options)
    assert fully.tests["pairing"].p_value > 0.05
    assert fully.as_dict()["known_structure"] is None


def test_a_bad_structure_stops_the_check_only_if_it_was_asked_for(tmp_path, caplog):
    source = tmp_path / "a.sto"
    rows = ("a ACGUAC", "b ACGUUC", "c AGCUAC", "d AGCUUG", "#=GC SS_cons ((..).")
    source.write_text("\n".join(["# STOCKHOLM 1.0", *rows, "//\n"]))
    with pytest.raises(InputError, match="unbalanced"):
        revwrap.check(source, structure=source, output=tmp_path / "a", **QUICK)
    assert not (tmp_path / "a").exists()
    assert revwrap.check(source, output=tmp_path / "a", **QUICK).pairing.known_test is None
    assert "structure is ignored" in caplog.text


def test_recoded_pairs_are_not_taken_for_a_structure(real_data, tmp_path):
    loops, stems = (real_data / "paper" / f"{name}_50.nex" for name in ("loop", "pair"))
    with pytest.raises(InputError, match="recoded pairs"):
        revwrap.check(loops, structure=stems, output=tmp_path / "a", **QUICK)


def test_the_tunicate_stems_are_found(real_data, tmp_path):
    paper = real_data / "paper"
    checked = revwrap.check(
        paper / "tunicate50.fasta",
        structure=paper / "tunicate50.pairs.tsv",
        output=tmp_path,
        **QUICK,
    )
    assert "pairing" in checked.dependence.detecting
    assert checked.pairs["in_structure"].sum() >= max(8, 0.8 * len(checked.pairs))
