"""Exact draws from the prior, and its distributions, written without the sampler's code."""

from dataclasses import dataclass

import numpy as np
from scipy import special, stats

from revwrap.data.alignment import Alignment
from revwrap.data.newick import parse_newick
from revwrap.data.parameters import Parameters
from revwrap.data.tree import Tree
from revwrap.engine import Draw
from revwrap.likelihood.process import ALPHA, DF, ER, P_INV, PI, D
from revwrap.native.engine import NativeEngine

MU = stats.lognorm(1.17481)


@dataclass
class PriorDraw:
    tree: Tree
    parameters: Parameters
    mu: float


def taxon_names(count):
    return tuple(f"t{i}" for i in range(count))


def draw_tree(count, mean_length, rng):
    """Each taxon in turn joins a uniformly chosen edge, which makes the topology uniform."""
    root = [["t0"], ["t1"], ["t2"]]
    clades = list(root)
    for name in taxon_names(count)[3:]:
        chosen = clades[rng.integers(len(clades))]
        chosen[:] = [list(chosen), [name]]
        clades += chosen

    def newick(clade):
        inside = clade[0] if len(clade) == 1 else f"({','.join(map(newick, clade))})"
        return f"{inside}:{rng.exponential(mean_length)!r}"

    return parse_newick(newick(root) + ";").with_taxa(taxon_names(count))


def draw_prior(count, model, priors, rng):
    classes = np.array(model.classes)
    sizes = np.bincount(classes)
    shape = rng.exponential() if priors.shape == "exponential" else abs(rng.standard_cauchy())
    parameters = Parameters(
        (rng.dirichlet(sizes) / sizes)[classes],
        np.ones(4) if model.fixed_frequencies else rng.dirichlet(np.ones(4)),
        shape if model.gamma else None,
        rng.random() if model.invariant else 0.0,
        rng.dirichlet(np.ones(16)) if model.doublet else None,
        abs(rng.standard_cauchy()) if model.doublet else None,
    )
    branches = 2 * count - 3
    mu = branches / priors.branch_rate if priors.branch_rate else rng.lognormal(0, 1.17481)
    return PriorDraw(draw_tree(count, mu / branches, rng), parameters, mu)


def simulate(draw, sites, rng, pairs=0):
    request = Draw(draw.tree, draw.parameters, sites, pairs)
    bases = next(NativeEngine().simulate([request], rng.integers(2**31)))
    return Alignment.from_bases(draw.tree.taxa, bases)


def place(run, draw):
    """Put a run at a draw."""
    position, values = run.state.position, draw.parameters
    position[ER:PI] = np.log(values.exchangeabilities / values.exchangeabilities[-1])
    position[PI:ALPHA] = np.log(values.frequencies / values.frequencies[-1])
    position[ALPHA] = np.log(values.alpha or 1.0)
    position[P_INV] = special.logit(values.p_invariant or 0.5)
    if values.d is not None:
        position[DF:D] = np.log(values.doublet_frequencies / values.doublet_frequencies[-1])
        position[D] = np.log(values.d)
    run.start_at(draw.tree)
    run.status["branch_rate"] = (len(draw.tree.lengths) - 1) / draw.mu


def prior_p_values(chain, analysis):
    """Tests of independent samples against each marginal of the prior, by name."""
    values, model, priors = chain.values, analysis.model, analysis.priors
    marginals = {
        "alpha": stats.expon() if priors.shape == "exponential" else stats.halfcauchy(),
        "p_inv": stats.uniform(),
        "d": stats.halfcauchy(),
        "mu": MU,
    }
    if not model.jump:
        marginals |= {f"pi[{i}]": stats.beta(1, 3) for i in range(1, 5)}
        marginals |= {f"df[{i}]": stats.beta(1, 15) for i in (1, 7, 16)}
        for i, label in enumerate(model.classes, start=1):
            size = model.classes.count(label)
            marginals[f"er[{i}]"] = stats.beta(size, 6 - size, scale=1 / size)
    found = {
        name: stats.kstest(values[name], marginal.cdf).pvalue
        for name, marginal in marginals.items()
        if name in values
    }
    if chain.trees is not None:
        tips, branches = len(chain.trees.taxa), chain.trees.lengths.shape[1] - 1
        rates = branches / values[["mu"]].to_numpy() if "mu" in values else priors.branch_rate
        scaled = chain.trees.lengths[:, :-1] * rates
        found["TL"] = stats.kstest(scaled.sum(axis=1), stats.gamma(branches).cdf).pvalue
        found["tips"] = stats.kstest(scaled[:, :tips].ravel(), "expon").pvalue
        found["inner"] = stats.kstest(scaled[:, tips:].ravel(), "expon").pvalue
        found["topology"] = uniform_topology_p_value(chain.trees)
    return found


def uniform_topology_p_value(trees):
    tips, rows = len(trees.taxa), np.arange(len(trees))
    below = np.zeros(trees.parents.shape, dtype=np.int64)
    below[:, :tips] = 1 << np.arange(tips)
    for node in range(below.shape[1] - 1):
        below[rows, trees.parents[:, node]] |= below[:, node]
    splits = np.where(below & 1, below ^ (2**tips - 1), below)[:, tips:-1]
    counts = np.unique(np.sort(splits), axis=0, return_counts=True)[1]
    topologies = int(special.factorial2(2 * tips - 5))
    return stats.chisquare(np.pad(counts, (0, topologies - len(counts)))).pvalue
