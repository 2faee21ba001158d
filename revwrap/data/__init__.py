"""Alignments, structures, trees, splits and traces: the types, their readers and writers."""
