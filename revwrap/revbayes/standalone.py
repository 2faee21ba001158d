"""A script and its data, for a user to edit and to run with `rb` alone."""

import logging
import re
import unicodedata
from typing import Any

from revwrap.models.analysis import Analysis
from revwrap.presets import DEFAULT, Preset
from revwrap.revbayes.inputs import InputNames, input_files
from revwrap.revbayes.model_script import model_context
from revwrap.revbayes.plan import needs_scaling, plan_runs
from revwrap.revbayes.program import NEWEST
from revwrap.revbayes.rendering import render

SCRIPT = "analysis.Rev"

# A script cannot extend itself until it converges, so it runs longer than a first look.
_TIMES_THE_FIRST_LOOK = 10

log = logging.getLogger(__name__)


def script_files(
    analysis: Analysis,
    *,
    seed: int,
    runs: int = 4,
    generations: int | None = None,
    preset: Preset = DEFAULT,
) -> dict[str, str]:
    """The text of each file, by name."""
    taxa = safe_names(analysis.alignment.taxa)
    files, texts = input_files(analysis, taxa)
    context = script_context(analysis, files, generations, preset)
    context["scaling"] = needs_scaling(analysis)
    if any(parameter.jumps for parameter in analysis.parameters):
        context["title"] += " It needs RevBayes 1.3.0 or later."
    script = render(
        "analysis", **context, name=SCRIPT, output="output/analysis", seed=seed, runs=runs
    )
    if taxa != analysis.alignment.taxa:
        renamed = zip(taxa, analysis.alignment.taxa, strict=True)
        texts["taxon_names.txt"] = "".join(
            f"{new} was {old}\n" for new, old in renamed if new != old
        )
    return {SCRIPT: script, **texts}


def script_context(
    analysis: Analysis, files: InputNames, generations: int | None, preset: Preset
) -> dict[str, Any]:
    plan = plan_runs(analysis, generations, preset)
    tree = "a fixed tree" if analysis.tree else "a free tree"
    return model_context(analysis, files, NEWEST, preset) | {
        "title": f"Bayesian inference under {analysis.name}, with {tree}.",
        "plan": plan,
        "generations": min(plan.cap, plan.first * _TIMES_THE_FIRST_LOOK),
    }


def safe_names(taxa: tuple[str, ...]) -> tuple[str, ...]:
    """The user's names where every RevBayes keeps them intact, and the nearest ones elsewhere."""
    nearest = [re.sub(r"[^A-Za-z0-9_.-]+", "_", _unaccented(name)) for name in taxa]
    names: dict[int, str] = {}
    taken: set[str] = set()
    for position in sorted(range(len(taxa)), key=lambda i: nearest[i] != taxa[i]):
        name, number = nearest[position], 1
        while name.lower() in taken:  # RevBayes ignores case
            number += 1
            name = f"{nearest[position]}_{number}"
        names[position] = name
        taken.add(name.lower())
    safe = tuple(names[position] for position in range(len(taxa)))
    changed = [f"{old!r} is {new}" for old, new in zip(taxa, safe, strict=True) if old != new]
    if changed:
        log.warning(
            "RevBayes cannot keep %d of the taxon names. In the script's files, %s%s.",
            len(changed),
            ", ".join(changed[:5]),
            "; taxon_names.txt lists them all" * (len(changed) > 5),
        )
    return safe


def _unaccented(name: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
