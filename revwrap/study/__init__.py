"""Simulation studies: grids of cells, executors, power and relative worth."""
