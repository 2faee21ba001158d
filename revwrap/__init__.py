"""Run, check and choose phylogenetic models with RevBayes or a native engine."""

__version__ = "0.1.0"
