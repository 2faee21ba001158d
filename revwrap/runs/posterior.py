"""Sampling a posterior until its runs converge."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from revwrap.data.chain import Chain
from revwrap.diagnostics.burnin import choose_burnin
from revwrap.diagnostics.convergence import WELL_INSIDE_PAPER, Convergence, assess
from revwrap.engine import Engine, Sampling
from revwrap.models.analysis import Analysis
from revwrap.runs.seeds import derive_seeds
from revwrap.settings import SamplingSettings

# Whether to stop short of convergence, given the runs, how many times their first length they seem
# to need, and the seed.
Enough = Callable[[list[Chain], float, int], bool]


@dataclass(frozen=True)
class RunHistory:
    """Generations of each run. `dropped` came after `burnin` but were still burn-in.

    `cap` is None if the length was fixed in advance.
    """

    engine: str
    engine_version: str
    seeds: tuple[int, ...]
    burnin: int
    generations: int
    dropped: int
    cap: int | None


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
    seeds = derive_seeds(seed, "runs", settings.run_count)
    preset = settings.protocol
    sampling = Sampling(seeds, settings.generations, preset, settings.usable_cores, folder)
    sampler = engine.sampler(analysis, sampling)
    schedule = sampler.schedule
    cap = settings.generations or max(settings.max_generations or schedule.cap, reached)
    generations = settings.generations or min(schedule.first, cap)
    fixed = generations == cap and settings.max_generations is None
    length = f"of {cap:,} generations" if fixed else f"until converged, or {cap:,} generations"
    notify(f"Sampling {analysis.name} in {len(seeds)} runs {length} (seed {seed}).")
    while True:
        chains = sampler.extend(generations)
        lag = 0
        if preset.extends_burnin and not fixed:
            lag = int(choose_burnin(chains) * len(chains[0]))
        dropped = int(chains[0].values.index[lag - 1]) if lag else 0
        chains = [chain.take(slice(lag, None)) for chain in chains]
        convergence = assess(chains, WELL_INSIDE_PAPER if preset.paper_margin else preset.rule)
        if convergence.converged or generations == cap or math.isinf(convergence.growth):
            break
        needed = generations * convergence.growth / schedule.first
        if enough and generations >= reached and enough(chains, needed, seed):
            break
        longer = min(cap, next_length(generations, convergence.growth))
        reason = convergence.problems[0].finding
        notify(f"After {generations:,} generations {reason}; going on to {longer:,}.")
        generations = longer
    if preset.paper_margin:
        convergence = assess(chains, preset.rule)
    history = RunHistory(
        engine.name,
        engine.version,
        seeds,
        schedule.burnin,
        generations,
        dropped,
        cap=None if fixed else cap,
    )
    return Posterior(analysis, chains, convergence, history)


def next_length(generations: int, growth: float) -> int:
    """The estimate of `growth` is noisy when runs are short, so a step is at most threefold."""
    return 50 * math.ceil(generations * min(3.0, max(1.25, 1.1 * growth)) / 50)
