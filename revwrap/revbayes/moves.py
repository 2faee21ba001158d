"""How often RevBayes tries each move, per generation."""

from dataclasses import dataclass

from revwrap.presets import Preset


@dataclass(frozen=True)
class Weights:
    """A simplex has two: of the move on one element, and of that on all.

    `ridge` scales the gamma shape and the invariant share together, since each can stand in for
    the other. `nni` is for each taxon.
    """

    er: tuple[float, float] = (5, 1)
    pi: tuple[float, float] = (3, 1)
    amino_acids: tuple[float, float] = (12, 0)
    df: tuple[float, float] = (8, 2)
    alpha: float = 1
    p_inv: float = 2
    ridge: float = 0
    d: float = 1.5
    mu: float = 2
    nni: float = 2.0


def move_weights(preset: Preset, doublets: bool, partitioned: bool) -> Weights:
    """Released checkpoints of unpartitioned runs load only into the same list of moves."""
    if not preset.authors_moves:
        if doublets:
            return Weights(er=(2, 1), pi=(1, 1))
        # The slowest of many parameters sets the pace, and a move costs only its own partition.
        return (
            Weights((6, 4), (3, 3), alpha=2, p_inv=1.5, ridge=2, nni=3.0)
            if partitioned
            else Weights()
        )
    if doublets:
        return Weights(er=(1, 1), pi=(1, 1), df=(4, 4), d=4, mu=2.5)
    return Weights(er=(3, 1.5), pi=(2, 1), alpha=2, mu=2.5)
