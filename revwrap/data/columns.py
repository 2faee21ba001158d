"""Sets of columns, written as NEXUS writes them: `1-516, 600-700`, `3-.\\3`, or a set's name."""

import re
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from revwrap.data.text import excerpt
from revwrap.errors import InputError

_RANGE = re.compile(r"(\d{1,18}|\.)(?:-(\d{1,18}|\.))?(?:[\\/]([1-9]\d{0,17}))?")


def choose_columns(text: str, sites: int, charsets: Mapping[str, str]) -> NDArray[np.int64]:
    """The sorted 0-based positions of the columns that `text` names, out of `sites`."""
    definitions = {_key(name): definition for name, definition in charsets.items()}
    definitions.setdefault("all", "1-.")
    chosen = np.zeros(sites, dtype=bool)
    waiting, seen = _items(text), set()
    while waiting:
        item = waiting.pop()
        if item in seen:
            continue
        seen.add(item)
        if match := _RANGE.fullmatch(item):
            ends = match[1], match[2] or match[1]
            first, last = (sites if end == "." else int(end) for end in ends)
            if not 1 <= first <= last <= sites:
                raise InputError(f"columns {item} are not a rising range within 1-{sites}.")
            chosen[first - 1 : last : int(match[3] or 1)] = True
        elif _key(item) in definitions:
            waiting += _items(definitions[_key(item)])
        else:
            raise InputError(
                f"{excerpt(item)} is neither a range of columns, such as 1-516 or 3-900\\3, "
                f"nor a charset. {describe_charsets(charsets)}"
            )
    if not chosen.any():
        raise InputError(f"{excerpt(text)} chooses no columns.")
    return np.flatnonzero(chosen)


def describe_charsets(charsets: Mapping[str, str]) -> str:
    return f"The file's charsets: {', '.join(charsets) or 'none'}."


def _items(text: str) -> list[str]:
    tight = re.sub(r" ?([-\\/]) ?", r"\1", " ".join(text.split()))
    return re.findall(r"'[^']*'|[^\s,]+", tight)


def _key(name: str) -> str:
    return re.sub(r"[\s_']+", "_", name.casefold()).strip("_")
