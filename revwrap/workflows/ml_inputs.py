"""What the maximum-likelihood verbs share: their data, their model and their first tree."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from revwrap.data.alignment import NO_PAIRS, Alignment, Pairs
from revwrap.data.dataset import Dataset
from revwrap.data.newick import read_tree
from revwrap.data.tree import Tree
from revwrap.errors import InputError
from revwrap.likelihood.patterns import site_patterns
from revwrap.models.analysis import Analysis
from revwrap.models.model import Model
from revwrap.models.partition import Subset
from revwrap.runs.record import analysis_settings
from revwrap.selection.candidates import candidate_models
from revwrap.selection.choice import choose_on, choose_with_search
from revwrap.selection.fitter_pool import FitterPool
from revwrap.settings import AlignmentSource, ColumnSettings, TreeSource
from revwrap.workflows.inputs import load_alignment, require_inferable
from revwrap.workflows.names import describe
from revwrap.workflows.subsets import is_auto

MOST_TAXA = 2000
MOST_CELLS = 20_000_000  # taxa x distinct columns, at about 200 bytes each

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Data:
    """`topology` is binary, and its lengths mean nothing."""

    alignment: Alignment
    topology: Tree | None

    def identity(self, verb: str, **settings: Any) -> dict[str, Any]:
        """What decides the contents of an output folder."""
        data = analysis_settings(Analysis.of(self.alignment, tree=self.topology))
        del data["model"], data["priors"], data["structure_sha256"]
        return {"command": verb, **data, **settings}


def load_data(source: AlignmentSource, columns: ColumnSettings, tree: TreeSource | None) -> Data:
    alignment = load_alignment(source, columns)
    require_inferable(source, alignment)
    name, taxa = describe(source, "The alignment"), len(alignment.taxa)
    if np.bitwise_and.reduce(alignment.masks).all():
        raise InputError(f"{name} has no variable site, so no tree or model can be estimated.")
    patterns = len(site_patterns(alignment).counts)
    if taxa > MOST_TAXA or taxa * patterns > MOST_CELLS:
        raise InputError(
            f"{name} has {taxa:,} taxa and {patterns:,} distinct columns. Maximum likelihood takes "
            f"up to {MOST_TAXA:,} taxa, and {MOST_CELLS:,} taxa x columns. Use fewer of either."
        )
    return Data(alignment, None if tree is None else _load_topology(tree, alignment))


def _load_topology(source: TreeSource, alignment: Alignment) -> Tree:
    tree = source if isinstance(source, Tree) else read_tree(source, alignment.taxa)
    binary = tree.with_taxa(alignment.taxa).binary()
    if added := len(binary.parents) - len(tree.parents):
        log.warning("The tree's polytomies were resolved arbitrarily, by %d new branches.", added)
    return replace(binary, lengths=np.zeros(len(binary.parents)))


def automatic_model(data: Data, cores: int = 1) -> Model:
    """The best standard model by BIC. The seed is fixed, so that a run can be continued."""
    pool, models = FitterPool(data.alignment, cores), candidate_models()
    if data.topology is None:
        choice = choose_with_search(pool, models, "bic", seed=0)[-1]
    else:
        choice = choose_on(pool, data.topology, models, "bic")
    warned(choice.cautions())
    log.info("Model: %s, the best of %d by BIC.", choice.winner.model.name, len(models))
    return choice.winner.model


def automatic_subsets(
    dataset: Dataset, pairs: Pairs, tree: TreeSource | None, cores: int
) -> tuple[tuple[Subset, ...], Pairs]:
    def chosen(alignment: Alignment) -> Model:
        return automatic_model(load_data(alignment, ColumnSettings(), tree), cores)

    parts, alignment = dataset.parts, dataset.alignment
    return tuple(Subset(p.name, p.sites, chosen(alignment.take(p.sites))) for p in parts), NO_PAIRS


def fittable_model(name: str, data: Data, cores: int) -> Model:
    model = automatic_model(data, cores) if is_auto(name) else Model.parse(name)
    if model.doublet or model.jump:
        raise InputError(
            f"{model.name} cannot be fitted by maximum likelihood. Give a model of the GTR family, "
            "or use `revwrap infer`, `check` or `bayes-factor`."
        )
    return model


def warned(cautions: Iterable[str]) -> list[str]:
    """Give each as a warning, and return them for the result."""
    given = list(cautions)
    for caution in given:
        log.warning(caution)
    return given
