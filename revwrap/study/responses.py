"""Measures of accuracy and precision, on scales that are unbounded and rise with the data."""

from typing import Literal

import numpy as np
import pandas as pd

from revwrap.errors import InputError

Transform = Literal["none", "log", "logit"]

# Column, then its title and its scale.
RESPONSES: dict[str, tuple[str, Transform]] = {
    "rf_mean": ("mean RF distance", "log"),
    "rf_median": ("median RF distance", "log"),
    "rf_min": ("least RF distance", "log"),
    "rf_max": ("greatest RF distance", "log"),
    "wrong": ("share of consensus splits that are wrong", "logit"),
    "resolved": ("share of splits resolved", "logit"),
    "rf_width": ("width of the 95% interval of RF", "log"),
}
ACCURACY, PRECISION = "rf_mean", "resolved"


def transformed(values: pd.Series, transform: Transform) -> pd.Series:
    """A 0, or for logit a 1, is first moved half way to the nearest value that was seen."""
    if transform == "none":
        return values
    highest = 1 if transform == "logit" else np.inf
    if len(outside := values[(values < 0) | (values > highest)]):
        raise InputError(
            f"{values.name} holds {outside.iloc[0]:g}, which has no {transform}. "
            "Choose another --transform."
        )
    inside = values[(values > 0) & (values < highest)].tolist() or [0.5]
    values = values.clip(min(inside) / 2, (highest + max(inside)) / 2)
    return (values / (1 - values) if transform == "logit" else values).apply(np.log)
