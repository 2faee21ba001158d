"""Taxon names: which are acceptable, and matching those of two files."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from revwrap.data.text import excerpt, listing
from revwrap.errors import InputError

MAX_TAXA = 20_000
_SHOWN = 5


def check_taxa(names: Sequence[str]) -> tuple[str, ...]:
    """A tab becomes a space, since it would part the columns of a log."""
    names = [name.replace("\t", " ") for name in names]
    if len(names) > MAX_TAXA:
        raise InputError(f"{len(names):,} taxa are more than the limit of {MAX_TAXA:,}.")
    if len(names) < 2:
        raise InputError(f"at least two taxa are needed, and there are {len(names)}.")
    for number, name in enumerate(names, 1):
        if not name.strip():
            raise InputError(f"taxon {number} has no name. Give it one.")
        if "\ufffd" in name:
            raise InputError(f"the name {excerpt(name)} is not UTF-8. Save the file as UTF-8.")
        if re.search(r"[\0-\x08\n-\x1f]", name):
            raise InputError(f"the name {excerpt(name)} holds a control character. Remove it.")
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} taxa are named {excerpt(name)}. Give each its own name.")
    return tuple(names)


def match_taxa(names: Sequence[str], wanted: Sequence[str], here: str = "the tree") -> list[int]:
    """The position in `wanted` of each name, if both hold the same names."""
    position = {name: i for i, name in enumerate(wanted)}
    extra = [name for name in names if name not in position]
    absent = sorted(position.keys() - set(names), key=position.__getitem__)
    if not extra and not absent:
        return [position[name] for name in names]
    message = f"{here} and the alignment have different taxa."
    for where, unmatched in ((here, extra), ("the alignment", absent)):
        if unmatched:
            message += f" Only in {where}: {listing(list(map(excerpt, unmatched)), _SHOWN)}."
    if near := _near_matches(extra[:_SHOWN], absent):
        message += f" Near matches: {'; '.join(near)}."
    raise InputError(f"{message} Make the names the same in both.")


def _plain(name: str) -> str:
    """Without case, accents or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name)).casefold()


def _near_matches(names: Sequence[str], candidates: Sequence[str]) -> list[str]:
    spelled = {_plain(name): name for name in candidates}
    # Many programs cut a FASTA header at its first space.
    spelled |= {_plain(name.split()[0]): name for name in candidates} | spelled
    return [
        f"{excerpt(name)} and {excerpt(spelled[match])}"
        for name in names
        for match in difflib.get_close_matches(_plain(name), spelled, n=1, cutoff=0.75)
    ]
