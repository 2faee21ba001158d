"""A scheme as one NEXUS file: a sets block for revwrap and IQ-TREE, and a block for MrBayes."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from revwrap.data.alignment import Alignment
from revwrap.data.columns import format_columns
from revwrap.data.dataset import Part
from revwrap.data.partition_files import format_partitions
from revwrap.models.amino_acids import TABLES
from revwrap.models.model import NAMED_SCHEMES, Model
from revwrap.models.partition import Subset

_IQTREE_NAMES = {
    "TrNef": "TNe",
    "TrN": "TN",
    "TPM1": "K3P",
    "TPM1uf": "K3Pu",
    "TPM2uf": "TPM2u",
    "TPM3uf": "TPM3u",
    "TIM1ef": "TIMe",
    "TIM1": "TIM",
    "TIM2ef": "TIM2e",
    "TIM3ef": "TIM3e",
    "TVMef": "TVMe",
}
# Any other table is given to MrBayes as its figures.
_MRBAYES_NAMES = {"JTT": "jones", "Blosum62": "blosum"} | {
    name: name.lower()
    for name in ["Poisson", "LG", "WAG", "Dayhoff", "mtREV", "mtMAM", "cpREV", "rtREV", "VT"]
}
_MRBAYES_LEAST_RATE = 0.001
_MRBAYES_RATE_COUNTS = {"000000": 1, "010010": 2, "012345": 6}


def format_scheme(subsets: Sequence[Subset], alignment: Alignment) -> str:
    """Columns are numbered as in the user's file. The subsets' names must be plain words."""
    parts = [Part(subset.name, subset.sites, _iqtree_name(subset.model)) for subset in subsets]
    commands = "".join(f"  {command}\n" for command in _mrbayes_commands(subsets, alignment))
    return f"{format_partitions(parts, alignment.columns)}\nbegin mrbayes;\n{commands}end;\n"


def _iqtree_name(model: Model) -> str:
    """It counts base frequencies unless told to estimate them, by +FO."""
    if model.table or model.doublet:
        return model.name
    names = NAMED_SCHEMES.get(model.scheme, (model.scheme,) * 2)
    name = names[not model.fixed_frequencies]
    frequencies = "+FQ" if model.fixed_frequencies else "+FO"
    return _IQTREE_NAMES.get(name, name) + frequencies + "+I" * model.invariant + "+G" * model.gamma


def _mrbayes_commands(subsets: Sequence[Subset], alignment: Alignment) -> Iterator[str]:
    charsets = {subset.name: alignment.columns[subset.sites] for subset in subsets}
    whole = alignment.codes if alignment.file_codes is None else alignment.file_codes
    left_out = np.setdiff1d(np.arange(1, whole.shape[1] + 1), alignment.columns)
    members = list(charsets)
    if len(left_out):  # every column needs a partition, and every partition a column that counts
        charsets["left.out"], members[-1] = left_out, f"{members[-1]} left.out"
    for name, columns in charsets.items():
        yield f"charset {name} = {format_columns(columns)};"
    yield f"partition scheme = {len(members)}: {', '.join(members)};"
    yield "set partition = scheme;"
    if len(left_out):
        yield "exclude left.out;"
    for number, subset in enumerate(subsets, 1):
        yield from _mrbayes_model(subset.model, f"applyto=({number})")
    yield "unlink statefreq=(all) tratio=(all) revmat=(all) shape=(all) pinvar=(all);"
    yield "prset applyto=(all) ratepr=variable;"


def _mrbayes_model(model: Model, where: str) -> Iterator[str]:
    rates = ["equal", "propinv", "gamma", "invgamma"][2 * model.gamma + model.invariant]
    if model.table:
        yield f"lset {where} rates={rates};"
        yield f"prset {where} {_mrbayes_table(model.table, model.fixed_frequencies)};"
        return
    exact = model.scheme in _MRBAYES_RATE_COUNTS and not model.doublet
    remark = "" if exact else f" [the nearest to {model.name}]"
    yield f"lset {where} nst={_MRBAYES_RATE_COUNTS.get(model.scheme, 6)} rates={rates};{remark}"
    if model.fixed_frequencies:
        yield f"prset {where} statefreqpr=fixed(equal);"


def _mrbayes_table(name: str, fixed_frequencies: bool) -> str:
    """Its own tables always come with their frequencies."""
    if fixed_frequencies and name in _MRBAYES_NAMES:
        return f"aamodelpr=fixed({_MRBAYES_NAMES[name]})"

    def fixed(values: Iterable[float]) -> str:
        return f"fixed({','.join(f'{value:.6f}' for value in values)})"

    table = TABLES[name]
    rates = np.maximum(1000 * np.array(table.exchangeabilities), _MRBAYES_LEAST_RATE)
    frequencies = f" statefreqpr={fixed(table.frequencies)}" * fixed_frequencies
    return f"aamodelpr=fixed(gtr) aarevmatpr={fixed(rates)}{frequencies}"
