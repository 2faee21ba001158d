"""The TOML files that `--params` takes."""

import json
import re
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from revwrap.data.alphabet import AMINO_ACIDS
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
_AMINO_VECTORS = {"frequencies": (20, " ".join(AMINO_ACIDS.states))}
# What `loglik` and `simulate` take besides.
_EXTRAS = {
    "rate": (lambda value: _is_number(value) and 0 < value <= 1e6, "a number above 0"),
    "model": (lambda value: isinstance(value, str), 'a name in quotes, such as "LG+G"'),
    "sites": (lambda value: type(value) is int and value > 0, "a whole number above 0"),
}


@dataclass(frozen=True)
class StatedValues:
    """The keys outside any table, which hold for every partition, and each [partitions.NAME]."""

    shared: dict[str, Any]
    tables: dict[str, dict[str, Any]]

    @classmethod
    def of(cls, source: Parameters | Mapping[str, Any]) -> Self:
        """From a file's contents, from Parameters, or from Parameters by partition."""
        if isinstance(source, Parameters):
            return cls(parameter_values(source), {})
        if any(isinstance(value, Parameters) for value in source.values()):
            source = {"partitions": source}
        shared = dict(source)
        tables = _tables(shared.pop("partitions", {}))
        for table in (shared, *tables.values()):
            for key, (allowed, description) in _EXTRAS.items():
                if key in table and not allowed(table[key]):
                    raise InputError(f"{key} must be {description}, not {table[key]!r}.")
        return cls(shared, tables)

    def of_part(self, name: str) -> dict[str, Any]:
        return self.shared | self.tables.get(name, {})


def _tables(nested: object, prefix: str = "") -> dict[str, dict[str, Any]]:
    """To TOML, [partitions.5.8S] is a table within a table."""
    if not isinstance(nested, Mapping):
        raise InputError("give each partition's values below a heading [partitions.NAME].")
    tables = {}
    for name, table in nested.items():
        table = parameter_values(table) if isinstance(table, Parameters) else table
        if not isinstance(table, Mapping):
            raise InputError(f"put {excerpt(name)} below a heading [partitions.NAME].")
        inner = {key: value for key, value in table.items() if isinstance(value, Mapping)}
        if not inner or len(inner) < len(table):
            tables[prefix + name] = {key: table[key] for key in table if key not in inner}
        if inner and prefix.count(".") < 20:
            tables |= _tables(inner, f"{prefix}{name}.")
    return tables


def read_toml(path: Path | str) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}.") from None


def read_parameters(path: Path | str) -> Parameters:
    values = read_toml(path)
    with naming(path):
        return parse_parameters(values)


def parse_parameters(values: Mapping[str, Any], states: int = 4) -> Parameters:
    vectors = _VECTORS | (_AMINO_VECTORS if states == 20 else {})
    for key, value in values.items():
        if key == "exchangeabilities" and states == 20:
            raise InputError("a model of amino acids has its own exchangeabilities. Remove these.")
        if key in vectors:
            size, order = vectors[key]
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
    if len(parameters.frequencies) == 20:
        del present["exchangeabilities"]
    return {key: np.asarray(value, dtype=float).tolist() for key, value in present.items()}


def format_parameters(
    parameters: Parameters | Mapping[str, Parameters], models: Mapping[str, str] | str | None = None
) -> str:
    """Of all the sites, or of each partition by name. Amino acids need their `models` named."""
    if isinstance(parameters, Parameters):
        lines = [f"model = {json.dumps(models)}\n"] * isinstance(models, str)
        orders = _VECTORS | (_AMINO_VECTORS if len(parameters.frequencies) == 20 else {})
        for key, value in parameter_values(parameters).items():
            lines.append(
                f"{key} = {value!r}" + (f"  # {orders[key][1]}\n" if key in orders else "\n")
            )
        return "".join(lines)
    return "\n".join(
        f"[partitions.{_key(name)}]\n"
        + format_parameters(own, models.get(name) if isinstance(models, Mapping) else models)
        for name, own in parameters.items()
    )


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else json.dumps(name, ensure_ascii=False)


def write_parameters(parameters: Parameters, path: Path | str) -> None:
    write_text(path, format_parameters(parameters))
