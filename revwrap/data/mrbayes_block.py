"""The models that a MrBayes block gives its partitions."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from revwrap.data.matrix import Command
from revwrap.data.scheme import Scheme
from revwrap.errors import InputError

_ROLES = {"revmat": "er", "tratio": "er", "statefreq": "pi", "shape": "alpha", "pinvar": "p_inv"}
_RATES = {"equal": "", "gamma": "+G", "propinv": "+I", "invgamma": "+I+G"}
_MATRICES = {"1": "F81", "2": "HKY", "6": "GTR", "mixed": "RJ"}
_MODEL_KEYS = ("nst", "rates", "ngammacat", "nucmodel", "covarion", "statefreqpr", "aamodelpr")
_KEYS = (*_MODEL_KEYS, "applyto", "ratepr", *_ROLES, "brlens", "topology")
_OUR_FREQUENCIES = re.compile(r"fixed\(equal\)|dir\w*\((1(\.0*)?,?)+\)")
_SETTING = re.compile(r"(\w++)\s*+=\s*+([\w:.]*+(?:\s*+\([^)]*+\))?)")


def with_mrbayes_models(scheme: Scheme, notes: Iterable[Command]) -> Scheme:
    """A partition that no `lset` or `prset` concerns gets no model."""
    count = len(scheme.definitions)
    chosen: list[dict[str, str]] = [{} for _ in range(count)]
    linked: dict[str, bool] = {}
    unused: dict[str, None] = {}
    for _, command, body in notes:
        if command == "set" and "partition" in body.lower():
            chosen, linked = [{} for _ in range(count)], {}
        targets = list(range(count))
        for key, value in _settings(command, body):
            if key == "applyto":
                targets = _targets(value, count)
            elif command in ("link", "unlink"):
                shares_all = command == "link" and len(_targets(value, count)) == count
                if key in _ROLES and (shares_all or command == "unlink"):
                    linked[_ROLES[key]] = shares_all
                elif not shares_all:
                    unused[f"{command} {key}={value}"] = None
            elif key == "ratepr":
                linked["rate"] = value == "fixed" and len(targets) == count
            elif key in _MODEL_KEYS:
                if key == "statefreqpr" and not _OUR_FREQUENCIES.fullmatch(value):
                    unused[key] = None
                for target in targets:
                    chosen[target][key] = value
            else:
                unused[key] = None
    remarks = [f"These MrBayes settings are not used: {', '.join(unused)}."] * bool(unused)
    shared = [role for role in ("er", "pi", "alpha", "p_inv", "rate") if role not in linked]
    if any(chosen) and shared:
        remarks.append(
            "Each partition has its own parameters. To share those that MrBayes would, add "
            f"--link {' '.join(shared)}."
        )
    definitions = tuple(
        replace(definition, model=_model(settings) if settings else None)
        for definition, settings in zip(scheme.definitions, chosen, strict=True)
    )
    links = frozenset(role for role in linked if linked[role])
    return Scheme(scheme.name, definitions, links, tuple(remarks))


def _settings(command: str, body: str) -> Iterator[tuple[str, str]]:
    if command in ("lset", "prset", "link", "unlink"):
        keys = [key for key in _KEYS if key.endswith("pr") == (command == "prset")]
        for key, value in _SETTING.findall(body.lower()):
            yield _expanded(key, ["applyto", *keys]), "".join(value.split())


def _expanded(word: str, choices: Iterable[str]) -> str:
    """MrBayes takes any beginning of a word that is not ambiguous."""
    matches = [choice for choice in choices if choice.startswith(word)]
    return matches[0] if len(matches) == 1 else word


def _targets(text: str, count: int) -> list[int]:
    if text.strip("()") == "all":
        return list(range(count))
    ranges = re.findall(r"(\d{1,9})(?:-(\d{1,9}))?", text)
    ends = [(int(first), int(last or first)) for first, last in ranges]
    if not ends or not all(1 <= first <= last <= count for first, last in ends):
        raise InputError(f"the MrBayes block names partitions {text}, and there are {count}.")
    return sorted({target for first, last in ends for target in range(first - 1, last)})


def _model(settings: dict[str, str]) -> str:
    """For nucleotides, then for protein. What revwrap lacks stays in the name, to be refused."""
    rates = _expanded(settings.get("rates", "equal"), _RATES)
    suffix = _RATES.get(rates, f"+rates={rates}")
    suffix += settings.get("ngammacat", "") if suffix.endswith("+G") else ""
    if settings.get("covarion", "no").startswith("y"):
        suffix += "+covarion=yes"
    nst = _expanded(settings.get("nst", "1"), _MATRICES)
    nucleotides = _MATRICES.get(nst, f"nst={nst}")
    frequencies = settings.get("statefreqpr", "")
    if frequencies == "fixed(equal)" and nucleotides != "RJ":
        nucleotides += "+FQ"
    if not "4by4".startswith(settings.get("nucmodel", "4by4")):
        nucleotides += f"+nucmodel={settings['nucmodel']}"
    prior = settings.get("aamodelpr", "fixed(poisson)")
    fixed = re.fullmatch(r"f\w*\((\w+)\)", prior)
    protein = fixed[1].replace("equalin", "poisson+F") if fixed else f"LG+aamodelpr={prior}"
    return f"{nucleotides}{suffix}/{protein}{suffix}"
