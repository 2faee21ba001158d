"""NEXUS text: its commands, comments and quoted words."""

import re
from collections.abc import Iterator

from revwrap.data.text import excerpt
from revwrap.errors import InputError

QUOTED = r"'(?:[^']|'')*+'"
WORD = re.compile(rf"{QUOTED}|\S+")
# An apostrophe inside a word, as in 5'UTR, opens no quotation.
_LANDMARK = re.compile(rf"[\[;'](?:(?<=')(?<![\w.']'){QUOTED[1:]})?")
_BRACKET = re.compile(r"[\[\]]")
_SETTING = re.compile(r"""(\w++)(?:\s*+=\s*+("[^"]*"|'[^']*'|\w*+\s*+\([^)]*\)|\S+))?""", re.I)


def is_nexus(text: str) -> bool:
    return bool(re.match(r"(?i)\s*+(\[[^\]]*+\]\s*+)*+(#nexus|begin\s+\w+\s*;)", text))


def statements(text: str) -> Iterator[str]:
    """What lies between semicolons. A comment within a word vanishes, and any other is a space."""
    parts: list[str] = []
    start = position = 0
    while landmark := _LANDMARK.search(text, position):
        position = landmark.end()
        if landmark[0] == ";":
            yield "".join([*parts, text[start : landmark.start()]]).strip()
            parts, start = [], position
        elif landmark[0] == "[":
            parts.append(text[start : landmark.start()])
            start = position = _end_of_comment(text, landmark.start())
            within = re.fullmatch(r"\w\w", parts[-1][-1:] + text[start : start + 1])
            parts.append("" if within else " ")
    if last := "".join([*parts, text[start:]]).strip():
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


def settings_of(body: str) -> dict[str, str]:
    """The `key = value` words of a command. A key on its own has the value ""."""
    return {key.lower(): value.strip("\"'") for key, value in _SETTING.findall(body)}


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


def quote(name: str, strict: bool = False) -> str:
    """A name as one word of NEXUS or Newick. R's ape keeps quotes, so a taxon gets few.

    `strict` quotes all punctuation, as the name of a set needs, where a hyphen makes a range.
    """
    bare = r"[A-Za-z0-9_.]+" if strict else r"""[^\s()\[\]{}':;,="\\]+"""
    return name if re.fullmatch(bare, name) else "'" + name.replace("'", "''") + "'"


def unquote(word: str) -> str:
    return word[1:-1].replace("''", "'") if re.fullmatch(QUOTED, word) else word
