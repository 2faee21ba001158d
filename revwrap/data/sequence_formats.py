"""FASTA, Clustal, Stockholm and PHYLIP text."""

import re
from collections.abc import Callable

from revwrap.data.matrix import Command, Matrix, join_blocks, squeeze
from revwrap.data.residues import count_strays
from revwrap.data.text import excerpt
from revwrap.errors import InputError


def parse_fasta(text: str) -> Matrix:
    """A taxon's name is its whole header line."""
    if ";" in text or "#" in text:
        text = re.sub(r"(?m)^[;#].*", "", text)
    records = [record.partition("\n") for record in re.split(r"\n[ \t]*>", "\n" + text)[1:]]
    return Matrix([name.strip() for name, _, _ in records], [squeeze(r) for _, _, r in records])


def parse_clustal(text: str) -> Matrix:
    # After the header, drop the marks of conserved columns and the running counts of residues.
    lines = [line for line in text.strip().split("\n")[1:] if line.strip(" \t*:.")]
    return Matrix(*_named_blocks([re.sub(r"\s\d+$", "", line.rstrip()) for line in lines]))


def is_stockholm(text: str) -> bool:
    return bool(re.match(r"(?i)\s*+#\s*stockholm", text))


def parse_stockholm(text: str) -> Matrix:
    lines = stockholm_lines(text)
    sequences = [line for line in lines if not line.startswith("#")]
    return Matrix(*_named_blocks(sequences), match="", notes=stockholm_notes(lines))


def stockholm_notes(lines: list[str]) -> list[Command]:
    rows = [line.split() for line in lines if line.startswith("#=GC")]
    brackets = "".join("".join(row[2:]) for row in rows if row[1:2] == ["SS_cons"])
    return [("stockholm", "ss_cons", brackets)]


def stockholm_lines(text: str) -> list[str]:
    lines = [line for line in map(str.strip, text.split("\n")) if line]
    if "//" not in lines:
        raise InputError("the Stockholm alignment has no closing // line. Is the file cut short?")
    end = lines.index("//")
    if any(not line.startswith("#") for line in lines[end + 1 :]):
        raise InputError("holds more than one Stockholm alignment. Give each a file of its own.")
    return lines[:end]


def _named_blocks(lines: list[str]) -> tuple[list[str], list[str]]:
    parts = [_name_then_space(line) for line in lines]
    return join_blocks(parts, len({name for name, _ in parts}))


def parse_phylip(text: str) -> Matrix:
    """The file does not say how it is laid out, so keep the layout that fits its header."""
    header, *lines = [line for line in text.split("\n") if line.strip()]
    taxa, sites = map(int, header.split()[:2])
    if not 0 < taxa <= len(lines):
        raise InputError(f"the header promises {taxa} taxa, and {len(lines)} lines follow it.")
    readings = [
        reading
        for split in (_name_then_space, _name_then_two_spaces, _name_of_ten)
        for reading in (_interleaved(lines, taxa, split), _sequential(lines, sites, split))
    ]

    def fit(reading: list[tuple[str, str]], protein: bool) -> tuple[int, int]:
        wrong_lengths = sum(len(row) != sites for _, row in reading) + abs(len(reading) - taxa)
        return wrong_lengths, count_strays("".join(row for _, row in reading), protein)

    readings = [list(reading) for reading in dict.fromkeys(map(tuple, readings))]
    fits = [fit(reading, protein=False) for reading in readings]
    if min(fits)[1] > 0.05 * taxa * sites:
        fits = [fit(reading, protein=True) for reading in readings]
    best = readings[fits.index(min(fits))]
    if fits.count((0, 0)) > 1:
        raise InputError("can be read as interleaved or as sequential PHYLIP. Save it as FASTA.")
    for name, row in best:
        if len(row) != sites:
            raise InputError(
                f"{excerpt(name)} has {len(row)} sites, and the header promises {sites}. "
                "Correct one of them."
            )
    if len(best) != taxa:
        raise InputError(f"the header promises {taxa} taxa, and there are {len(best)}.")
    return Matrix([name for name, _ in best], [row for _, row in best])


_Split = Callable[[str], tuple[str, str]]


def _interleaved(lines: list[str], taxa: int, split: _Split) -> list[tuple[str, str]]:
    first, later = [split(line) for line in lines[:taxa]], lines[taxa:]
    names_repeat = all(split(line)[0] == first[i % taxa][0] for i, line in enumerate(later))
    parts = [split(line)[1] if names_repeat else squeeze(line) for line in later]
    return [(name, part + "".join(parts[i::taxa])) for i, (name, part) in enumerate(first)]


def _sequential(lines: list[str], sites: int, split: _Split) -> list[tuple[str, str]]:
    records, remaining = [], iter(lines)
    for line in remaining:
        name, row = split(line)
        while len(row) < sites and (more := next(remaining, "")):
            row += squeeze(more)
        records.append((name, row))
    return records


def _name_then_space(line: str) -> tuple[str, str]:
    name, *parts = line.split() or [""]
    return name, "".join(parts)


def _name_then_two_spaces(line: str) -> tuple[str, str]:
    name, _, rest = line.strip().replace("\t", "  ").partition("  ")
    return name, squeeze(rest)


def _name_of_ten(line: str) -> tuple[str, str]:
    return line[:10].strip(), squeeze(line[10:])
