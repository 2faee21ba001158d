"""An analysis as the template `model` sees it: which Rev variable holds what.

Subsets whose parameters are defined alike form a group, which is one loop of the script. A Rev
variable's name is its role and a suffix: nothing for the only one of its kind, `2` for the second
kind, and then `[i]` inside a loop.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from revwrap.models.analysis import Analysis
from revwrap.models.parameter import SWITCHES, Parameter
from revwrap.models.partition import Partition, Subset
from revwrap.presets import Preset
from revwrap.revbayes.inputs import InputNames
from revwrap.revbayes.moves import Weights, move_weights
from revwrap.revbayes.program import Release


@dataclass(frozen=True, eq=False)
class Member:
    """A subset, its partitions, and the suffix that picks its variables out of its group's."""

    subset: Subset
    partitions: list[Partition]
    suffix: str


@dataclass(frozen=True, eq=False)
class Group:
    """`own` are the parameters that the loop defines, as its first member has them.

    In the loop, the group's variables end in `suffix`. `suffixes` and `names` give, by role, what
    it calls its own, the linked and the fixed parameters. `before` counts earlier groups' members.
    """

    members: list[Member]
    tag: str
    suffix: str
    before: int
    own: list[Parameter]
    suffixes: dict[str, str]
    names: dict[str, str]
    weights: Weights

    @property
    def loops(self) -> bool:
        return len(self.members) > 1


def model_context(
    analysis: Analysis, files: InputNames, release: Release, preset: Preset
) -> dict[str, Any]:
    """The variables of the template `model`."""
    linked, constants = _linked(analysis), _constants(analysis)
    groups = list(_groups(analysis, files, linked, constants, preset))
    logged = [column for column in ("TL", "mu") if column in analysis.log_columns]
    aliases = [row for row in _log_names(groups, linked) if row]
    return {
        "model_name": analysis.name,
        "priors": analysis.priors,
        "files": files,
        "preset": preset,
        "weights": move_weights(preset, len(analysis.pairs) > 0, len(analysis.subsets) > 1),
        "constants": constants,
        "linked": linked,
        "groups": groups,
        "multipliers": bool(analysis.rate_weights),
        "jumps": any(parameter.jumps for parameter in analysis.parameters),
        "aliases": aliases,
        "logged": logged + [name for row in aliases for name in row],
        # Older checkpoints may renumber the nodes, which would shuffle a vector of lengths.
        "length_vector": not preset.authors_moves and release >= (1, 4, 0),
        "starting_tree": None,
    }


def _linked(analysis: Analysis) -> dict[Parameter, str]:
    """The suffix of each parameter that is defined once, outside the loops."""
    seen: Counter[str] = Counter()
    suffixes = {}
    for parameter in analysis.parameters:
        if parameter.role in analysis.links and len(analysis.subsets) > 1:
            seen[parameter.role] += 1
            suffixes[parameter] = str(seen[parameter.role]) if parameter.scope else ""
    return suffixes


def _constants(analysis: Analysis) -> dict[Parameter, str]:
    """The name of each fixed vector."""
    names: dict[Parameter, str] = {}
    for partition in analysis.partitions:
        table = partition.subset.model.table
        source = re.sub(r"\W", "", table).upper() if table else "equal"
        for parameter in partition.parameters:
            if parameter.labels and not parameter.free:
                names.setdefault(parameter, f"{source}_{parameter.role}")
    return names


def _groups(
    analysis: Analysis,
    files: InputNames,
    linked: dict[Parameter, str],
    constants: dict[Parameter, str],
    preset: Preset,
) -> Iterator[Group]:
    by_subset: dict[Subset, list[Partition]] = defaultdict(list)
    for partition in analysis.partitions:
        by_subset[partition.subset].append(partition)
    alike: dict[object, list[Subset]] = defaultdict(list)
    for subset, partitions in by_subset.items():
        kinds = (partition in files.data and files.type_of(partition) for partition in partitions)
        alike[subset.model, *kinds].append(subset)
    before = 0
    for number, subsets in enumerate(alike.values(), 1):
        tag = str(number) * (len(alike) > 1)
        members = [
            Member(subset, by_subset[subset], tag + f"[{i}]" * (len(subsets) > 1))
            for i, subset in enumerate(subsets, 1)
        ]
        suffix = tag + "[i]" * (len(subsets) > 1)
        free = [parameter for parameter in _sampled(members[0]) if parameter.role != "rate"]
        own = [parameter for parameter in free if parameter not in linked]
        suffixes = {str(parameter.role): linked.get(parameter, suffix) for parameter in free}
        names = {role: role + ending for role, ending in suffixes.items()}
        for parameter in members[0].partitions[0].parameters:
            if parameter in constants:
                names[parameter.role] = constants[parameter]
        weights = move_weights(preset, subsets[0].model.doublet, len(by_subset) > 1)
        yield Group(members, tag, suffix, before, own, suffixes, names, weights)
        before += len(members)


def _sampled(member: Member) -> list[Parameter]:
    every = (parameter for partition in member.partitions for parameter in partition.parameters)
    return list(dict.fromkeys(parameter for parameter in every if parameter.free))


def _log_names(groups: list[Group], linked: dict[Parameter, str]) -> Iterator[dict[str, str]]:
    """For the linked parameters and then for each subset, the variable behind each logged name."""

    def variables(parameter: Parameter, suffix: str) -> dict[str, str]:
        found = {parameter.name: parameter.role + suffix}
        if parameter.switch:
            found[parameter.switch] = SWITCHES[parameter.role] + suffix
        return found

    for parameter, suffix in linked.items():
        yield variables(parameter, suffix)
    members = (member for group in groups for member in group.members)
    for number, member in enumerate(members, 1):
        row: dict[str, str] = {}
        for parameter in _sampled(member):
            if parameter not in linked:
                suffix = f"[{number}]" if parameter.role == "rate" else member.suffix
                row |= variables(parameter, suffix)
        yield row
