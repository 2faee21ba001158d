"""Changing the text of a user's Rev script. Every change keeps the line numbers."""

import logging
import re
from collections.abc import Iterator, Mapping

from revwrap.revbayes.processes import ENDING
from revwrap.revbayes.rendering import rev_literal
from revwrap.revbayes.rev_syntax import Node, parse

log = logging.getLogger(__name__)


class Editor:
    """A script with some nodes replaced. Replace the inner ones first."""

    def __init__(self, text: str, tree: Node) -> None:
        self.text, self.tree = text, tree
        self._replaced: dict[Node, str] = {}
        self._parents = {part: node for node in tree.walk() for part in node.parts}

    def __str__(self) -> str:
        return self.of(self.tree)

    def of(self, node: Node, replaced: Mapping[Node, str] | None = None) -> str:
        """A node's text as edited, and with any further replacements."""
        changes = self._replaced | dict(replaced or {})
        pieces, done = [], node.start
        latest_first = reversed(changes)
        for inner in sorted(latest_first, key=lambda inner: (inner.start, -inner.end)):
            if done <= inner.start < node.end and inner.end <= node.end:
                pieces += [self.text[done : inner.start], changes[inner]]
                done = inner.end
        return "".join([*pieces, self.text[done : node.end]])

    def on_one_line(self, node: Node, replaced: Mapping[Node, str] | None = None) -> str:
        return re.sub(r"\s*[\r\n]\s*", " ", self.of(node, replaced))

    def replace(self, node: Node, text: str) -> None:
        lost = self.text.count("\n", node.start, node.end) - text.count("\n")
        self._replaced[node] = text + "\n" * lost

    def add_argument(self, call: Node, argument: str) -> None:
        self._replaced[Node("", "", call.end - 1, call.end - 1)] = f", {argument}"

    def statement(self, node: Node) -> Node:
        """The innermost statement that holds a node."""
        while self._parents[node].kind != "block":
            node = self._parents[node]
        return node

    def replace_statement(self, statement: Node, *statements: str) -> None:
        self.replace(statement, "; ".join(statements))
        if self._parents[statement].word != "{":
            self.replace(statement, f"{{ {self._replaced[statement]} }}")


def adapt(editor: Editor) -> None:
    """Make seed() do nothing, and q() report a finished script."""
    for call in editor.tree.calls("seed"):
        editor.replace_statement(editor.statement(call), "revwrap_seeded = TRUE")
    for call in editor.tree.calls("q", "quit"):
        if not call.parts and editor.statement(call) is call:
            editor.replace_statement(call, f"if (TRUE) {{ {ENDING} }}")


def with_values(script: str, variables: Mapping[str, object]) -> str:
    """The script's own values would undo the user's. An update, such as n = n + 1, is kept.

    So is an assignment in a loop or a function, where the name may mean something else.
    """
    editor, kept = Editor(script, parse(script)), set()
    for name, value, repeated in _assignments(editor.tree, repeated=False):
        if name not in variables:
            continue
        if repeated:
            kept.add(name)
        elif not any((node.kind, node.word) == ("name", name) for node in value.walk()):
            editor.replace(value, rev_literal(variables[name]))
    for name in sorted(kept):
        log.warning("--set does not change what a loop or a function assigns to %s.", name)
    return str(editor)


def _assignments(node: Node, repeated: bool) -> Iterator[tuple[str, Node, bool]]:
    if node.kind == "assign" and node.word in ("=", "<-") and node.parts[0].kind == "name":
        yield node.parts[0].word, node.parts[1], repeated
    elif node.kind in ("block", "if", "for", "while", "function"):
        for part in node.parts:
            yield from _assignments(part, repeated or node.kind not in ("block", "if"))
