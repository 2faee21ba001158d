"""The compiled likelihood: pruning, derivatives, branch posteriors and simulation."""
