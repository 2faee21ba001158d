"""The models that revwrap fits, and their names."""

import itertools
import re
from dataclasses import dataclass
from typing import Self

from revwrap.data.alphabet import AMINO_ACIDS, NUCLEOTIDES, Alphabet
from revwrap.errors import InputError
from revwrap.models.amino_acids import TABLES

# A scheme gives the class of each exchangeability (AC, AG, AT, CG, CT, GT), counting from 0.
SCHEMES = tuple(
    "".join(map(str, classes))
    for classes in itertools.product(*(range(i + 1) for i in range(6)))
    if all(classes[i] <= max(classes[:i]) + 1 for i in range(1, 6))
)

# jModelTest's names, with equal and with free base frequencies.
NAMED_SCHEMES = {
    "000000": ("JC", "F81"),
    "010010": ("K80", "HKY"),
    "010020": ("TrNef", "TrN"),
    "012210": ("TPM1", "TPM1uf"),
    "010212": ("TPM2", "TPM2uf"),
    "012012": ("TPM3", "TPM3uf"),
    "012230": ("TIM1ef", "TIM1"),
    "010232": ("TIM2ef", "TIM2"),
    "012032": ("TIM3ef", "TIM3"),
    "012314": ("TVMef", "TVM"),
    "012345": ("SYM", "GTR"),
}
_SYNONYMS = {"jc69": "jc", "k2p": "k80", "hky85": "hky", "tn93": "trn"}
_BY_NAME = {
    name.lower(): (scheme, name == names[0])
    for scheme, names in NAMED_SCHEMES.items()
    for name in names
} | {scheme + suffix: (scheme, bool(suffix)) for scheme in SCHEMES for suffix in ("", "ef")}


@dataclass(frozen=True)
class Model:
    """A member of the GTR family, by default GTR+G, or one of the `TABLES` for amino acids.

    Fixed frequencies are equal for nucleotides, and the table's own for amino acids.

    `doublet` gives paired sites the model of Nasrallah and Huelsenbeck. `jump` averages by
    reversible jump over the 203 schemes and over equal or free frequencies, and, if `gamma`, over
    gamma or equal rates; all have equal prior weight.
    """

    scheme: str = "012345"
    fixed_frequencies: bool = False
    invariant: bool = False
    gamma: bool = True
    doublet: bool = False
    jump: bool = False
    table: str | None = None

    @classmethod
    def parse(cls, name: str) -> Self:
        """Read a name such as `JC`, `HKY+I+G`, `010213ef+G`, `doublet+G`, `RJ+G` or `LG+F+G`."""
        base, *extras = re.sub(r"\s", "", name).lower().split("+")
        extras = ["g" if extra == "g4" else extra for extra in extras]
        matrix = "gtr" if base in ("doublet", "rj") else _SYNONYMS.get(base, base)
        table = {known.lower(): known for known in TABLES}.get(base)
        allowed = {"i", "g", "f"} if table else {"i", "g"}
        if not (table or matrix in _BY_NAME) or sorted(extras) != sorted(allowed & {*extras}):
            known = ", ".join(itertools.chain(*NAMED_SCHEMES.values()))
            raise InputError(
                f"Unknown model {name!r}. Give one of {known}, doublet, RJ or a six-digit scheme "
                "such as 010213, followed by +I, +G, both or neither. For amino acids give one of "
                f"{', '.join(TABLES)}, which also take +F."
            )
        if table:
            return cls("000000", "f" not in extras, "i" in extras, "g" in extras, table=table)
        scheme, equal = _BY_NAME[matrix]
        return cls(scheme, equal, "i" in extras, "g" in extras, base == "doublet", base == "rj")

    @property
    def name(self) -> str:
        names = NAMED_SCHEMES.get(self.scheme, (self.scheme + "ef", self.scheme))
        base = "doublet" if self.doublet else "RJ" if self.jump else None
        base = self.table + "+F" * (not self.fixed_frequencies) if self.table else base
        suffix = "+I" * self.invariant + "+G" * self.gamma
        return (base or names[not self.fixed_frequencies]) + suffix

    @property
    def alphabet(self) -> Alphabet:
        return AMINO_ACIDS if self.table else NUCLEOTIDES

    @property
    def classes(self) -> tuple[int, ...]:
        return tuple(map(int, self.scheme))

    @property
    def free_parameters(self) -> int:
        """Not counting branch lengths."""
        frequencies = 0 if self.fixed_frequencies else len(self.alphabet) - 1
        return max(self.classes) + frequencies + self.invariant + self.gamma + 16 * self.doublet
