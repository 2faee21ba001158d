"""The run folder: provenance, resume and running until converged."""
