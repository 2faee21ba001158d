"""What RevBayes printed, kept in a file of bounded size."""

import re
from collections import deque
from pathlib import Path
from typing import Self

END_MARKER = "revwrap: end of script"
MAX_BYTES = 2**20

_TAIL_LINES = 40
_LONGEST_LINE = 2000
_QUOTED_LENGTH = 600
_COMPLAINT = re.compile(r"\s*(Error|Missing Variable|Syntax error)", re.IGNORECASE)


class Transcript:
    """Appends to a file. Once that is full, only a failed process's last lines are added."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.reached_end = False
        self._file = path.open("ab", buffering=0)
        self._room = MAX_BYTES - path.stat().st_size
        self._tail: deque[str] = deque(maxlen=_TAIL_LINES)
        self._open_line = b""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        with self._file:
            if failure and self._room < 0:
                self._file.truncate(MAX_BYTES)
                self._file.write("\n".join(["", "[output left out]", *self._last_lines()]).encode())

    def add(self, chunk: bytes) -> list[str]:
        """Record output, and return the lines that it completes."""
        if self._room > 0:
            self._file.write(chunk[: self._room])
        self._room -= len(chunk)
        *whole, rest = (self._open_line + chunk).split(b"\n")
        self._open_line = rest[-_LONGEST_LINE:]
        lines = [line[-_LONGEST_LINE:].decode(errors="replace").rstrip() for line in whole]
        self.reached_end |= any(line.endswith(END_MARKER) for line in lines)
        self._tail.extend(filter(None, lines))
        return lines

    def complaint(self) -> str | None:
        """RevBayes's error message, if it gave one."""
        lines = self._last_lines()
        first = next((i for i, line in enumerate(lines) if _COMPLAINT.match(line)), None)
        return None if first is None else _quoted(lines[first:])

    def last_words(self) -> str:
        return _quoted(self._last_lines()[-2:])

    def _last_lines(self) -> list[str]:
        return [*self._tail, *filter(None, [self._open_line.decode(errors="replace")])]


def _quoted(lines: list[str]) -> str:
    text = " ".join(" ".join(lines).split())
    if len(text) > _QUOTED_LENGTH:
        text = f"{text[: _QUOTED_LENGTH // 2]} ... {text[-_QUOTED_LENGTH // 2 :]}"
    return f'"{text}".'
