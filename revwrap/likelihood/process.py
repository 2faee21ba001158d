"""Loading a substitution process into the pruning kernels."""

from revwrap.data.arrays import Floats
from revwrap.jit import kernel
from revwrap.likelihood.pruning import Part
from revwrap.models.rates import gamma_rates, rate_matrix, spectrum

# Where each parameter lies in the flat vector that kernels take. An infinite alpha is equal rates.
ER, PI, ALPHA, P_INV, DF, D, PARAMETER_COUNT = 0, 6, 10, 11, 12, 28, 29


@kernel
def set_process(parts: Part, parameters: Floats) -> None:
    """Prepare the records of `Pruning.parts`. Stored messages are then out of date."""
    rates = gamma_rates(parameters[ALPHA])
    for index in range(len(parts)):
        part = parts[index]
        frequencies = parameters[PI:ALPHA] if index == 0 else parameters[DF:D]
        matrix = rate_matrix(parameters[ER:PI], frequencies, parameters[D])
        values, vectors = spectrum(matrix, frequencies)
        count = len(frequencies)
        part.categories, part.p_invariant = len(rates), parameters[P_INV]
        for k in range(count):
            part.frequencies[k] = frequencies[k]
            for category in range(len(rates)):
                rate = rates[category] / (1.0 - parameters[P_INV])
                part.decays[category * count + k] = min(values[k], 0.0) * rate
            for i in range(count):
                part.eigenvectors[k * count + i] = vectors[k, i]
                right = vectors[k, i] / frequencies[i]
                for j in range(count):
                    part.projectors[(k * count + i) * count + j] = right * vectors[k, j]
