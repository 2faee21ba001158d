"""Test statistics and posterior predictive checks."""
