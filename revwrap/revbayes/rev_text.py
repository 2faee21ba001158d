"""Reading and changing the text of a user's Rev script. Every change keeps the line numbers."""

import logging
import re
from collections.abc import Iterator, Mapping

from revwrap.revbayes.processes import ENDING
from revwrap.revbayes.rendering import rev_literal

NAME = r"[A-Za-z][A-Za-z0-9_]*"

_TEXT_OR_COMMENT = r'"(?:[^"\\\n]|\\.)*"|#.*'
_INNERMOST_BRACKETS = r"\([^()]*\)|\[[^\[\]]*\]"
_ASSIGNMENT = rf"(?<![\w.])({NAME})[ \t]*(?:=|<-)(?!=)[ \t]*([^;\n}}]*[^;\s}}])"
_LOOP_OR_FUNCTION = r"\b(?:for|while|function|procedure)\b[^{\n]*(\s*\{)?"

log = logging.getLogger(__name__)


def code_only(script: str) -> str:
    return re.sub(_TEXT_OR_COMMENT, "", script)


def texts_in(script: str) -> list[str]:
    return [found[1:-1] for found in re.findall(_TEXT_OR_COMMENT, script) if found[0] == '"']


def adapted(script: str) -> str:
    """Make seed() do nothing, and q() report a finished script."""
    ours = {"seed": "revwrap_seed", "quit": f"if (TRUE) {{ {ENDING} }}"}
    calls = rf"{_TEXT_OR_COMMENT}|(?<![\w.])(?:(?P<seed>seed(?=\s*\())|(?P<quit>q(?:uit)? *\( *\)))"
    return re.sub(calls, lambda call: ours[call.lastgroup] if call.lastgroup else call[0], script)


def with_values(script: str, variables: Mapping[str, object]) -> str:
    """The script's own values would undo the user's. An update, such as n = n + 1, is kept.

    So is an assignment in a loop or a function, where the name may mean something else.
    """
    outline = _outline(script)
    outer = list(_assignments(_without_bodies(outline)))
    for name in variables.keys() & {name for name, *_ in {*_assignments(outline)} - {*outer}}:
        log.warning("--set does not change what a loop or a function assigns to %s.", name)
    for name, start, end in reversed(outer):
        value = script[start:end]
        updates = re.search(rf"(?<![\w.]){name}\b(?!\s*(?:\(|=(?!=)))", code_only(value))
        if name in variables and not updates:
            lines = "\n" * value.count("\n")
            script = script[:start] + rev_literal(variables[name]) + lines + script[end:]
    return script


def absolute_output_line(script: str, before: str = "") -> int | None:
    """Where a monitor or setwd() gets an absolute path, perhaps by a variable set `before`."""
    starts, whole = {r'"(?:[/~]|[A-Za-z]:[/\\]|\\\\)'}, f"{before}\n{script}"
    for name, start, end in _assignments(_outline(whole)):
        absolute = re.match("|".join(starts), whole[start:end])
        (starts.add if absolute else starts.discard)(rf"{name}\b")
    uses = rf"\b(setwd\(|mn\w+\((?:[^()]|\([^()]*\))*?filename\s*=)\s*(?:{'|'.join(starts)})"
    uncommented = re.sub(_TEXT_OR_COMMENT, lambda part: part[0] * (part[0][0] == '"'), script)
    found = re.search(uses, uncommented)
    return uncommented.count("\n", 0, found.end()) + 1 if found else None


def _outline(script: str) -> str:
    """Of the same length, with comments, texts and whatever is in brackets blanked out."""

    def blank(part: re.Match[str]) -> str:
        return (" " if part[0][0] == "#" else '"') * len(part[0])

    outline, changes = re.sub(_TEXT_OR_COMMENT, blank, script), 1
    while changes:
        outline, changes = re.subn(_INNERMOST_BRACKETS, blank, outline)
    return re.sub(r"\belse\b", ";   ", outline)


def _without_bodies(outline: str) -> str:
    while opening := re.search(_LOOP_OR_FUNCTION, outline):
        end, depth = opening.end(), int(bool(opening[1]))
        while depth and end < len(outline):
            depth += {"{": 1, "}": -1}.get(outline[end], 0)
            end += 1
        outline = outline[: opening.start()].ljust(end, ";") + outline[end:]
    return outline


def _assignments(outline: str) -> Iterator[tuple[str, int, int]]:
    """Each variable assigned, and where its value starts and ends."""
    for found in re.finditer(_ASSIGNMENT, outline):
        yield found[1], *found.span(2)
