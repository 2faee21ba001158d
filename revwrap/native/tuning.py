"""How much of each move of the tree a generation has, from what they cost in burn-in."""

import numpy as np

from revwrap.native.state import State

# Edges refitted by regrafts in a tour, for each branch; reconnections tried for each regraft; and
# the share of lengths redrawn.
_SEARCHING, _LEAPING = (0.6, 1.0, 1.0), (0.18, 0.3, 0.55)
# The cost of redraws for each branch and generation, of which 6 is about a tour's; and their most
# effort, which keeps that from being spent where nothing is slow.
SAMPLING, PROBING = (6.0, 24.0), (18.0, 1000.0)
_MOST_ASSIGNING = 0.9  # the longest leaps succeed only in the other generations
_TOLERABLE_NOISE = 15.0
_FEWEST_BLOCKS = 6  # of an average part, below which assigning saves no time


def start_counting(state: State) -> None:
    state.status["refits"] = state.status["redrawn"] = 0


def tune_tours(state: State, generations: int, leaping: bool) -> None:
    """Hold regrafts to a budget: where they have many candidates, interchanges mix well.

    With `leaping`, distant moves are left to the atlas.
    """
    status, lengths = state.status[0], state.pruning.tree.lengths
    branches, length = len(lengths) - 1, lengths.sum() / 2
    status["typical_changes"] = status["sites"] * length / branches
    budget, reconnections, status["length_chance"] = _LEAPING if leaping else _SEARCHING
    spent = status["refits"] / generations + 1.0
    chance = status["regraft_chance"] * budget * branches / spent
    status["regraft_chance"] = np.clip(chance, 0.02, 1.0)
    status["reconnect_chance"] = reconnections * status["regraft_chance"]
    status["assign_chance"] = _assign_chance(state, length * status["unit"])


def tune_redraws(state: State, generations: int, limits: tuple[float, float]) -> None:
    status, branches = state.status[0], len(state.pruning.facing) - 1
    spent = status["redrawn"] / generations + 1.0
    effort = status["redraw_effort"] * limits[0] * branches / spent
    status["redraw_effort"] = min(effort, limits[1])


def _assign_chance(state: State, tree_length: float) -> float:
    """Categories drawn for one tree favour it over others, and so slow the moves between them.

    They do so the more sites change on an edge, and the less a site's changes tell of its rate.
    """
    parts = state.pruning.parts
    if parts["blocks"] @ (parts["categories"] > 1) < _FEWEST_BLOCKS * len(parts):
        return 0.0
    noise = state.status["typical_changes"].item() / (1 + tree_length)
    return _MOST_ASSIGNING / (1 + (noise / _TOLERABLE_NOISE) ** 4)
