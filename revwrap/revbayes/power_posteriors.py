"""Sampling with the likelihood raised to a series of powers."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from revwrap.engine import Sampling
from revwrap.errors import RevwrapError
from revwrap.models.analysis import Analysis
from revwrap.presets import DEFAULT
from revwrap.revbayes.forecast import forecast
from revwrap.revbayes.plan import plan_runs
from revwrap.revbayes.processes import Job, Launcher, working_folder
from revwrap.revbayes.program import Program
from revwrap.revbayes.rendering import render
from revwrap.revbayes.sampler import prepare_runs


def sample_power_posteriors(
    program: Program, analysis: Analysis, sampling: Sampling, powers: Sequence[float]
) -> list[list[NDArray[np.float64]]]:
    """A run whose script has already finished in `sampling.folder` is not repeated."""
    generations = sampling.generations
    assert generations
    plan = plan_runs(analysis, generations, DEFAULT)
    first_burnin = plan_runs(analysis, generations * len(powers), DEFAULT).burnin
    samples, launcher = generations // plan.thinning, Launcher(program)
    task = f"{len(powers)} power posteriors"
    with (
        working_folder(sampling.folder) as folder,
        forecast(task, len(powers) * len(sampling.seeds)) as advance,
    ):
        contexts = prepare_runs(program, analysis, sampling, folder)

        def sample(run: tuple[str, int]) -> list[NDArray[np.float64]]:
            name, seed = run
            script = render(
                "power_posteriors",
                **contexts[name],
                run=name,
                seed=seed,
                plan=plan,
                first_burnin=first_burnin,
                powers=[float(power) for power in powers],
            )
            job = Job(folder, f"{name}/power_posteriors.Rev", script)
            saved = folder / job.name
            same = saved.exists() and saved.read_text("utf-8").startswith(script)
            if same and (stones := _read_stones(folder / name, len(powers), samples)):
                advance(len(powers))
                return stones
            for stale in (folder / name).glob("*_stone_*"):
                stale.unlink()
            launcher.run(job, lambda line: advance(line.startswith("Step")))
            if stones := _read_stones(folder / name, len(powers), samples):
                return stones
            raise RevwrapError(
                f"RevBayes left too few samples in {folder / name}. Is the disk full?"
            )

        return launcher.map(
            sample, list(zip(contexts, sampling.seeds, strict=True)), sampling.cores
        )


def _read_stones(folder: Path, count: int, samples: int) -> list[NDArray[np.float64]] | None:
    """None unless all are whole. The logs are ours because RevBayes's own have six digits."""
    paths = sorted(folder.glob("samples_stone_*.log"), key=lambda p: int(p.stem.split("_")[-1]))
    # Each has a header, and a row for the state before its first generation.
    if len(paths) != count or any(p.read_bytes().count(b"\n") != samples + 2 for p in paths):
        return None
    return [pd.read_csv(path, sep="\t")["Likelihood"].to_numpy(float)[1:] for path in paths]
