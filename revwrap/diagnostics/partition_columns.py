"""Giving two sets of runs the same names for the same parameters, partition by partition."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from revwrap.data.chain import Chain
from revwrap.diagnostics.columns import with_our_names

_OURS = re.compile(
    r"(alpha|er|pi|p_inv|rate|df|d|submodel|free_frequencies|use_gamma)_(\w+)(\[\d+\])?"
)
_MRBAYES = re.compile(r"(.+)\{(all|[\d,]+)\}")
_OF_A_PARTITION = re.compile(r"(alpha|p_inv|rate|d|kappa)()|(er|pi|df)(\[\d+\])")


def named_alike(first: Sequence[Chain], second: Sequence[Chain]) -> tuple[list[Chain], list[Chain]]:
    """MrBayes's numbered partitions take the names of ours, in order."""
    a, b = (
        [_named(chain, other[0]) for chain in own]
        for own, other in ((first, second), (second, first))
    )
    return a, b


def _named(chain: Chain, other: Chain) -> Chain:
    if any(map(_MRBAYES.fullmatch, chain.values.columns)):
        dense = None if chain.all_values is None else _from_mrbayes(chain.all_values, other)
        return replace(chain, values=_from_mrbayes(chain.values, other), all_values=dense)
    ours = sum(f"rate_{name}" in chain.values for name in _partitions(chain)) > 1
    return chain if ours else with_our_names(chain)


def _partitions(chain: Chain) -> list[str]:
    """The names in one of our partitioned logs, in order."""
    matches = [found for name in chain.values.columns if (found := _OURS.fullmatch(name))]
    rates = [found for found in matches if found[1] == "rate"]
    names = list(dict.fromkeys(found[2] for found in rates or matches))
    ours = len({(found[1], found[2]) for found in matches}) > len({found[1] for found in matches})
    return names if ours and "Likelihood" in chain.values else []


def _from_mrbayes(values: pd.DataFrame, other: Chain) -> pd.DataFrame:
    scopes: dict[str, dict[str, str]] = {}
    for column in values.columns:
        found = _MRBAYES.fullmatch(column)
        name, scope = (found[1], found[2]) if found else (column, "all")
        scopes.setdefault(scope, {})[column] = "rate" if name == "m" else name
    numbers = {int(n) for scope in scopes.keys() - {"all"} for n in scope.split(",")}
    partitions = _partitions(other)
    if len(partitions) < max(numbers, default=0):
        partitions = [str(number + 1) for number in range(max(numbers))]

    columns = {}
    for scope, names in scopes.items():
        members = (
            partitions if scope == "all" else [partitions[int(n) - 1] for n in scope.split(",")]
        )
        table = with_our_names(Chain(values[list(names)].rename(columns=names))).values
        for name in table.columns:
            plain = name if scope == "all" else f"{name}{{{scope}}}"
            for ours in _counterparts(name, members, other) or [plain]:
                columns[ours] = table[name]
    return pd.DataFrame(columns)


def _counterparts(name: str, members: list[str], other: Chain) -> list[str]:
    """The other side's columns for a parameter that these partitions share."""
    if not (found := _OF_A_PARTITION.fullmatch(name)):
        return []
    stem, element = found[1] or found[3], found[4] or ""
    own = [column for part in members if (column := f"{stem}_{part}{element}") in other.values]
    return own or [name] * (name in other.values and len(members) > 1)
