"""Convergence, tree summaries and the comparison of two posteriors."""
