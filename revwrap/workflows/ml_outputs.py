"""A maximum-likelihood fit as JSON values and as files."""

from typing import Any

from revwrap.data.newick import format_newick
from revwrap.data.parameter_files import parameter_values, write_parameters
from revwrap.runs.folder import OutputFolder
from revwrap.selection.fitting import Fit


def fit_values(fit: Fit) -> dict[str, Any]:
    return {
        "model": fit.model.name,
        "log_likelihood": fit.log_likelihood,
        "parameters": parameter_values(fit.parameters),
        "tree_length": fit.tree.length,
        "tree": format_newick(fit.tree),
    }


def write_fit(folder: OutputFolder, fit: Fit) -> None:
    """The files that `loglik` and `simulate` take."""
    folder.write("ml.tre", format_newick(fit.tree) + "\n")
    write_parameters(fit.parameters, folder.reserve("parameters.toml"))
