"""NEXUS text: its commands, comments and quoted words, and its character matrix."""

import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from operator import or_

from revwrap.data.alignment import SYMBOLS
from revwrap.data.matrix import UNKNOWN, Matrix, encode, join_blocks, squeeze
from revwrap.data.text import excerpt
from revwrap.errors import InputError

logger = logging.getLogger(__name__)

QUOTED = r"'(?:[^']|'')*+'"
_WORD = re.compile(rf"{QUOTED}|\S+")
# An apostrophe inside a word, as in 5'UTR, opens no quotation.
_LANDMARK = re.compile(rf"[\[;'](?:(?<=')(?<![\w.']'){QUOTED[1:]})?")
_BRACKET = re.compile(r"[\[\]]")
_SETTING = re.compile(r"""(\w++)(?:\s*+=\s*+("[^"]*"|'[^']*'|mixed\s*\([^)]*\)|\S+))?""", re.I)
_NUCLEOTIDES = ("dna", "rna", "nucleotide")


def is_nexus(text: str) -> bool:
    return bool(re.match(r"(?i)\s*+(\[[^\]]*+\]\s*+)*+(#nexus|begin\s+\w+\s*;)", text))


def statements(text: str) -> Iterator[str]:
    """What lies between semicolons, with each comment turned into a space."""
    parts: list[str] = []
    start = position = 0
    while landmark := _LANDMARK.search(text, position):
        position = landmark.end()
        if landmark[0] == ";":
            yield " ".join([*parts, text[start : landmark.start()]]).strip()
            parts, start = [], position
        elif landmark[0] == "[":
            parts.append(text[start : landmark.start()])
            start = position = _end_of_comment(text, landmark.start())
    if last := " ".join([*parts, text[start:]]).strip():
        yield last


def _end_of_comment(text: str, start: int) -> int:
    depth = 0
    for bracket in _BRACKET.finditer(text, start):
        depth += 1 if bracket[0] == "[" else -1
        if not depth:
            return bracket.end()
    line = text.count("\n", 0, start) + 1
    raise InputError(f"the comment that opens with [ on line {line} is never closed.")


def commands(text: str) -> Iterator[tuple[str, str, str]]:
    """Each command's block ("" outside any), its name, both in lower case, and the rest of it."""
    block = ""
    for statement in statements(text):
        name, *rest = re.sub(r"(?i)\A#nexus", "", statement).split(maxsplit=1) or [""]
        name, body = name.lower(), "".join(rest)
        if name in ("begin", "end", "endblock"):
            block = body.lower()
        yield block, name, body


def listed_names(body: str) -> list[str]:
    """The words of a TAXLABELS command."""
    return [unquote(word) for word in re.findall(rf"{QUOTED}|[^\s,]+", body)]


def translation_table(body: str) -> dict[str, str]:
    """Of a TRANSLATE command. Samplers write names in double quotes, or with bare brackets."""
    entries: list[list[str]] = [[]]
    for word in re.findall(rf'"[^"]*"|{QUOTED}|\[[^\]]*\]|[^\s,]+|,', body):
        if word == ",":
            entries.append([])
        elif word[0] != "[":
            entries[-1].append(word.strip('"') if word[0] == '"' else unquote(word))
    for entry in entries:
        if len(entry) not in (0, 2):
            raise InputError(
                f"TRANSLATE has {excerpt(' '.join(entry))} where a number and a name belong. Put "
                "commas between the taxa, and single quotes round a name with spaces."
            )
    return {entry[0]: entry[1] for entry in entries if entry}


def quote(name: str) -> str:
    """A name as one word of NEXUS or Newick."""
    return name if re.fullmatch(r"[A-Za-z0-9_.]+", name) else "'" + name.replace("'", "''") + "'"


def unquote(word: str) -> str:
    return word[1:-1].replace("''", "'") if re.fullmatch(QUOTED, word) else word


def parse_nexus(text: str) -> Matrix:
    """The file's one matrix of nucleotides, or failing that its one matrix."""
    settings: dict[str, str] = {}
    charsets: dict[str, str] = {}
    matrices: list[tuple[dict[str, str], str]] = []
    for block, name, body in commands(text):
        if name == "begin":
            settings = {"ntax": settings.get("ntax", "")}
        elif name in ("dimensions", "format") and block in ("taxa", "data", "characters"):
            settings |= {key.lower(): value.strip("\"'") for key, value in _SETTING.findall(body)}
        elif name == "matrix" and block in ("data", "characters"):
            matrices.append((settings, body))
        elif name == "matrix" and block == "unaligned" and not matrices:
            matrices.append(({"datatype": "unaligned"}, ""))
        elif name == "charset":
            label, _, definition = body.lstrip("* ").partition("=")
            charsets |= {unquote(word): definition for word in _WORD.findall(label)[:1]}
        elif name in ("exclude", "eliminate") or (name == "exset" and body.startswith("*")):
            logger.warning("The file's %s command is not applied: use --sites.", name.upper())
    matrices = [m for m in matrices if m[0].get("datatype", "").lower() in _NUCLEOTIDES] or matrices
    if not matrices:
        raise InputError("has no MATRIX in a DATA or CHARACTERS block. Give an alignment.")
    if len(matrices) > 1:
        raise InputError(f"holds {len(matrices)} matrices. Give each a file of its own.")
    return replace(_matrix(*matrices[0]), charsets=charsets)


def _matrix(settings: dict[str, str], body: str) -> Matrix:
    datatype = settings.get("datatype", "dna").lower()
    if datatype == "unaligned":
        raise InputError("holds an UNALIGNED block. Align the sequences first.")
    if datatype in ("continuous", "naturalnumbers"):  # whose cells are not single symbols
        raise InputError(f"holds {datatype} data. Give an alignment of DNA or RNA.")
    for layout in ("transpose", "nolabels", "tokens"):
        if settings.get(layout, "no").lower() != "no":
            raise InputError(f"a matrix with FORMAT {layout.upper()} cannot be read. Use FASTA.")
    taxa, sites = (_dimension(settings, key) for key in ("ntax", "nchar"))
    lines = [_name_and_cells(line) for line in body.split("\n") if line.strip()]
    interleaved = settings.get("interleave", "no").lower() != "no"
    if interleaved or len(lines) == taxa or len({name for name, _ in lines}) == taxa:
        names, rows = join_blocks(lines, taxa)
    else:
        names, rows = _sequential(body, sites)
    for name, row in zip(names, rows, strict=True):
        if len(row) != sites:
            raise InputError(
                f"{excerpt(name)} has {len(row)} sites, and NCHAR is {sites}. Correct one of them."
            )
    if len(names) != taxa:
        raise InputError(f"the matrix has {len(names)} taxa, and NTAX is {taxa}. Correct it.")
    declared = {settings.get("missing", ""): "?", settings.get("gap", ""): "-"}
    dot_is_free = "gap" in settings and "." not in declared and "." not in "".join(rows[:1])
    match = settings.get("matchchar", "")[:1] or ("." if dot_is_free else None)
    table = {ord(s): meaning for s, meaning in declared.items() if len(s) == 1 and s != match}
    rows = [row.translate(table) for row in rows]
    return Matrix(names, rows, match, other_data=_other_data(datatype, sites))


def _dimension(settings: dict[str, str], key: str) -> int:
    if not re.fullmatch(r"\d{1,18}", settings.get(key, "")):
        raise InputError(f"the matrix needs DIMENSIONS {key.upper()}= and a whole number.")
    return int(settings[key])


def _name_and_cells(line: str) -> tuple[str, str]:
    name = next(_WORD.finditer(line))
    return unquote(name[0]), _cells(line[name.end() :])


def _sequential(body: str, sites: int) -> tuple[list[str], list[str]]:
    names, rows = [], []
    words = iter(re.findall(rf"{QUOTED}|(?:[({{][^(){{}}]*+[)}}]|\S)++", body))
    for name in words:
        row = ""
        while len(row) < sites and (more := next(words, "")):
            row += _cells(more)
        names.append(unquote(name))
        rows.append(row)
    return names, rows


def _cells(text: str) -> str:
    """One symbol a site: a set such as {AG} or (A,G) becomes its IUPAC code."""

    def symbol(group: re.Match[str]) -> str:
        code = reduce(or_, encode(group[1].replace(",", "")).tolist(), 0)
        return group[0][0] if code == UNKNOWN else SYMBOLS[code]

    text = squeeze(text)
    return re.sub(r"[({]([^(){}]++)[)}]", symbol, text) if "(" in text or "{" in text else text


def _other_data(datatype: str, sites: int) -> list[tuple[int, int, str]]:
    if not datatype.startswith("mixed"):
        return [] if datatype in _NUCLEOTIDES else [(1, sites, datatype)]
    parts = re.findall(r"(\w++):(\d{1,18})(?:-(\d{1,18}))?", squeeze(datatype))
    return [(int(a), int(b or a), kind) for kind, a, b in parts if kind not in _NUCLEOTIDES]
