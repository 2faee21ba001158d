"""From Jinja templates to Rev."""

import functools
import math
import re
from collections.abc import Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from revwrap.errors import InputError
from revwrap.models.analysis import LOG_MU_SD
from revwrap.models.model import SCHEMES
from revwrap.models.rates import GAMMA_CATEGORIES, gamma_rates


def rev_literal(value: object) -> str:
    """A Python value as Rev source."""
    match value:
        case jinja2.Undefined():
            return str(value)  # raises the error that names the variable
        case bool():
            return "TRUE" if value else "FALSE"
        case Integral():
            return str(value)
        case Real() if math.isfinite(value):
            return repr(float(value))
        case str() | Path():
            return _rev_string(str(value))
        case Sequence() | np.ndarray():
            return f"v({', '.join(map(rev_literal, value))})"
    raise InputError(f"{value!r} cannot be written in Rev. Give a number, text or a list.")


def _rev_string(text: str) -> str:
    if text.endswith("\\"):
        raise InputError(f"Rev cannot hold text that ends in a backslash, such as {text!r}.")
    escapes = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t"}
    return '"' + text.translate(str.maketrans(escapes)) + '"'


def _looped_functions(script: str) -> list[str]:
    """The vectors whose elements a loop over `i` defines with `:=`."""
    return re.findall(r"(?m)^ *(\w+)\[i\](?:\[k\])? :=", script)


def environment(*folders: Path) -> jinja2.Environment:
    """Templates are sought in `folders`, then among ours."""
    loaders = [jinja2.FileSystemLoader(folders), jinja2.PackageLoader("revwrap_templates", "")]
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["rev"] = rev_literal
    templates.filters["looped_functions"] = _looped_functions
    templates.globals.update(
        LOG_MU_SD=LOG_MU_SD,
        GAMMA_CATEGORIES=GAMMA_CATEGORIES,
        SCHEMES=SCHEMES,
        gamma_rates=gamma_rates,
    )
    return templates


_ours = functools.cache(environment)


def render(template: str, **context: Any) -> str:
    return _ours().get_template(f"{template}.Rev.j2").render(context)
