"""Logarithms and exponentials of lanes, which the C library would do one number at a time."""

import math
from typing import Any

from revwrap.jit import inlined, inner
from revwrap.likelihood.lanes import exponent, maximum, normaliser, power_of_two, rounded

LOG_2 = math.log(2.0)
_ROOT_2 = math.sqrt(2.0)
_ATANH_SERIES = tuple(2.0 / (2 * term + 1) for term in range(9))
_EXPM1_SERIES = tuple(1.0 / math.factorial(term + 1) for term in range(12))


@inlined
def split_log(x: Any, single: bool) -> tuple[Any, Any]:
    """Of positive lanes: the nearest power of two's exponent, and the natural log of the rest.

    `single` precision needs fewer terms.
    """
    centred = x * _ROOT_2
    fraction = x * normaliser(centred)
    ratio = (fraction - 1.0) / (fraction + 1.0)
    square = ratio * ratio
    series = square * _ATANH_SERIES[4] + _ATANH_SERIES[3]
    if not single:
        series = square * _ATANH_SERIES[8] + _ATANH_SERIES[7]
        for term in range(6, 2, -1):
            series = series * square + _ATANH_SERIES[term]
    for term in range(2, -1, -1):
        series = series * square + _ATANH_SERIES[term]
    return exponent(centred), series * ratio


@inner
def log(x: Any) -> Any:
    """The natural logarithm of positive lanes."""
    whole, rest = split_log(x, False)
    return whole * LOG_2 + rest


@inner
def expm1(x: Any) -> Any:
    """exp(x) - 1 of lanes that are at most 0."""
    x = maximum(x, -50.0)
    doublings = rounded(x * (1.0 / LOG_2))
    rest = x - doublings * LOG_2
    series = rest * _EXPM1_SERIES[11] + _EXPM1_SERIES[10]
    for term in range(9, -1, -1):
        series = series * rest + _EXPM1_SERIES[term]
    power = power_of_two(doublings)
    return power * (series * rest) + (power - 1.0)
