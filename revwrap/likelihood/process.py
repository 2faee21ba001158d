"""Loading a substitution process into the pruning kernels."""

from revwrap.data.arrays import Floats
from revwrap.jit import inner, kernel
from revwrap.likelihood.parts import Pruning
from revwrap.likelihood.topology import tip_count
from revwrap.models.rates import spectrum


@inner
def tiled(states: int, row: int, column: int) -> tuple[int, int]:
    """The tile that holds an entry of a matrix, and the entry's place in it."""
    return (row >> 2) * (states >> 2) + (column >> 2), 4 * (row & 3) + (column & 3)


@kernel
def set_process(
    pruning: Pruning,
    index: int,
    matrix: Floats,
    frequencies: Floats,
    rates: Floats,
    p_invariant: float,
    speed: float,
) -> None:
    """Give one partition a reversible matrix, and up to four equally likely rates.

    `speed` multiplies the rates, which the invariant sites then leave to the others. The
    partition's stored messages are out of date afterwards.
    """
    parts = pruning.parts[pruning.starts[index] : pruning.starts[index + 1]]
    doubles, count, projectors = pruning.doubles, len(frequencies), parts[0].projectors
    values, vectors = spectrum(matrix, frequencies)
    for k in range(count):
        for i in range(count):
            right = vectors[k, i] / frequencies[i]
            for j in range(count):
                tile, place = tiled(count, i, j)
                entry = right * vectors[k, j] if k < count - 1 else 1.0 * (i == j)
                doubles[projectors + 16 * (tile * count + k) + place] = entry
    for part in parts:
        part.categories, part.span, part.p_invariant = len(rates), len(rates), p_invariant
        for k in range(count):
            part.frequencies[k] = frequencies[k]
            for category in range(len(rates)):
                rate = rates[category] * speed / (1.0 - p_invariant)
                part.decays[category * count + k] = min(values[k], 0.0) * rate
            for i in range(count):
                tile, place = tiled(count, k, i)
                part.eigenvectors[16 * tile + place] = vectors[k, i]
        for edge in range(4 * tip_count(pruning.tree) - 6):
            doubles[part.known_lengths + edge] = -1.0
