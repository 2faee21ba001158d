"""The TOML files that `--params` takes."""

import tomllib
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from revwrap.data.parameters import Parameters
from revwrap.data.text import excerpt, naming, read_text
from revwrap.data.writing import write_text
from revwrap.errors import InputError

_VECTORS = {
    "exchangeabilities": (6, "AC AG AT CG CT GT"),
    "frequencies": (4, "A C G T"),
    "doublet_frequencies": (16, "AA AC AG AT CA ... TT"),
}
_SCALARS = {
    "alpha": (lambda value: value > 0, "above 0"),
    "p_invariant": (lambda value: 0 <= value < 1, "from 0 up to, but not, 1"),
    "d": (lambda value: value >= 0, "of 0 or more"),
}


def read_toml(path: Path | str) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}.") from None


def read_parameters(path: Path | str) -> Parameters:
    values = read_toml(path)
    with naming(path):
        return parse_parameters(values)


def parse_parameters(values: Mapping[str, Any]) -> Parameters:
    for key, value in values.items():
        if key in _VECTORS:
            size, order = _VECTORS[key]
            if not (isinstance(value, list) and len(value) == size and all(map(_is_number, value))):
                raise InputError(f"{key} must be a list of {size} numbers, in the order {order}.")
            if min(value) <= 0:
                raise InputError(f"{key} must all be above 0. Use a small number in place of 0.")
        elif key in _SCALARS:
            allowed, description = _SCALARS[key]
            if not (_is_number(value) and allowed(value)):
                raise InputError(f"{key} must be a number {description}, not {value!r}.")
        else:
            known = ", ".join([*_VECTORS, *_SCALARS])
            raise InputError(f"unknown key {excerpt(key)}. The keys are {known}.")
    numbers: dict[str, Any] = {k: v if k in _VECTORS else float(v) for k, v in values.items()}
    return Parameters(**numbers)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300


def parameter_values(parameters: Parameters) -> dict[str, float | list[float]]:
    """What `parse_parameters` reads, as plain numbers and lists."""
    present = {key: value for key, value in asdict(parameters).items() if value is not None}
    if parameters.rate == 1:
        del present["rate"]
    return {key: np.asarray(value, dtype=float).tolist() for key, value in present.items()}


def write_parameters(parameters: Parameters, path: Path | str) -> None:
    lines = [
        f"{key} = {value!r}" + (f"  # {_VECTORS[key][1]}" if key in _VECTORS else "")
        for key, value in parameter_values(parameters).items()
    ]
    write_text(path, "\n".join(lines) + "\n")
