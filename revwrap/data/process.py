"""One sample of one partition, as plain numbers."""

from dataclasses import dataclass

from revwrap.data.arrays import Floats
from revwrap.data.tree import Tree


@dataclass(frozen=True, eq=False)
class Process:
    """Characters start at the tree's last node from `frequencies`, and change by `matrix`.

    Each character has one of the `rates`, with the chances in `weights`. Where the process comes
    from our own models, the last rate is the invariant class's 0, even if its weight is 0.
    """

    tree: Tree
    matrix: Floats
    frequencies: Floats
    rates: Floats
    weights: Floats
