"""Whole alignments from an engine's simulated characters."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from revwrap.data.alignment import Characters
from revwrap.data.arrays import Bases
from revwrap.data.parameters import Parameters
from revwrap.data.tree import Tree
from revwrap.engine import Draw, Engine
from revwrap.models.rates import process_of


def simulate_states(
    engine: Engine,
    layout: Sequence[Characters],
    replicates: Sequence[Sequence[Draw]],
    seed: int,
    folder: Path | None = None,
) -> Iterator[NDArray[np.uint8]]:
    """An array like `Alignment.states` for each replicate, which has a draw for each partition.

    `layout` gives the partitions' columns, and must cover the alignment.
    """
    draws = [draw for replicate in replicates for draw in replicate if draw.characters]
    simulated = engine.simulate(draws, seed, folder)
    filled = [characters for characters in layout if len(characters)]
    in_place = np.argsort(np.concatenate([characters.T.ravel() for characters in filled]))
    for _ in replicates:
        columns: list[NDArray[np.integer]] = []
        for characters, states in zip(
            filled, itertools.islice(simulated, len(filled)), strict=True
        ):
            columns += [states] if characters.shape[1] == 1 else [states >> 2, states & 3]
        yield np.hstack(columns, dtype=np.uint8).take(in_place, axis=1)


def simulate_sites_and_pairs(
    engine: Engine, tree: Tree, parameters: Parameters, sites: int, pairs: int, seed: int
) -> Bases:
    """Independent sites, then each pair as two adjacent columns."""
    layout = [np.arange(sites)[:, None], sites + np.arange(2 * pairs).reshape(-1, 2)]
    draws = [Draw(process_of(tree, parameters), sites)]
    if pairs:
        draws.append(Draw(process_of(tree, parameters.of_stems()), pairs))
    return next(simulate_states(engine, layout, [draws], seed))
