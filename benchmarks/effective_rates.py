"""Effective samples per CPU second, the measure by which samplers are compared."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from revwrap.data.chain import Chain
from revwrap.diagnostics.ess import effective_sizes
from revwrap.diagnostics.mixing import aligned


def cpu_seconds(command: Sequence[str | Path], folder: Path) -> float:
    """Run a program to its end, and return the CPU time of its whole process."""
    before = sum(os.times()[2:4])
    ended = subprocess.run(command, cwd=folder, input="", capture_output=True, text=True)
    if ended.returncode not in (0, 3):  # revwrap's 3 is a run too short to converge
        raise SystemExit(f"{command[0]} failed:\n{ended.stdout[-1000:]}{ended.stderr[-1000:]}")
    return sum(os.times()[2:4]) - before


def pooled_sizes(runs: Sequence[np.ndarray]) -> np.ndarray:
    """For arrays of shape (quantities, samples). What never moved counts as one sample a run."""
    return np.fmax(effective_sizes(aligned(runs).astype(float))[0], len(runs))


def parameter_sizes(chains: Sequence[Chain], names: list[str]) -> np.ndarray:
    return pooled_sizes([chain.values[names].to_numpy().T for chain in chains])
