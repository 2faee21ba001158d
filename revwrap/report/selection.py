"""A model selection in words, tables and figures."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from revwrap import __version__
from revwrap.diagnostics.consensus import SummaryTree
from revwrap.diagnostics.phrases import count
from revwrap.models.model import Model
from revwrap.report.blocks import Block, Plot, Verdict
from revwrap.report.page import Section
from revwrap.report.style import BLUE, GREY, ORANGE
from revwrap.report.trees import tree_plot
from revwrap.selection.choice import Choice, estimates_of
from revwrap.selection.criteria import CRITERIA, no_common_mechanism, sample_size
from revwrap.selection.distances import base_pair_counts, path_lengths
from revwrap.selection.fitting import Fit
from revwrap.selection.ratio_tests import LEVEL

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ROWS = 10
_PLOTTED_PAIRS = 5000


def winner_verdict(choice: Choice) -> Verdict:
    ranked, title = choice.rankings[choice.criterion], CRITERIA[choice.criterion]
    best, second, credible = ranked.index[0], ranked.index[1], ranked["credible"].sum()
    text = (
        f"{best} is the best of {len(ranked):,} models by {title}, with weight "
        f"{ranked['weight'].iloc[0]:.2f}; {second} is {ranked['delta'].iloc[1]:.3g} behind."
    )
    if choice.criterion == "dt":
        text = f"{best} has the least risk of {len(ranked):,} models, and {second} the next."
    elif credible > 1:
        text += f" It takes {credible} models to hold 95% of the weight."
    return Verdict(text, "good")


def agreement_table(choice: Choice) -> pd.DataFrame:
    """Each method's choice, and how far every criterion puts it behind its own."""
    chosen = {CRITERIA[name]: ranked.index[0] for name, ranked in choice.rankings.items()}
    chosen |= {f"LRT {name}": path.choice.name for name, path in choice.paths.items()}
    rows = choice.scores.loc[list(chosen.values())]
    deltas = {
        f"delta {CRITERIA[name]}": rows[f"{name}_delta"].round(4 if name == "dt" else 2)
        for name in choice.rankings
    }
    table = pd.DataFrame({"lnL": rows["log_likelihood"], "K": rows["parameters"], **deltas})
    return table.reset_index(names="chooses").set_axis(pd.Index(chosen, name="method"))


def estimates_table(fit: Fit) -> pd.DataFrame:
    return pd.DataFrame([estimates_of(fit)]).dropna(axis=1).round(3)


def rounds_table(rounds: Sequence[Choice]) -> pd.DataFrame:
    rows = [(n, c.winner.model.name, c.winner.log_likelihood) for n, c in enumerate(rounds, 1)]
    return pd.DataFrame(rows, columns=["round", "winner", "log_likelihood"])


def averages_table(choice: Choice) -> pd.DataFrame:
    tables = [table.add_prefix(f"{CRITERIA[name]} ") for name, table in choice.averages.items()]
    return pd.concat(tables, axis=1)


def opening_section(
    choice: Choice, findings: Sequence[Block], cautions: Sequence[str], script: Path
) -> Section:
    estimates = (
        f"The estimates under {choice.winner.model.name} follow; the six rates sum to 1. "
        f"{script.as_posix()} samples this model's posterior in RevBayes."
    )
    warnings = [Verdict(caution, "bad") for caution in cautions]
    return Section("Summary", [*findings, *warnings, estimates, estimates_table(choice.winner)])


def selection_sections(rounds: Sequence[Choice], splits: pd.DataFrame | None) -> list[Section]:
    choice = rounds[-1]
    averaging = (
        "A parameter's importance is the weight of the models that have it, and its average is "
        "over those. Rates are relative to G-T. K80 and HKY count towards kappa, not the rates."
    )
    saturation = Plot(
        "saturation",
        "Each pair of taxa: the share of sites that differ, against their distance along the tree. "
        "The further a point lies below the line, the more changes are hidden.",
        lambda figure: _draw_saturation(figure, choice),
        (6.0, 3.6),
    )
    return [
        _criteria_section(choice),
        _ratio_section(choice),
        Section("Averages", [averaging, averages_table(choice).round(3)]),
        _tree_section(rounds, splits),
        Section("Saturation", [saturation]),
    ]


def _criteria_section(choice: Choice) -> Section:
    blocks: list[Block] = [
        "K counts the branch lengths. Support is substantial up to a delta of 2, moderate to 4 and "
        "weak to 10. Decision theory (DT) scores the expected error in the branch lengths, and its "
        "weights, the inverse of that, are not probabilities. models.csv has every model."
    ]
    for name, ranked in choice.rankings.items():
        titles = {"log_likelihood": "lnL", "parameters": "K", name: CRITERIA[name]}
        table = ranked.head(_ROWS).round(4).rename(columns=titles).rename_axis("model")
        credible = ranked["credible"].sum()
        blocks += [f"{CRITERIA[name]}: {credible} in the 95% credible set.", table]
    winner = choice.scores.loc[[choice.winner.model.name]]
    row = pd.DataFrame([no_common_mechanism(choice.alignment, choice.winner.tree)], ["NCM"])
    both = pd.concat([winner[row.columns], row]).set_axis(["lnL", "K", "AIC", "BIC"], axis=1)
    comparison = (
        "For comparison, the no-common-mechanism model (NCM), which is parsimony as a likelihood, "
        "on the same tree:"
    )
    return Section("Criteria", [*blocks, comparison, both.rename_axis("model")])


def _ratio_section(choice: Choice) -> Section:
    blocks: list[Block] = [
        f"Each path tests at {LEVEL}, and stops at the first test that favours the model in hand, "
        "so it may never reach a hypothesis that matters. Tests of pinv and gamma use the "
        "half-and-half mixture of chi-square distributions."
    ]
    for name, path in choice.paths.items():
        blocks += [f"The path {name} ends at {path.choice.name}.", path.table()]
    return Section("Likelihood-ratio tests", blocks)


def _tree_section(rounds: Sequence[Choice], splits: pd.DataFrame | None) -> Section:
    winner = rounds[-1].winner
    caption = f"The tree, which is unrooted, with its branch lengths under {winner.model.name}."
    plot = replace(tree_plot(SummaryTree(winner.tree, {}, False), "tree", ""), caption=caption)
    if splits is None:
        return Section("Tree", [plot])
    blocks: list[Block | Plot] = [
        "Round 1 is on the neighbour-joining tree, and each later one on the tree that a search "
        "found under the winner before.",
        rounds_table(rounds),
        plot,
    ]
    disputed = splits[splits["support"] < 1]
    meaning = (
        "This shows only how the tree depends on the model. It ignores sampling error, so it is "
        "no substitute for posterior probabilities."
    )
    if disputed.empty:
        return Section("Tree", [*blocks, f"The credible models agree on every split. {meaning}"])
    finding = (
        f"The best trees of the credible models differ in {len(disputed)} splits. A split's "
        f"support is the weight of the models whose tree has it. {meaning}"
    )
    return Section("Tree", [*blocks, finding, disputed.head(2 * _ROWS)])


def selection_methods(rounds: Sequence[Choice], searched: bool, seed: int) -> str:
    choice = rounds[-1]
    alignment = choice.alignment
    tree = (
        "The first tree was built by neighbour joining (Saitou and Nei 1987) on LogDet distances "
        "(Lake 1994). Selection and a maximum-likelihood tree search under the winner were then "
        f"alternated (Sullivan et al. 2005), for {count(len(rounds), 'round')}."
        if searched
        else "The topology was fixed."
    )
    return (
        f"We fitted {len(choice.fits):,} substitution models to an alignment of "
        f"{len(alignment.taxa):,} taxa and {alignment.sites:,} sites by maximum likelihood with "
        f"revwrap {__version__} (seed {seed}), estimating the branch lengths and any unequal base "
        "frequencies under each, with four categories for gamma-distributed rates (Yang 1994). "
        f"{tree} Models were ranked by AIC, AICc, BIC and decision theory (Minin et al. 2003), "
        f"with the {sample_size(alignment):,} sites that hold data as the sample size, and "
        f"{choice.winner.model.name} was chosen by {CRITERIA[choice.criterion]}."
    )


def _draw_saturation(figure: "Figure", choice: Choice) -> None:
    counts = base_pair_counts(choice.alignment)
    compared = counts.sum(axis=(2, 3))
    pairs = np.argwhere(np.triu(compared, 1))
    first, second = pairs[:: 1 + len(pairs) // _PLOTTED_PAIRS].T
    differing = 1 - np.trace(counts[first, second], axis1=1, axis2=2) / compared[first, second]
    axes = figure.subplots()
    colours = {Model.parse("K80"): ORANGE, choice.winner.model: BLUE}
    for model, colour in colours.items():
        distances = path_lengths(choice.fits[model].tree)[first, second]
        axes.scatter(
            distances, differing, 8, colour, linewidths=0, label=model.name, rasterized=True
        )
    axes.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
    axes.set(xlabel="Substitutions per site", ylabel="Observed differences per site")
    axes.legend(loc="lower right")
