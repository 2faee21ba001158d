"""Recognising the GTR family's parameters under the names that other people's logs give them."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from revwrap.data.chain import Chain, elements
from revwrap.errors import InputError

# Our name, its number of elements (0 for a scalar), and the names of tutorials and programs.
PARAMETERS = {
    "er": (6, r"er|rr|exch\w*"),
    "pi": (4, r"pi|sf|bf|(base_?|stationary_?|state_?)?freq\w*"),
    "alpha": (0, r"alpha|(gamma_?)?shape"),
    "p_inv": (0, r"p(rop|roportion)?_?inv\w*"),
    "kappa": (0, r"kappa"),
    "kappa_AG": (0, r"kappa_?(ag|1)"),
    "kappa_CT": (0, r"kappa_?(ct|2)"),
    "df": (16, r"df|doublet_?freq\w*"),
    "d": (0, r"d|epistasis_d"),
}
_OTHERS = {
    "Likelihood": r"likelihood|lnl|lnlike",
    "Posterior": r"posterior",
    "Prior": r"prior|lnpr|lnprior",
    "TL": r"tl|tree_?length|tree\.treelength",
    "mu": r"tree_length_mean",
}
_PAIRS = ["AC", "AG", "AT", "CG", "CT", "GT"]
_AMINO_ACIDS = "Ala Arg Asn Asp Cys Gln Glu Gly His Ile Leu Lys Met Phe Pro Ser Thr Trp Tyr Val"
_STATES = {
    "pi": (list("ACGT"), _AMINO_ACIDS.split()),
    "df": ([first + second for first in "ACGT" for second in "ACGT"],),
}
_MRBAYES = {f"r({a}<->{b})": f"er[{i}]" for i, (a, b) in enumerate(map(tuple, _PAIRS), start=1)} | {
    f"pi({state})": f"{ours}[{i}]"
    for ours, alphabets in _STATES.items()
    for states in alphabets
    for i, state in enumerate(states, start=1)
}
_BEAST_FREQUENCY = re.compile(r"(.*freq.*?)\.?([1-9])", re.IGNORECASE)
_BEAST_RATE = re.compile(
    rf"(?:(?:.*\.)?rate|(?:.*\.)?)({'|'.join(_PAIRS)})(?:\.\w+)?", re.IGNORECASE
)


def with_our_names(chain: Chain, chosen: Mapping[str, str] | None = None) -> Chain:
    """Rename the columns that are recognised. `chosen` maps our names to the log's.

    A name may carry one suffix, as in `alpha_cytb`. A parameter that several columns could be,
    as in a partitioned model, is left alone.
    """
    names = _our_names(list(chain.values.columns), chosen or {})

    def renamed(values: pd.DataFrame) -> pd.DataFrame:
        displaced = {name: f"{name} (logged)" for name in names.values() if name not in names}
        return _with_exchangeabilities(values.rename(columns=displaced | names))

    dense = None if chain.all_values is None else renamed(chain.all_values)
    return replace(chain, values=renamed(chain.values), all_values=dense)


def _our_names(columns: list[str], chosen: Mapping[str, str]) -> dict[str, str]:
    plain = {name: name.removesuffix("{all}") for name in columns}
    names = {name: _MRBAYES[short] for name, short in plain.items() if short in _MRBAYES}
    names |= _beast_names(columns)
    stems = list(dict.fromkeys(name.partition("[")[0] for name in columns))

    def held(stem: str, size: int) -> bool:
        return {*elements(stem, size)} <= plain.keys() and f"{stem}[{size + 1}]" not in plain

    for ours, theirs in chosen.items():
        if ours not in PARAMETERS and ours != "Likelihood":
            raise InputError(
                f"--column: {ours!r} is not one of {', '.join(PARAMETERS)} or Likelihood."
            )
        size = PARAMETERS[ours][0] if ours in PARAMETERS else 0
        listed = theirs.split(",") if "," in theirs else elements(theirs, size)
        if len(listed) != max(size, 1) or not {*listed} <= plain.keys():
            raise InputError(
                f"--column {ours}={theirs}: the log has no such "
                f"{f'{size} columns' if size else 'column'}. It has {', '.join(stems[:40])}."
            )
        names = {k: v for k, v in names.items() if v not in elements(ours, size)}
        names |= dict(zip(listed, elements(ours, size), strict=True))

    patterns = {
        **{ours: (size, rf"({known})([_.]\w+)?") for ours, (size, known) in PARAMETERS.items()},
        **{ours: (0, known) for ours, known in _OTHERS.items()},
    }
    patterns["kappa"] = (0, r"kappa([_.](?!(ag|ct|1|2)$)\w+)?")
    patterns["d"] = PARAMETERS["d"] if held("df", 16) or "df" in chosen else (0, "epistasis_d")
    for ours, (size, pattern) in patterns.items():
        found = [
            stem
            for stem in stems
            if re.fullmatch(pattern, stem.removesuffix("{all}"), re.IGNORECASE)
            and held(stem, size)
            and elements(stem, size)[0] not in names
        ]
        if len(found) == 1 and elements(ours, size)[0] not in names.values():
            names |= dict(zip(elements(found[0], size), elements(ours, size), strict=True))
    return names


def _beast_names(columns: list[str]) -> dict[str, str]:
    """Such as `freqParameter.1` and `rateAC`. BEAST 2 leaves out the rate that it holds at 1."""
    names: dict[str, str] = {}
    frequencies = [found for name in columns if (found := _BEAST_FREQUENCY.fullmatch(name))]
    if sorted(found[2] for found in frequencies) == [*"1234"]:
        names |= {found[0]: f"pi[{found[2]}]" for found in frequencies}
    rates = [found for name in columns if (found := _BEAST_RATE.fullmatch(name))]
    if len(rates) == len({found[1].upper() for found in rates}) >= 5:
        names |= {found[0]: f"er[{_PAIRS.index(found[1].upper()) + 1}]" for found in rates}
    return names


def _with_exchangeabilities(values: pd.DataFrame) -> pd.DataFrame:
    """Make `er` sum to 1, where the log gives ratios to one rate, or transition/transversion."""
    names = elements("er", 6)
    ratios = ["kappa", "kappa"] if "kappa" in values else ["kappa_AG", "kappa_CT"]
    if sum(name in values for name in names) >= 5 and "er[7]" not in values:
        rates = values.reindex(columns=names, fill_value=1.0).to_numpy()
    elif {*ratios} <= {*values}:
        rates = np.ones((len(values), 6))
        rates[:, [1, 4]] = values[ratios].to_numpy()
    else:
        return values
    totals = rates.sum(axis=1, keepdims=True)
    if np.allclose(totals, 1, atol=1e-4) or not (totals > 0).all():
        return values
    return values.assign(**dict(zip(names, (rates / totals).T, strict=True)))
