"""Everything that `--preset` changes."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Preset:
    """`rule` judges the runs, which with `paper_margin` go on until well inside the paper's filter.
    `seeks_peaks` lets a likely peak that every run missed block convergence.

    `authors_moves` asks RevBayes for the moves, starting points and run lengths of Magee et al.
    The native engine keeps its own moves, with `native_burnin` times its usual burn-in, and first
    judges convergence at `native_first` generations. The last three concern the doublet model: the
    prior of the gamma shape, a fixed rate for that of branch lengths, and whether a pair with one
    base missing counts as wholly missing.
    """

    name: str | None = None
    runs: int = 4
    replicates: int = 200
    rule: str = "default"
    paper_margin: bool = False
    extends_burnin: bool = True
    seeks_peaks: bool = True
    authors_moves: bool = False
    native_burnin: float = 1.0
    native_first: int = 1000
    doublet_shape: Literal["half-cauchy", "exponential"] = "half-cauchy"
    doublet_branch_rate: float | None = None
    drops_half_pairs: bool = False


DEFAULT = Preset()
PAPER = Preset(
    name="paper",
    runs=2,
    replicates=102,
    rule="paper",
    paper_margin=True,
    extends_burnin=False,
    seeks_peaks=False,
    authors_moves=True,
    native_burnin=0.5,
    native_first=250,
    doublet_shape="exponential",
    doublet_branch_rate=10.0,
    drops_half_pairs=True,
)
PRESETS = {preset.name: preset for preset in (DEFAULT, PAPER)}
