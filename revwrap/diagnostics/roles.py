"""What each column of a log is, and so how it is judged."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from revwrap.data.arrays import Floats
from revwrap.data.chain import DENSITIES, TEXT
from revwrap.diagnostics.events import LISTED_FREQUENCY

_CODES = re.compile(
    r"(gtr)?sub(st)?model.*|aamodel.*|.*ModelIndicator.*|(start|end)(_\d+|\[.*)|.*"
    + re.escape(TEXT),
    re.IGNORECASE,
)
_MOSTLY = 0.9
_ROUNDING, _NOISE = 2e-5, 1e-12  # of six digits, and of arithmetic
_MOST_ROUNDED_VALUES = 5


def column_roles(
    names: Sequence[str], draws: Floats, of_nodes: Collection[str], undefined: Collection[str]
) -> pd.Series:
    """From `draws` (columns, runs, samples). Only a `parameter` is judged by its R-hat and ESS.

    A `density` is the log prior or posterior. A `branch` column belongs to a numbered node, which
    is another node in another tree. A `choice` is a switch or a code. A `switched` column is
    nearly always held at one value by a choice, which is judged instead. An `undefined` column is
    never a finite number.
    """
    roles, constant, whole = [], _constant(draws), whole_numbers(draws)
    for i, name in enumerate(names):
        if name in undefined:
            roles.append("undefined")
        elif constant[i]:
            roles.append("constant")
        elif DENSITIES.fullmatch(name):
            roles.append("density")
        elif name in of_nodes:
            roles.append("branch")
        elif whole[i] and (_CODES.fullmatch(name) or _is_switch(draws[i])):
            roles.append("choice")
        else:
            roles.append("parameter")
    found = np.array(roles, dtype=object)
    found[_switched(draws, found)] = "switched"
    return pd.Series(found, index=list(names), dtype=str)


def whole_numbers(draws: Floats) -> NDArray[np.bool_]:
    whole = (draws[:, :, :8] % 1 == 0).all(axis=(1, 2))
    whole[whole] = (draws[whole] % 1 == 0).all(axis=(1, 2))
    return whole


def _constant(draws: Floats) -> NDArray[np.bool_]:
    """Up to rounding, which leaves a few values that differ in their last digit."""
    low, high = draws.min(axis=(1, 2)), draws.max(axis=(1, 2))
    size, spread = np.maximum(np.abs(low), np.abs(high)), high - low
    constant = spread <= _NOISE * size
    for i in np.flatnonzero(~constant & (spread <= _ROUNDING * size + _NOISE)):
        constant[i] = len(np.unique(draws[i])) <= _MOST_ROUNDED_VALUES and spread[i] < 1
    return constant


def _is_switch(runs: Floats) -> bool:
    """0 or 1, or a whole number that so seldom leaves its value that ranks say nothing."""
    away = (runs != np.median(runs)).mean(axis=1)
    return bool(((runs == 0) | (runs == 1)).all() or away.max() < LISTED_FREQUENCY)


def _switched(draws: Floats, roles: NDArray) -> NDArray[np.int64]:
    """The parameters that leave their usual value only when a choice leaves its own."""

    def departures(columns: NDArray[np.int64]) -> tuple[NDArray[np.int64], Floats]:
        flat = draws[columns].reshape(len(columns), draws.shape[1] * draws.shape[2])
        away = flat != np.median(flat, axis=1, keepdims=True)
        rare = away.mean(axis=1) < 1 - _MOSTLY
        return columns[rare], away[rare].astype(np.float32)

    choices, choice_away = departures(np.flatnonzero(roles == "choice"))
    if not len(choices):
        return choices
    resting = (draws[:, :, 1:] == draws[:, :, :-1]).mean(axis=(1, 2)) > 2 * _MOSTLY - 1
    parameters, away = departures(np.flatnonzero((roles == "parameter") & resting))
    return parameters[(away @ (1 - choice_away).T == 0).any(axis=1)]
