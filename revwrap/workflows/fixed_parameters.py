"""Parameter values that the user fixes, for `loglik` and `simulate`."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from revwrap.data.parameter_files import parameter_values, parse_parameters, read_toml
from revwrap.data.parameters import Parameters
from revwrap.data.text import naming
from revwrap.errors import InputError
from revwrap.models.model import Model
from revwrap.settings import ParametersSource, Settings
from revwrap.workflows.names import describe


@dataclass(frozen=True, kw_only=True)
class ParameterSettings(Settings):
    params: ParametersSource | None = None
    """A TOML file: exchangeabilities, frequencies, alpha, p_invariant, doublet_frequencies, d."""
    model: str | None = None
    """Use only this model's parameters. By default, use all that --params holds."""
    d: float | None = None
    """The rate of double substitutions, in place of the one in --params."""


def fix_parameters(settings: ParameterSettings, paired: bool) -> tuple[Model, Parameters]:
    """`paired` says whether there are pairs of sites, for when no model is named."""
    source = settings.params
    if source is None and settings.model is None:
        raise InputError("Give the parameters with --params FILE.toml, or --model JC.")
    if source is None or isinstance(source, Parameters):
        values = parameter_values(source) if source else {}
    else:
        values = read_toml(source)
    if settings.d is not None:
        with naming("--d"):
            values["d"] = float(parse_parameters({"d": settings.d}).d or 0)
    with naming(describe(source, "--params")):
        given = parse_parameters(values)
    model = _implied(given, paired) if settings.model is None else Model.parse(settings.model)
    if model.jump:
        raise InputError(f"{model.name} averages over models. Name one, such as GTR+G.")
    uses = {
        "exchangeabilities": max(model.classes) > 0,
        "frequencies": not model.fixed_frequencies,
        "alpha": model.gamma,
        "p_invariant": model.invariant,
        "doublet_frequencies": model.doublet,
        "d": model.doublet,
    }
    used = [key for key in uses if uses[key]]
    optional = {"exchangeabilities", "frequencies"} if settings.model is None else set()
    if absent := [key for key in used if key not in {*values, *optional}]:
        raise InputError(f"{model.name} needs {' and '.join(absent)}. Add that to --params.")
    parameters = dataclasses.replace(Parameters(), **{key: getattr(given, key) for key in used})
    first_of_class = [model.classes.index(group) for group in model.classes]
    if not np.allclose(parameters.exchangeabilities, parameters.exchangeabilities[first_of_class]):
        raise InputError(
            f"{model.name} ties the exchangeabilities in the pattern {model.scheme}, and those in "
            "--params do not follow it. Make them equal, or use GTR."
        )
    return model, parameters


def _implied(given: Parameters, paired: bool) -> Model:
    return Model(invariant=given.p_invariant > 0, gamma=given.alpha is not None, doublet=paired)
