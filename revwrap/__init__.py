"""Run, check and choose phylogenetic models with RevBayes or a native engine."""

import importlib
from typing import TYPE_CHECKING

from revwrap.errors import InputError as InputError
from revwrap.errors import RevwrapError as RevwrapError

__version__ = "0.2.0"

# Each public name and its module, imported on first use so that the command line starts quickly.
_MODULES = {
    "compare": "workflows.compare",
    "diagnose": "workflows.diagnose",
    "read_chains": "data.logs",
    "check": "workflows.check",
    "infer": "workflows.infer",
    "load_run": "workflows.infer",
    "validate": "workflows.validate",
    "select": "workflows.select",
    "search": "workflows.search",
    "absolute_fit": "workflows.absolute_fit",
    "bayes_factor": "workflows.bayes_factor",
    "loglik": "workflows.loglik",
    "run": "workflows.run",
    "script": "workflows.script",
    "simulate": "workflows.simulate",
    "stats": "workflows.stats",
    "effective_length": "study.effective_length",
    "study_fetch": "study.paper_data",
    "study_report": "study.report",
    "study_run": "study.runner",
    "study_status": "study.status",
    "worth": "study.worth",
    "Alignment": "data.alignment",
    "Parameters": "data.parameters",
    "Tree": "data.tree",
    "read_alignment": "data.alignment_files",
    "read_tree": "data.newick",
}

if TYPE_CHECKING:
    from revwrap.data.alignment import Alignment as Alignment
    from revwrap.data.alignment_files import read_alignment as read_alignment
    from revwrap.data.logs import read_chains as read_chains
    from revwrap.data.newick import read_tree as read_tree
    from revwrap.data.parameters import Parameters as Parameters
    from revwrap.data.tree import Tree as Tree
    from revwrap.study.effective_length import effective_length as effective_length
    from revwrap.study.paper_data import study_fetch as study_fetch
    from revwrap.study.report import study_report as study_report
    from revwrap.study.runner import study_run as study_run
    from revwrap.study.status import study_status as study_status
    from revwrap.study.worth import worth as worth
    from revwrap.workflows.absolute_fit import absolute_fit as absolute_fit
    from revwrap.workflows.bayes_factor import bayes_factor as bayes_factor
    from revwrap.workflows.check import check as check
    from revwrap.workflows.compare import compare as compare
    from revwrap.workflows.diagnose import diagnose as diagnose
    from revwrap.workflows.infer import infer as infer
    from revwrap.workflows.infer import load_run as load_run
    from revwrap.workflows.loglik import loglik as loglik
    from revwrap.workflows.run import run as run
    from revwrap.workflows.script import script as script
    from revwrap.workflows.search import search as search
    from revwrap.workflows.select import select as select
    from revwrap.workflows.simulate import simulate as simulate
    from revwrap.workflows.stats import stats as stats
    from revwrap.workflows.validate import validate as validate
else:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'revwrap' has no attribute {name!r}")
        return getattr(importlib.import_module(f"revwrap.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return [*_MODULES, "InputError", "RevwrapError", "__version__"]
