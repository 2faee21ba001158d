"""Empirical rate matrices for amino acids."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    """In the order of `AMINO_ACIDS.states`; exchangeabilities along the upper triangle by rows."""

    exchangeabilities: tuple[float, ...]
    frequencies: tuple[float, ...]


TABLES = {"Poisson": Table((1.0,) * 190, (0.05,) * 20)}
