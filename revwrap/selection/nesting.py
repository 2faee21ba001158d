"""Which models are special cases of which."""

import functools

from revwrap.models.model import Model


def is_nested(small: Model, large: Model) -> bool:
    """Whether `small` is `large` with some constraints, or none.

    Amino acids' observed frequencies are not estimated, so need not beat a table's own.
    """
    return (
        (small.table, small.doublet) == (large.table, large.doublet)
        and small.fixed_frequencies >= large.fixed_frequencies
        and (not small.table or small.fixed_frequencies == large.fixed_frequencies)
        and small.invariant <= large.invariant
        and small.gamma <= large.gamma
        and _merges(small.scheme, large.scheme)
    )


@functools.cache
def _merges(coarse: str, fine: str) -> bool:
    return len(set(zip(coarse, fine, strict=True))) == len(set(fine))
