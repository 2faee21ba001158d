"""Reading someone else's run as a posterior of one of our models, and confirming that reading."""

import logging
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from revwrap.data.chain import PROBABILITIES, Chain, elements
from revwrap.data.parameter_files import parameter_values, parse_parameters, read_toml
from revwrap.data.parameters import Parameters
from revwrap.data.taxa import match_taxa
from revwrap.data.text import naming
from revwrap.data.tree_traces import reorder_tips
from revwrap.diagnostics.columns import PARAMETERS, with_our_names
from revwrap.diagnostics.convergence import assess
from revwrap.diagnostics.mixing import Mixing
from revwrap.errors import InputError
from revwrap.models.analysis import Analysis
from revwrap.models.model import Model
from revwrap.runs.posterior import Posterior
from revwrap.runs.rescoring import Rescoring, rescore
from revwrap.settings import AlignmentSource, ModelSettings, ParametersSource
from revwrap.workflows.foreign_models import CONFIRMING_SAMPLES, rounding_tolerance
from revwrap.workflows.inputs import load_sites, load_tree
from revwrap.workflows.logged_runs import BurninSettings, LoggedRuns
from revwrap.workflows.names import describe

log = logging.getLogger(__name__)

_OUR_NAMES = {
    "exchangeabilities": "er",
    "frequencies": "pi",
    "alpha": "alpha",
    "p_invariant": "p_inv",
    "doublet_frequencies": "df",
    "d": "d",
}
_MODEL_COLUMN = re.compile(r"(er|pi|df)\[\d+\]|alpha|p_inv|d|submodel|free_frequencies|use_gamma")
_SUMMARY_COLUMNS = [*PROBABILITIES, "TL", "mu"]
# Columns that follow from those that we read.
_DERIVED = re.compile(r"(sr|site_?rates|gamma_?(cats|rates))\[[1-4]\]|kappa(_AG|_CT)?")


@dataclass(frozen=True, kw_only=True)
class ForeignRunSettings(BurninSettings, ModelSettings):
    column: list[str] | None = None
    """With --from: the log's name for er, pi, alpha, p_inv or kappa, such as alpha=g."""
    params: ParametersSource | None = None
    """With --from: a TOML file of the parameters that the run held fixed and so did not log."""

    @property
    def chosen_columns(self) -> dict[str, str]:
        pairs = [text.partition("=") for text in self.column or ()]
        if not all(all(pair) for pair in pairs):
            raise InputError("--column takes OURS=THEIRS, such as --column alpha=shape.")
        return {ours: theirs for ours, _, theirs in pairs}


@dataclass(frozen=True, eq=False)
class Reading:
    """`rescoring` is None if the log has no likelihood, which leaves the reading unconfirmed."""

    posterior: Posterior
    runs: LoggedRuns
    rescoring: Rescoring | None

    @property
    def confirmed(self) -> bool:
        return self.rescoring is not None

    @property
    def confirmation(self) -> str:
        read = f"{self.runs.description} The model was read as {self.posterior.analysis.name}."
        if self.rescoring is not None:
            return f"{read} {self.rescoring.verdict}"
        return (
            f"{read} This reading is unconfirmed: the log has no likelihood to re-score. The taxa "
            "match, but nothing shows that the run used these sites or held no parameter fixed."
        )


def read_as_ours(
    runs: LoggedRuns, source: AlignmentSource, settings: ForeignRunSettings
) -> Reading:
    """The runs under our column names, without burn-in. Refuses a model that we would misread."""
    chains = [with_our_names(chain, settings.chosen_columns) for chain in runs.chains]
    fixed = _fixed_columns(settings.params, chains[0].values)
    ours = [
        name
        for name in chains[0].values.columns
        if name in _SUMMARY_COLUMNS or _MODEL_COLUMN.fullmatch(name)
    ]
    values = [chain.values[ours].assign(**fixed) for chain in chains]
    model = _model(pd.concat(values))
    analysis = _analysis(source, model, chains[0], settings)
    taxa = analysis.alignment.taxa
    read = [
        Chain(table, chain.trees and reorder_tips(chain.trees, taxa))
        for table, chain in zip(values, chains, strict=True)
    ]
    roles = Mixing(chains).roles
    unread = [
        name
        for name in roles.index[roles.isin(["parameter", "choice"])]
        if name not in ours and name != "TL" and not _DERIVED.fullmatch(name)
    ]
    doubts = _doubts(chains[0], unread)
    if "Likelihood" in ours:
        rescoring = _rescored(analysis, read)
        if not rescoring.agrees:
            raise InputError(_mismatch(rescoring, model, values[0], doubts, source))
    else:
        rescoring = None
        _require_plain_model(values[0], doubts, stated=settings.params is not None)
    convergence = assess(chains, settings.preset or "default")
    return Reading(Posterior(analysis, read, convergence), runs, rescoring)


def fixed_parameters(source: ParametersSource | None) -> dict[str, Any]:
    """The values that were stated, by the names of their columns."""
    if source is None:
        return {}
    if isinstance(source, Parameters):
        given = {
            key: value for key, value in parameter_values(source).items() if value or key == "d"
        }
    else:
        stated = dict(source) if isinstance(source, Mapping) else read_toml(source)
        with naming("params" if isinstance(source, Mapping) else source):
            given = {
                k: v for k, v in parameter_values(parse_parameters(stated)).items() if k in stated
            }
    return {_OUR_NAMES[key]: value for key, value in given.items() if key in _OUR_NAMES}


def _fixed_columns(source: ParametersSource | None, logged: pd.DataFrame) -> dict[str, float]:
    fixed: dict[str, float] = {}
    for name, value in fixed_parameters(source).items():
        columns = elements(name, PARAMETERS[name][0])
        if columns[0] in logged:
            log.info("The log holds %s, so the value in --params is not used.", name)
        elif name not in ("df", "d") or {"df[1]", "d"} & {*logged}:
            fixed |= dict(zip(columns, np.atleast_1d(value).tolist(), strict=True))
    return fixed


def _model(values: pd.DataFrame) -> Model:
    for name in values.filter(regex=r"^(er\[|pi\[|df\[|alpha$|p_inv$|d$)"):
        most = 1 if name == "p_inv" else math.inf
        allowed = values[name].between(0, most, "neither" if name == "alpha" else "left")
        if not allowed.all():
            raise InputError(
                f"The column read as {name} holds {values[name][~allowed].iloc[0]:g}, which that "
                f"parameter cannot be. Name the right column with --column."
            )
    scheme = "000000"
    if "er[1]" in values:
        rates = [values[name].to_numpy().tobytes() for name in elements("er", 6)]
        scheme = "".join(str(list(dict.fromkeys(rates)).index(rate)) for rate in rates)
    jump = "submodel" in values and "free_frequencies" in values
    return Model(
        scheme="012345" if jump else scheme,
        fixed_frequencies="pi[1]" not in values or not np.ptp(values[elements("pi", 4)].to_numpy()),
        invariant="p_inv" in values and bool(values["p_inv"].any()),
        gamma="alpha" in values,
        doublet="df[1]" in values and "d" in values,
        jump=jump,
    )


def _analysis(
    source: AlignmentSource, model: Model, chain: Chain, settings: ModelSettings
) -> Analysis:
    alignment, pairs = load_sites(source, model, settings.structure, settings, settings.protocol)
    if chain.trees is None:
        if settings.tree is None:
            raise InputError(
                f"No trees were found with {chain.source}. Add the run's tree files "
                "to --from or, if its tree was fixed, give that with --tree."
            )
        return Analysis.of(alignment, model, pairs=pairs, tree=load_tree(settings.tree, alignment))
    if settings.tree is not None:
        raise InputError("The run logged its trees, so leave out --tree.")
    if not (chain.trees.lengths.sum(axis=1) > 0).all():
        raise InputError("The logged trees have no branch lengths. Add the run's .trees files.")
    try:
        match_taxa(chain.trees.taxa, alignment.taxa, "the run")
    except InputError as error:
        raise InputError(
            f"{describe(source, 'This')} is not the run's alignment: {error}"
        ) from None
    return Analysis.of(alignment, model, pairs=pairs)


def _doubts(chain: Chain, unread: list[str]) -> list[str]:
    """Signs that the run's model is more than one of the GTR family on an unrooted tree."""
    doubts = ["its trees are rooted, as under a clock"] if chain.rooted_trees else []
    if names := list(dict.fromkeys(name.partition("[")[0] for name in unread)):
        shown = ", ".join(names[:6]) + ", ..." * (len(names) > 6)
        doubts.append(f"it has columns that were not recognised ({shown}), as with partitions")
    return doubts


def _rescored(analysis: Analysis, chains: list[Chain]) -> Rescoring:
    logged = pd.concat([chain.values["Likelihood"] for chain in chains])
    tolerance = rounding_tolerance(logged, *analysis.alignment.codes.shape)
    return replace(rescore(analysis, chains, CONFIRMING_SAMPLES), tolerance=tolerance)


def _mismatch(
    rescoring: Rescoring,
    model: Model,
    values: pd.DataFrame,
    doubts: list[str],
    source: AlignmentSource,
) -> str:
    worst = rescoring.table.sort_values("difference", key=abs, na_position="last").iloc[-1]
    evidence = (
        f"Read as {model.name}, a sample scores {worst['reference']:.2f}, but the log says "
        f"{worst['logged']:.2f}."
    )
    if doubts:
        return (
            f"The run's model is not one that revwrap can check: {', and '.join(doubts)}. "
            f"{evidence} If it is one GTR-family model under other names, map them with --column."
        )
    absent = [
        key for key in ("exchangeabilities", "frequencies") if f"{_OUR_NAMES[key]}[1]" not in values
    ]
    absent += ["alpha"] * (not model.gamma) + ["p_invariant"] * (not model.invariant)
    remedy = "Give the file that the run read, with --sites or --charset if it used only a part."
    if absent:
        remedy += f" If instead the run fixed {' or '.join(absent)}, give that with --params FILE."
    return (
        f"{describe(source, 'This')} is not the run's alignment, or the log does not show the "
        f"whole model. {evidence} {remedy}"
    )


def _require_plain_model(values: pd.DataFrame, doubts: list[str], stated: bool) -> None:
    if not stated and not {"er[1]", "pi[1]"} <= {*values}:
        doubts = [*doubts, "it lacks the exchangeabilities or the base frequencies"]
    if doubts:
        raise InputError(
            "The log has no likelihood by which to confirm its model, and "
            f"{', and '.join(doubts)}. Add the run's mnModel log to --from, map names with "
            "--column, or give fixed parameters with --params."
        )
