"""How often RevBayes tries each move on the substitution model, per generation."""

from dataclasses import dataclass

from revwrap.presets import Preset


@dataclass(frozen=True)
class Weights:
    """A simplex has two: of the move on one element, and of that on all."""

    er: tuple[float, float] = (5, 1)
    pi: tuple[float, float] = (3, 1)
    amino_acids: tuple[float, float] = (12, 0)
    df: tuple[float, float] = (8, 2)
    alpha: float = 1
    d: float = 1.5
    mu: float = 2


def move_weights(preset: Preset, doublets: bool) -> Weights:
    if not preset.authors_moves:
        return Weights(er=(2, 1), pi=(1, 1)) if doublets else Weights()
    if doublets:
        return Weights(er=(1, 1), pi=(1, 1), df=(4, 4), d=4, mu=2.5)
    return Weights(er=(3, 1.5), pi=(2, 1), alpha=2, mu=2.5)
