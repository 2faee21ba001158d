"""The kinds of character that revwrap models."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Alphabet:
    """`allowed` gives the states that each symbol allows, as bits, and 0 for the gap.

    A character takes `width` columns of an alignment.
    """

    name: str
    states: tuple[str, ...]
    allowed: Mapping[str, int] = field(default_factory=dict, compare=False)
    width: int = 1

    def __len__(self) -> int:
        return len(self.states)

    @property
    def symbols(self) -> str:
        return "".join(self.allowed)

    @property
    def anything(self) -> int:
        return (1 << len(self)) - 1


def _amino_acids() -> Alphabet:
    states = "ARNDCQEGHILKMFPSTWYV"
    sets = {"-": "", **{state: state for state in states}, "B": "DN", "Z": "EQ", "J": "IL"}
    allowed = {
        symbol: sum(1 << states.index(state) for state in members)
        for symbol, members in (sets | {"X": states}).items()
    }
    return Alphabet("amino acids", tuple(states), allowed)


NUCLEOTIDES = Alphabet(
    "nucleotides", tuple("ACGT"), {symbol: bits for bits, symbol in enumerate("-ACMGRSVTWYHKDBN")}
)
AMINO_ACIDS = _amino_acids()
DOUBLETS = Alphabet("doublets", tuple(a + b for a in "ACGT" for b in "ACGT"), width=2)
