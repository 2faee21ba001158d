"""Simulating an alignment of independent and paired sites."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from cyclopts import Parameter

from revwrap.data.alignment import Alignment, Pairs
from revwrap.data.alignment_files import write_fasta, write_nexus
from revwrap.data.matrix import MAX_SITES
from revwrap.data.structure_files import write_pairs
from revwrap.data.text import MAX_FILE_BYTES
from revwrap.errors import InputError
from revwrap.report.blocks import Block
from revwrap.runs.engines import choose_engine
from revwrap.runs.folder import refuse_existing
from revwrap.runs.seeds import seed_or_random
from revwrap.runs.simulation import simulate_sites_and_pairs
from revwrap.settings import EngineSettings, PathSource, SeedSettings, TreeSource
from revwrap.verbs import keywords
from revwrap.workflows.fixed_parameters import ParameterSettings, fix_parameters
from revwrap.workflows.inputs import load_tree
from revwrap.workflows.result import Result


@dataclass(frozen=True, kw_only=True)
class SimulateSettings(EngineSettings, SeedSettings, ParameterSettings):
    n_iid: int = 0
    """Independent sites, which come first."""
    n_epi: int = 0
    """Paired sites, an even number. Each pair is two adjacent columns."""
    output: Annotated[PathSource | None, Parameter(alias="-o")] = None
    """The alignment: NEXUS if it ends in .nex, else FASTA. Its pairs go in NAME.pairs.tsv."""
    overwrite: bool = False
    """Replace those files if they exist."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_count("n_iid", 0)
        self._require_count("n_epi", 0)
        if self.n_epi % 2:
            raise InputError(f"--n-epi counts sites, two to a pair, so cannot be {self.n_epi}.")
        if self.n_iid + self.n_epi == 0:
            raise InputError("There are no sites to simulate. Give --n-iid, --n-epi or both.")


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Result):
    alignment: Alignment
    pairs: Pairs
    model: str
    engine: str
    seed: int
    files: list[Path]

    def summary(self) -> list[Block]:
        done = (
            f"Simulated {len(self.alignment.taxa):,} taxa x {self.alignment.sites:,} sites, with "
            f"{len(self.pairs):,} pairs, under {self.model} "
            f"({self.engine} engine, seed {self.seed})."
        )
        written = f" Wrote {' and '.join(map(str, self.files))}." if self.files else ""
        return [done + written]

    def as_dict(self) -> dict[str, Any]:
        return {
            "taxa": len(self.alignment.taxa),
            "sites": self.alignment.sites,
            "pairs": [{"i": i, "j": j} for i, j in self.alignment.columns[self.pairs]],
            "model": self.model,
            "engine": self.engine,
            "seed": self.seed,
            "files": self.files,
        }


@keywords(SimulateSettings)
def simulate(source: TreeSource, settings: SimulateSettings) -> Simulation:
    """Simulate nucleotides on a tree: `n_iid` independent sites, then `n_epi` in pairs."""
    tree = load_tree(source)
    sites = settings.n_iid + settings.n_epi
    if sites > MAX_SITES or sites * len(tree.taxa) > MAX_FILE_BYTES:
        raise InputError(f"The limits are {MAX_SITES:,} sites and {MAX_FILE_BYTES:,} cells.")
    model, parameters = fix_parameters(settings, paired=settings.n_epi > 0)
    if settings.n_epi and not model.doublet:
        raise InputError(f"{model.name} has no pairs. --n-epi needs --model doublet+G.")
    files = [] if settings.output is None else [Path(settings.output)]
    refuse_existing(files, settings.overwrite)
    files += [path.with_suffix(".pairs.tsv") for path in files]
    refuse_existing(files, settings.overwrite)
    engine, seed = choose_engine(settings), seed_or_random(settings.seed)
    bases = simulate_sites_and_pairs(
        engine, tree, parameters, settings.n_iid, settings.n_epi // 2, seed
    )
    alignment = Alignment.from_bases(tree.taxa, bases)
    pairs = np.arange(settings.n_iid, sites).reshape(-1, 2)
    if files:
        write = write_nexus if files[0].suffix.lower() in (".nex", ".nexus") else write_fasta
        write(alignment, files[0])
        write_pairs(pairs, alignment, files[1])
    return Simulation(alignment, pairs, model.name, engine.name, seed, files)
