"""Naming parameters and splits in a sentence, however many there are."""

from collections.abc import Iterable


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def some(names: Iterable[str]) -> str:
    """`a, b and c`, or `a, b, c and 7 others`."""
    shown = list(names)
    if len(shown) > 4:
        shown[3:] = [f"{len(shown) - 3} others"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def brief_split(name: object) -> str:
    return "{" + some(str(name).split(", ")) + "}"
