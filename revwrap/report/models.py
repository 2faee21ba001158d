"""The parts of a report that depend on the model."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from revwrap.report.blocks import Plot
from revwrap.report.page import Section
from revwrap.report.style import BLUE, GREY, ORANGE, SKY
from revwrap.runs.derived import DOUBLETS, doublet_frequencies

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WATSON_CRICK, _WOBBLE = ["AT", "CG", "GC", "TA"], ["GT", "TG"]
_KINDS = {
    "Watson-Crick": (BLUE, _WATSON_CRICK),
    "Wobble": (ORANGE, _WOBBLE),
    "Other": (GREY, [pair for pair in DOUBLETS if pair not in _WATSON_CRICK + _WOBBLE]),
}

_MEANINGS = {
    "TL": "TL is the tree length",
    "mu": "mu is its prior mean",
    "er[1]": "er runs AC, AG, AT, CG, CT, GT",
    "pi[1]": "pi runs A, C, G, T",
    "df[1]": "df runs AA, AC, ..., TT",
    "alpha": "alpha is the gamma shape",
    "use_gamma": "alpha is summarised over the samples with use_gamma = 1",
    "p_inv": "p_inv is the share of invariant sites",
}


def parameter_key(columns: pd.Index) -> str:
    return "; ".join(meaning for name, meaning in _MEANINGS.items() if name in columns) + "."


def doublet_finding(estimates: pd.DataFrame) -> str:
    """`estimates` has the rows d and double_share."""
    d, share = (estimates.loc[name] for name in ("d", "double_share"))
    return (
        f"d = {d['median']:.3g} (median; 95% HPD {d['hpd_low']:.3g} to {d['hpd_high']:.3g}). "
        f"Of the substitutions in paired sites, {share['median']:.1%} change both bases at once "
        f"({share['hpd_low']:.1%} to {share['hpd_high']:.1%})."
    )


def doublet_section(samples: pd.DataFrame, estimates: pd.DataFrame) -> Section:
    plot = Plot(
        "doublets",
        "Left: the posterior of d. Right: the stationary frequency of each doublet, 5' base first, "
        "with its central 95% interval.",
        lambda figure: _draw_doublets(figure, samples),
        (9.0, 2.8),
    )
    meaning = (
        "d multiplies the rate of a direct change from one Watson-Crick pair to another. At d = 0 "
        "the bases change one at a time, though still in a way that depends on their partner."
    )
    return Section("Doublet model", [doublet_finding(estimates), meaning, plot])


def submodel_section(probabilities: pd.DataFrame) -> Section:
    credible = probabilities[probabilities["cumulative"] - probabilities["probability"] < 0.95]
    meaning = (
        f"The runs visited {len(probabilities)} models, and these {len(credible)} hold 95% of the "
        "posterior. A scheme gives the class of AC, AG, AT, CG, CT and GT; ef marks equal base "
        "frequencies. The tree and parameters in this report are averaged over all the models."
    )
    return Section("Submodels", [meaning, credible])


def _draw_doublets(figure: "Figure", samples: pd.DataFrame) -> None:
    left, right = figure.subplots(1, 2, width_ratios=[1, 2.4])
    d = samples["d"].to_numpy()
    # Under a Cauchy prior, weak data leave d a tail many times longer than its body.
    left.stairs(*np.histogram(d, 30, tuple(np.quantile(d, [0, 0.99]))), fill=True, color=SKY)
    left.set(xlabel="d", yticks=[])
    left.spines.left.set_visible(False)
    lower, median, upper = np.quantile(doublet_frequencies(samples), [0.025, 0.5, 0.975], axis=0)
    for kind, (colour, pairs) in _KINDS.items():
        at = [DOUBLETS.index(pair) for pair in pairs]
        errors = [(median - lower)[at], (upper - median)[at]]
        right.bar(at, median[at], yerr=errors, color=colour, label=kind)
    right.set_xticks(range(16), DOUBLETS)
    right.set_ylabel("Frequency")
    right.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
