"""Sampling a posterior until its runs converge."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from revwrap.data.chain import Chain
from revwrap.diagnostics.burnin import choose_burnin
from revwrap.diagnostics.convergence import WELL_INSIDE_PAPER, Convergence, Problem, assess
from revwrap.diagnostics.phrases import some
from revwrap.diagnostics.rules import MixingRule
from revwrap.engine import Engine, Sampling
from revwrap.models.analysis import Analysis
from revwrap.runs.peaks import disputed_taxa, missed_peak, scattered_trees
from revwrap.runs.seeds import derive_seeds
from revwrap.settings import SamplingSettings

# Whether to stop short of convergence, given the runs, how many times their first length the tree
# seems to need, and the seed.
Enough = Callable[[list[Chain], float, int], bool]

_USUAL_ESS = MixingRule().ess
_LONGEST_STEP = 3.0
# Runs that seem to need this many times their length, and no fewer as they grow, are not mixing.
_HOPELESS = 10.0
_PATIENCE = 2


@dataclass(frozen=True)
class RunHistory:
    """Generations of each run. `dropped` came after `burnin` but were still burn-in.

    `cap` is None if the length was fixed in advance. `obstacle` is a finding against convergence
    that the samples alone do not show, and its remedy.
    """

    engine: str
    engine_version: str
    seeds: tuple[int, ...]
    burnin: int
    generations: int
    dropped: int
    cap: int | None
    obstacle: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Posterior:
    """The chains hold no burn-in. `history` is None if revwrap did not run them."""

    analysis: Analysis
    chains: list[Chain]
    convergence: Convergence
    history: RunHistory | None = None


def sample_posterior(
    engine: Engine,
    analysis: Analysis,
    settings: SamplingSettings,
    seed: int,
    folder: Path | None = None,
    notify: Callable[[str], None] = lambda notice: None,
    reached: int = 0,
    enough: Enough | None = None,
) -> Posterior:
    """Each length follows from the samples before it, so the seed alone decides the result.

    No cap cuts the runs back from a length that they have already `reached`.
    """
    seeds, preset = derive_seeds(seed, "runs", settings.run_count), settings.protocol
    sampling = Sampling(seeds, settings.generations, preset, settings.usable_cores, folder)
    if preset.seeks_peaks:
        sampling = replace(sampling, find_starts=partial(scattered_trees, analysis, sampling))
    sampler = engine.sampler(analysis, sampling)
    first = sampler.schedule.first
    cap = settings.generations or max(settings.max_generations or sampler.schedule.cap, reached)
    generations = settings.generations or min(first, cap)
    fixed = generations == cap and settings.max_generations is None
    length = f"of {cap:,} generations" if fixed else f"until converged, or {cap:,} generations"
    notify(f"Sampling {analysis.name} in {len(seeds)} runs {length} (seed {seed}).")
    growths: list[float] = []
    while True:
        chains, lag = sampler.extend(generations), 0
        if preset.extends_burnin and not fixed:
            lag = int(choose_burnin(chains) * len(chains[0]))
        dropped = int(chains[0].values.index[lag - 1]) if lag else 0
        chains = [chain.take(slice(lag, None)) for chain in chains]
        convergence = assess(chains, WELL_INSIDE_PAPER if preset.paper_margin else preset.rule)
        peak, obstacle = None, list[str]()
        if convergence.converged and preset.seeks_peaks:
            peak = missed_peak(analysis, chains, derive_seeds(seed, "peaks", 1)[0], sampling.cores)
            obstacle = _missed(peak.taxa, engine) if peak else []
        if (convergence.converged and not peak) or math.isinf(convergence.growth):
            break
        worst = max(_with(convergence, obstacle).problems, key=lambda problem: problem.growth)
        growth, reason = convergence.growth, worst.finding
        for_tree = min(growth, _USUAL_ESS / (convergence.min_split_ess or math.inf))
        needed = generations * for_tree / first
        if enough and not peak and generations >= reached and enough(chains, needed, seed):
            break
        if generations == cap and (fixed or not peak):
            break
        if sampler.relearn(generations, math.inf if peak else for_tree, peak.trees if peak else ()):
            notify(f"After {generations:,} generations {reason}; learning better moves from them.")
            generations, growths, reached = min(sampler.schedule.first, cap), [], 0
            continue
        growths.append(growth)
        if not peak and _stalled(growths) and not settings.max_generations:
            obstacle = _apart(disputed_taxa(chains), generations) if generations >= reached else []
        if obstacle:
            break
        longer = min(cap, next_length(generations, growth))
        notify(f"After {generations:,} generations {reason}; going on to {longer:,}.")
        generations = longer
    history = RunHistory(
        engine.name,
        engine.version,
        seeds,
        sampler.schedule.burnin,
        generations,
        dropped,
        None if fixed else cap,
        obstacle,
    )
    if preset.paper_margin:
        convergence = assess(chains, preset.rule)
    return Posterior(analysis, chains, _with(convergence, obstacle), history)


def judge(chains: Sequence[Chain], rule: str, history: RunHistory) -> Convergence:
    """The verdict that `sample_posterior` gave."""
    return _with(assess(chains, rule), history.obstacle)


def next_length(generations: int, growth: float) -> int:
    """The estimate of `growth` is noisy when runs are short, so a step is at most threefold."""
    return 50 * math.ceil(generations * min(_LONGEST_STEP, max(1.25, 1.1 * growth)) / 50)


def _stalled(growths: Sequence[float]) -> bool:
    """Runs that mix need a third as many times their length once that has tripled."""
    recent = growths[-1 - _PATIENCE :]
    return len(recent) > _PATIENCE and min(recent) > max(_HOPELESS, recent[0] / 2)


def _with(convergence: Convergence, obstacle: Sequence[str]) -> Convergence:
    if not obstacle:
        return convergence
    finding, remedy = obstacle
    problems = [Problem(finding, math.inf), *convergence.problems]
    return replace(convergence, problems=tuple(replace(p, remedy=remedy) for p in problems))


def _missed(taxa: Sequence[str], engine: Engine) -> list[str]:
    where = f", with {some(taxa)} placed otherwise" if taxa else ""
    remedy = "Leave out --generations, or try another --seed."
    if engine.name != "native":
        remedy = "Use --engine native, which can leap between peaks."
    return [f"a search found a likely peak that the runs missed{where}", remedy]


def _apart(taxa: Sequence[str], generations: int) -> list[str]:
    where = f", and they differ on the places of {some(taxa)}" if taxa else ""
    suspects = "Look at those sequences for recombination or misalignment. " * bool(taxa)
    return [
        f"the runs came no closer as they grew{where}",
        f"{suspects}To go on regardless, add --max-generations with more than {generations}.",
    ]
