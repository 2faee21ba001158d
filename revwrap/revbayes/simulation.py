"""Simulating many alignments in one RevBayes process."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from revwrap.data.doublet_files import DOUBLET_SYMBOLS
from revwrap.engine import Draw
from revwrap.errors import RevwrapError
from revwrap.progress import progress
from revwrap.revbayes.inputs import aliases, tree_text
from revwrap.revbayes.processes import Job, run_alone, working_folder
from revwrap.revbayes.program import Program
from revwrap.revbayes.rendering import render
from revwrap.revbayes.run import fresh_seed

_CELLS_A_PROCESS = 50_000_000
_SCRATCH = "draws"


@dataclass(frozen=True, eq=False)
class Block:
    """Sites or pairs of one draw that share a rate category, or all of them if that is None."""

    file: str
    paired: bool
    category: int | None
    positions: NDArray[np.intp]


def simulate_draws(
    program: Program, draws: Sequence[Draw], seed: int, folder: Path | None
) -> Iterator[NDArray[np.uint8]]:
    largest = max((len(d.tree.taxa) * (d.sites + d.pairs) for d in draws), default=1)
    size = max(1, _CELLS_A_PROCESS // max(1, largest))
    for first in range(0, len(draws), size):
        batch = dict(enumerate(draws[first : first + size], first + 1))
        with working_folder(folder) as place:
            alignments = _simulate_batch(program, batch, fresh_seed(seed, first), place)
        yield from alignments


def _simulate_batch(
    program: Program, draws: dict[int, Draw], seed: int, folder: Path
) -> list[NDArray[np.uint8]]:
    blocks = {number: list(_blocks(number, draw)) for number, draw in draws.items()}
    script = render("simulation", seed=seed, draws=draws, blocks=blocks, scratch=_SCRATCH)
    scratch = folder / _SCRATCH
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    for number, draw in draws.items():
        text = tree_text(draw.tree, aliases(len(draw.tree.taxa)))
        (scratch / f"{number}.tre").write_text(text, "utf-8")
    with progress("RevBayes: simulating", len(draws)) as advance:
        job = Job(folder, "simulation.Rev", script)
        run_alone(program, job, lambda line: advance(line.strip().startswith("simulated")))
    alignments = [_assemble(draw, blocks[number], folder) for number, draw in draws.items()]
    for path in scratch.glob("*.nex"):
        path.unlink()
    return alignments


def _blocks(number: int, draw: Draw) -> Iterator[Block]:
    for kind, count, categories in (
        ("sites", draw.sites, draw.site_categories),
        ("pairs", draw.pairs, draw.pair_categories),
    ):
        stem = f"{_SCRATCH}/{number}_{kind}"
        if categories is not None:
            for category in np.unique(categories).tolist():
                positions = np.flatnonzero(categories == category)
                yield Block(f"{stem}_{category + 1}.nex", kind == "pairs", category, positions)
        elif count:
            yield Block(f"{stem}.nex", kind == "pairs", None, np.arange(count))


def _assemble(draw: Draw, blocks: list[Block], folder: Path) -> NDArray[np.uint8]:
    taxa = len(draw.tree.taxa)
    bases = np.empty((taxa, draw.sites + 2 * draw.pairs), dtype=np.uint8)
    for block in blocks:
        symbols = DOUBLET_SYMBOLS if block.paired else "ACGT"
        states = _read_states(folder / block.file, taxa, len(block.positions), symbols)
        if block.paired:
            left = draw.sites + 2 * block.positions
            bases[:, left], bases[:, left + 1] = np.divmod(states, 4)
        else:
            bases[:, block.positions] = states
    return bases


def _read_states(path: Path, taxa: int, columns: int, symbols: str) -> NDArray[np.uint8]:
    """Rows come sorted by name, each on one line."""
    lines = path.read_bytes().splitlines() if path.is_file() else []
    rows = {words[0]: words[1] for line in lines if len(words := line.split()) == 2}
    cells = b"".join(rows.get(alias.encode(), b"") for alias in aliases(taxa))
    if len(cells) != taxa * columns or cells.translate(None, symbols.encode()):
        raise RevwrapError(f"RevBayes left no whole alignment in {path}. Is the disk full?")
    numbers = cells.translate(bytes.maketrans(symbols.encode(), bytes(range(len(symbols)))))
    return np.frombuffer(numbers, dtype=np.uint8).reshape(taxa, columns)
