"""Names for the array types that every layer uses."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Bases = NDArray[np.uint8]  # (taxa, sites): 0 to 3 for A, C, G and T, and 4 for anything else
