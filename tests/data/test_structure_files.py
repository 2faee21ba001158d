import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from revwrap.data.alignment import Alignment
from revwrap.data.alignment_files import read_alignment, sequences
from revwrap.data.structure_files import (
    embedded_structure,
    format_dot_bracket,
    read_paired_alignment,
    read_structure,
    write_pairs,
)
from revwrap.errors import InputError
from tests.data.strategies import damaged_copies

FASTA = ">Homo\nGGACGUAACCAU\n>Pan\nGG-CGUA-CCAA\n>Pongo\nG-GCGUA-CCAA\n"
PAIRS = [[1, 10], [2, 9], [5, 12]]
PAN = list(enumerate(zip("GGCGUACCAA", [8, 7, 0, 10, 0, 0, 2, 1, 0, 4], strict=True), 1))
SPELLINGS = {
    "stockholm": "# STOCKHOLM 1.0\n#=GC SS_cons <<_.A,\n\n#=GC SS_cons :->>~a\n//\n",
    "dot-bracket": "((..[...)).]\n",
    "wrapped": ">consensus (2 stems)\nGGACGU\nAACCAU\n((..{.\n..)).} ( -1.20)\n",
    "one sequence": ">Pan\nGGCGUACCAA\n((.[..)).] (-1.20)\n",
    "one name": ">Pan\n((.[..)).]\n",
    "bpseq": "Organism: Pan\n" + "".join(f"{i} {base} {j}\n" for i, (base, j) in PAN),
    "ct": "10 dG = -1.2 Pan\n"
    + "".join(f"{i} {b}\t{i - 1} {i + 1} {j} {i}\n" for i, (b, j) in PAN),
    "nexus": "#NEXUS\nbegin mrbayes; [pairs 3:4;] Pairs 2:9, 1 : 10,\n12:5; end;",
    "list": "1 10\n9 2\n\n5 12\n10 1\n",
    "other headings": "# stems\nleft,right,score\n1,10,0.5\n2,9,0.1\n5.0,12.0,7\n",
    "our table": "score\tj\ti\tnote\n0,5\t10\t1\ta b\n0,1\t9\t2\t\n7\t12\t5\tc\n",
    "from R": '"i" "j"\n"1" 1 10\n"2" 2 9\n"3" 5 12\n',
    "from pandas": ",i,j\n0,1,10\n1,2,9\n2,5,12\n",
}


def columns(saved, text, **choice):
    alignment = read_alignment(saved(FASTA), **choice)
    return alignment.columns[read_structure(saved(text), alignment)].tolist()


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_pairs_whichever_columns_are_chosen(saved, spelling, caplog):
    assert columns(saved, SPELLINGS[spelling]) == PAIRS
    assert columns(saved, SPELLINGS[spelling], sites="2-5,9-12") == PAIRS[1:]
    assert "Leaving out 1 of 3 pairs" in caplog.text


def test_a_structure_of_only_the_chosen_columns(saved):
    assert columns(saved, "(..)", sites="3-5,9") == [[3, 9]]


def test_a_structure_of_part_of_a_sequence(saved):
    assert columns(saved, "GACGUA\n((..))") == [[2, 7], [3, 6]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 10\n3 10\n", "column 10 is in two pairs, with 1 and 3"),
        ("1 13\n", "1:13 is out of range"),
        ("0 5\n", "0:5 is out of range"),
        ("4 4\n", "column 4 is paired with itself"),
        ("left right\nNA 10\n2 9\n", "'NA 10' is not a pair"),
        ("left right\n1 2 9\n", "Head the paired columns"),
        ("((.......)..", "column 1 stays open"),
        ("(.......))..", "column 10 closes none"),
        ("(..)", "4 positions and the alignment 12"),
        ("GGCGUACCAA\n((.[..)).]", "fits 'Pan', 'Pongo', whose gaps differ"),
        (SPELLINGS["one sequence"] * 2, "more than one structure"),
        (SPELLINGS["ct"] * 2, "one structure"),
        ("1 G 3\n2 A 0\n3 C 2\n", "1 pairs with 3, but 3 does not"),
        ("# STOCKHOLM 1.0\na ACGU\n//", "no pairs"),
        (FASTA, "not a structure"),
    ],
)
def test_bad_structures(saved, text, message):
    with pytest.raises(InputError, match=f"input.txt: .*{message}"):
        columns(saved, text)


def test_recoded_pairs_are_appended_by_taxon(saved):
    loops = read_alignment(saved(">a\nT\n>b\nC\n"))
    recoded = (
        "#NEXUS begin data; dimensions ntax=2 nchar=2;"
        'format datatype=standard symbols="0123456789ABCDEF"; matrix\nb 3-\na 6e\n; end;'
    )
    alignment, pairs = read_paired_alignment(saved(recoded), loops)
    assert sequences(alignment) == ["TCGTG", "CAT--"]
    assert alignment.columns[pairs].tolist() == [[2, 3], [4, 5]]


@given(st.permutations(range(24)), st.integers(1, 12))
def test_round_trips(saved, order, count):
    pairs = np.array(sorted(map(sorted, np.reshape(order, (-1, 2))[:count].tolist())))
    alignment = Alignment.from_bases(("a", "b"), np.zeros((2, 24), dtype=np.uint8))
    path = saved(format_dot_bracket(pairs, 24))
    assert read_structure(path, alignment).tolist() == pairs.tolist()
    write_pairs(pairs, alignment, path)
    assert read_structure(path, alignment).tolist() == pairs.tolist()


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_damage_gives_disjoint_pairs_or_our_error(saved, spelling):
    alignment, refused = read_alignment(saved(FASTA)), 0
    for copy in damaged_copies(SPELLINGS[spelling], 100):
        try:
            pairs = read_structure(saved(copy), alignment)
        except InputError:
            refused += 1
        else:
            assert len(set(pairs.flat) & set(range(12))) == pairs.size
    assert refused


def test_real_structures(real_data, saved):
    kim = real_data / "rna/kim.nex"
    stems = read_alignment(kim, charset="stems")
    assert embedded_structure(kim, stems).size == stems.sites == 220
    sequence = (real_data / "rna/structures/yeast_tRNA_Phe.dbn").read_text().split("\n")[1]
    trna = read_alignment(saved(f">a\n--{sequence}\n>b\n{'A' * 75}\n"))
    from_ct, from_brackets = (
        read_structure(real_data / f"rna/structures/yeast_tRNA_Phe.{kind}", trna).tolist()
        for kind in ("ct", "dbn")
    )
    assert from_ct[0] == from_brackets[0] == [2, 73]
    for path in (real_data / "rna/structures").glob("*.bpseq"):
        rows = [line.split() for line in path.read_text().split("\n") if line[:1].isdigit()]
        sequence = "".join(row[1] for row in rows)
        pairs = read_structure(path, read_alignment(saved(f">a\n{sequence}\n>b\n{sequence}\n")))
        assert pairs.size == sum(row[2] != "0" for row in rows)
