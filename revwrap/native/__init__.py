"""The native engine: a Numba sampler."""
