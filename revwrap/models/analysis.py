"""One description of a Bayesian analysis, which either engine can run."""

from dataclasses import dataclass, field
from typing import Literal

from revwrap.data.alignment import NO_PAIRS, Alignment, Pairs
from revwrap.data.chain import PROBABILITIES, elements
from revwrap.data.tree import Tree
from revwrap.models.model import Model

# The sd of log(mu), which puts 95% of the prior's expected tree length between 0.1 and 10.
LOG_MU_SD = 1.17481


@dataclass(frozen=True)
class Priors:
    """The priors that can be chosen.

    Branch lengths are iid Exponential with rate `branch_rate` or, if that is None, with mean
    mu / (2 taxa - 3) where mu ~ Lognormal(0, LOG_MU_SD). The gamma shape is half-Cauchy(0, 1) or
    Exponential(1).

    The rest are fixed: a uniform topology; flat Dirichlets on the base and doublet frequencies;
    on the totals of the exchangeability classes, a Dirichlet with the class sizes as parameters;
    a uniform invariant share; and d ~ half-Cauchy(0, 1).
    """

    branch_rate: float | None = None
    shape: Literal["half-cauchy", "exponential"] = "half-cauchy"


@dataclass(frozen=True, eq=False)
class Analysis:
    """`pairs` is empty unless the model is a doublet model.

    `tree`, if given, fixes the topology and the lengths; its taxa are in the alignment's order.
    """

    alignment: Alignment
    model: Model = field(default_factory=Model)
    priors: Priors = field(default_factory=Priors)
    pairs: Pairs = field(default_factory=lambda: NO_PAIRS)
    tree: Tree | None = None

    @property
    def log_columns(self) -> list[str]:
        """The columns of a chain from either engine.

        `submodel` is a 1-based position in SCHEMES. Under reversible jump `er` and `pi` are the
        values in force, and `alpha` follows its prior while `use_gamma` is 0.
        """
        model = self.model
        free_tree = self.tree is None
        logged = [
            (True, PROBABILITIES),
            (free_tree, ["TL"]),
            (free_tree and self.priors.branch_rate is None, ["mu"]),
            (max(model.classes) > 0, elements("er", 6)),
            (not model.equal_frequencies, elements("pi", 4)),
            (model.gamma, ["alpha"]),
            (model.invariant, ["p_inv"]),
            (model.doublet, [*elements("df", 16), "d"]),
            (model.jump, ["submodel", "free_frequencies"]),
            (model.jump and model.gamma, ["use_gamma"]),
        ]
        return [column for wanted, columns in logged if wanted for column in columns]
