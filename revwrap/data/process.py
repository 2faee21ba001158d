"""One sample of one partition, as plain numbers, and the characters that it explains."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from revwrap.data.alignment import NO_STATE
from revwrap.data.alphabet import Alphabet
from revwrap.data.arrays import Floats
from revwrap.data.tree import Tree

ALL = "all data"

Unseen = Literal["", "constant", "uninformative"]


@dataclass(frozen=True, eq=False)
class Process:
    """Characters start at the tree's last node from `frequencies`, and change by `matrix`.

    Each character falls in one category, with one of the `rates` and the chances in `weights`.
    `unseen` names the characters that would have been left out of the data.

    In our own models the matrix is reversible, and the last rate is the invariant class's 0, even
    if its weight is 0. In other people's, `matrix` broadcasts to (nodes, categories, states,
    states) and `frequencies` to (categories, states), and the tree may be rooted, with sampled
    ancestors as tips of length 0.
    """

    tree: Tree
    matrix: Floats
    frequencies: Floats
    rates: Floats
    weights: Floats
    unseen: Unseen = ""

    @property
    def states(self) -> int:
        return self.matrix.shape[-1]

    @property
    def roots(self) -> Floats:
        """The root's frequencies in each category."""
        return np.broadcast_to(self.frequencies, (len(self.rates), self.states))

    def hides(self, states: NDArray[np.uint8]) -> NDArray[np.bool_]:
        """Which of some characters, shaped (taxa, characters), are `unseen`."""
        if not self.unseen:
            return np.zeros(states.shape[1], dtype=bool)
        counts = np.array([(states == state).sum(axis=0) for state in range(self.states)])
        return (counts > (self.unseen == "uninformative")).sum(axis=0) < 2


@dataclass(frozen=True, eq=False)
class DataSet:
    """`masks` has shape (taxa, characters), and holds the states that each cell allows as bits.

    They are Python's integers if there are over 64 states. `columns` has shape (characters,
    alphabet.width), and holds 1-based column numbers in `file`.
    """

    name: str
    alphabet: Alphabet
    taxa: tuple[str, ...]
    masks: NDArray[Any]
    columns: NDArray[np.int64]
    file: str = ""

    @property
    def states(self) -> NDArray[np.uint8]:
        """Each cell's state, or NO_STATE if it allows several."""
        masks, cells = np.unique(self.masks, return_inverse=True)
        single = [m.bit_length() - 1 if m.bit_count() == 1 else NO_STATE for m in masks.tolist()]
        return np.array(single, dtype=np.uint8)[cells].reshape(self.masks.shape)


@dataclass(frozen=True, eq=False)
class SampledModel:
    """A process for each data set, and the log-likelihoods that were logged.

    `logged` is by the data set's name, with ALL for their sum. `run` is 1-based.
    """

    run: int
    iteration: int
    processes: list[Process]
    logged: dict[str, float]
