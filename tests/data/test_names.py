"""What we write reads back with the same names, here and in other programs."""

import shutil
import subprocess

import dendropy
import pytest

import revwrap
from revwrap.data.alignment_files import read_alignment
from revwrap.data.newick import read_tree

# ape keeps any quotes as part of a name, so only names that need none can survive it.
BARE = ["Pan-troglodytes", "gi|123|ref", "A/Texas/1977", "Łódź_é", "a+b#1*"]
QUOTED = ["Homo\tsapiens", "it's (a), b:c", "x=[y];{z}"]


def run_folder(folder, names):
    rows = (f">{name}\n{'ACGT'[n % 4]}CGTAC{'GT'[n // 4]}TAC\n" for n, name in enumerate(names))
    (folder / "in.fa").write_text("".join(rows), encoding="utf-8")
    options = {"engine": "native", "model": "JC", "generations": 20, "runs": 2, "seed": 1}
    return revwrap.infer(folder / "in.fa", output=folder / "run", **options).folder


def test_revwrap_and_dendropy(tmp_path):
    folder = run_folder(tmp_path, BARE + QUOTED)
    names = {name.replace("\t", " ") for name in BARE + QUOTED}
    assert revwrap.validate(folder).exit_status == 0
    assert set(read_alignment(folder / "alignment.nex").taxa) == names
    assert set(read_tree(folder / "consensus.tre").taxa) == names
    for path in [*folder.glob("*.nex"), *folder.glob("*.tre")]:
        schema = "nexus" if path.suffix == ".nex" else "newick"
        text = path.read_text(encoding="utf-8")
        theirs = dendropy.DataSet.get(data=text, schema=schema, preserve_underscores=True)
        assert set(theirs.taxon_namespaces[0].labels()) == names, path


def test_names_are_quoted_only_where_newick_needs_it(tmp_path):
    assert "'" not in (run_folder(tmp_path, BARE) / "consensus.tre").read_text(encoding="utf-8")


def test_ape(tmp_path):
    def r(code):
        return subprocess.run(["Rscript", "-e", code], cwd=tmp_path, capture_output=True)

    if not shutil.which("Rscript") or r("library(ape)").returncode:
        pytest.skip("R's ape is not installed")
    folder = run_folder(tmp_path, BARE)
    readers = ["read.tree('run/consensus.tre')$tip.label"] + [
        f"names(read.nexus.data('run/{path.name}'))"
        if path.name == "alignment.nex"
        else f"read.nexus('run/{path.name}')$tip.label"
        for path in folder.glob("*.nex")
    ]
    found = r(f"library(ape); writeLines(c({', '.join(readers)}), useBytes=TRUE)").stdout.decode()
    assert sorted(found.split()) == sorted(BARE * len(readers))
