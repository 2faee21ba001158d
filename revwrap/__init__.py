"""Run, check and choose phylogenetic models with RevBayes or a native engine."""

import importlib
from typing import TYPE_CHECKING

from revwrap.errors import InputError as InputError
from revwrap.errors import RevwrapError as RevwrapError

__version__ = "0.1.0"

# Each public name and its module, imported on first use so that the command line starts quickly.
_MODULES: dict[str, str] = {}

if TYPE_CHECKING:
    pass
else:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'revwrap' has no attribute {name!r}")
        return getattr(importlib.import_module(f"revwrap.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return [*_MODULES, "InputError", "RevwrapError", "__version__"]
