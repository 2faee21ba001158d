"""Grids of simulated cells, their executors, power and relative worth."""
