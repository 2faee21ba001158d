"""Writing trees as NEXUS."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from revwrap.data.nexus import quote
from revwrap.data.tree import TreeSample
from revwrap.data.tree_traces import format_trees
from revwrap.data.writing import replacing

_TREES_AT_ONCE = 200


def nexus_lines(
    taxa: Sequence[str], trees: Iterable[tuple[str, str]], rooted: bool, numbered: bool = False
) -> Iterator[str]:
    """`trees` are names and Newick strings, whose tips may be `numbered` from 1."""
    names = [quote(taxon) for taxon in taxa]
    yield f"#NEXUS\n\nbegin taxa;\n\tdimensions ntax={len(taxa)};\n\ttaxlabels\n"
    yield from (f"\t\t{name}\n" for name in names)
    yield "\t;\nend;\n\nbegin trees;\n"
    if numbered:
        table = ",\n".join(f"\t\t{number} {name}" for number, name in enumerate(names, 1))
        yield f"\ttranslate\n{table}\n\t;\n"
    for name, newick in trees:
        yield f"\ttree {name} = [&{'R' if rooted else 'U'}] {newick}\n"
    yield "end;\n"


def write_nexus_trees(sample: TreeSample, path: Path) -> None:
    plain = sample.without_root_tip()
    numbered = replace(plain, taxa=tuple(str(tip + 1) for tip in range(len(plain.taxa))))
    newicks = (
        newick
        for start in range(0, len(plain), _TREES_AT_ONCE)
        for newick in format_trees(numbered.take(slice(start, start + _TREES_AT_ONCE)))
    )
    trees = ((f"tree_{number}", newick) for number, newick in enumerate(newicks, 1))
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(nexus_lines(plain.taxa, trees, sample.rooted, numbered=True))
