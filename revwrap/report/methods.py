"""The methods paragraph of a report: what was really run, in words fit for a paper."""

from collections import defaultdict
from collections.abc import Iterator

from revwrap import __version__
from revwrap.diagnostics.phrases import count, listed
from revwrap.models.amino_acids import TABLES
from revwrap.models.analysis import Analysis
from revwrap.models.parameter import Parameter
from revwrap.models.priors import LOG_MU_SD
from revwrap.presets import PAPER
from revwrap.runs.posterior import Posterior, RunHistory

_ROLES = {
    "er": "exchangeabilities",
    "pi": "state frequencies",
    "alpha": "gamma shape",
    "p_inv": "invariant share",
    "df": "doublet frequencies",
    "d": "relative rate d of double substitutions",
    "rate": "products of each partition's rate and its share of the sites",
}
_PRIORS = {
    "dirichlet": "flat Dirichlet",
    "rate shares": "flat Dirichlet",
    "half-cauchy": "half-Cauchy(0, 1)",
    "exponential": "Exponential(1)",
    "uniform": "uniform",
}
_MOST_NAMED = 12


def inference_methods(posterior: Posterior, seed: int, selected: bool = False) -> str:
    analysis, history = posterior.analysis, posterior.history
    kept = f"{sum(map(len, posterior.chains)):,} samples"
    if history is None:
        sampling = f"We read {kept} after burn-in from {len(posterior.chains)} existing runs."
    else:
        sampling = f"{describe_priors(analysis)} {_sampling(history, seed)} That left {kept}."
        if history.engine == "native" and analysis.tree is None:
            sampling += " Proposals of clades were learned in burn-in from all the runs together."
    if selected:
        several = len(analysis.subsets) > 1
        chosen = "Models that were not given in advance were" if several else "That model was"
        sampling = f"{chosen} chosen by BIC. {sampling}"
    outcome = "met" if posterior.convergence.converged else "DID NOT meet"
    rule = posterior.convergence.rule.description
    if history and analysis.tree is None and posterior.convergence.rule.name != PAPER.rule:
        rule += " A search also had to find no likely peak that the runs had missed."
    return f"{describe_model(analysis)} {sampling}\n\n{rule} The runs {outcome} this rule."


def describe_program(engine: str, version: str) -> str:
    if engine == "revbayes":
        return f"RevBayes {version} (Höhna et al. 2016), driven by revwrap {__version__}"
    return f"the native engine of revwrap {version}"


def describe_model(analysis: Analysis) -> str:
    alignment, subsets = analysis.alignment, analysis.subsets
    models = [subset.model for subset in subsets]
    tables = dict.fromkeys(model.table for model in models if model.table)
    jumps = [model for model in models if model.jump]
    features = [
        *(
            (TABLES[name].citation, f"the {name} matrix of {TABLES[name].citation}")
            for name in tables
        ),
        (
            any(model.table and not model.fixed_frequencies for model in models),
            "amino-acid frequencies sampled under +F",
        ),
        _feature(
            [model.recoded for model in models],
            "purines recoded as A and pyrimidines as C, and modelled by F81",
            "RY",
        ),
        (
            len(analysis.pairs),
            f"{len(analysis.pairs):,} pairs of sites under the doublet model of Nasrallah and "
            f"Huelsenbeck 2013 and any other sites{' of their partition' * (len(models) > 1)} "
            "under GTR",
        ),
        (
            jumps,
            "reversible jump among the 203 submodels of GTR (Huelsenbeck et al. 2004), between "
            "equal and free base frequencies"
            + " and between gamma and equal rates" * any(model.gamma for model in jumps)
            + " under RJ" * (len(jumps) < len(models)),
        ),
        _feature(
            [m.gamma for m in models],
            "four categories of gamma-distributed rates (Yang 1994)",
            "+G",
        ),
        _feature([model.invariant for model in models], "a share of invariant sites", "+I"),
        (analysis.tree is not None, "the topology and branch lengths fixed"),
    ]
    details = "; ".join(text for present, text in features if present)
    kind = {1: "amino-acid " * bool(tables), 2: "nucleotide and amino-acid "}[
        len(alignment.alphabets)
    ]
    data = f"An alignment of {len(alignment.taxa):,} taxa and {alignment.sites:,} {kind}sites was"
    if len(subsets) == 1:
        return f"{data} analysed under {analysis.name}{', with ' * bool(details)}{details}."
    return (
        f"{data} analysed in {len(subsets)} partitions, under {_each_model(analysis)}"
        f"{', with ' * bool(details)}{details}. {_sharing(analysis)}"
    )


def _feature(present: list[bool], text: str, mark: str) -> tuple[bool, str]:
    return any(present), text + f" under {mark}" * (not all(present))


def _each_model(analysis: Analysis) -> str:
    names = defaultdict(list)
    for subset in analysis.subsets:
        names[subset.model.name].append(subset.name)
    if len(names) == 1:
        return f"{next(iter(names))} in each"
    if len(analysis.subsets) <= _MOST_NAMED:
        return listed([f"{model} ({', '.join(own)})" for model, own in names.items()])
    commonest = sorted(names, key=lambda model: -len(names[model]))
    return listed([f"{model} (in {len(names[model])})" for model in commonest])


def _sharing(analysis: Analysis) -> str:
    """From who holds each parameter: a link ties only those that their models define alike."""
    holders = defaultdict(set)
    for partition in analysis.partitions:
        for parameter in partition.parameters:
            if parameter.free and parameter.role != "rate":
                holders[parameter].add(partition.subset)
    shared = {parameter.role for parameter, subsets in holders.items() if len(subsets) > 1}
    own = [_ROLES[role] for role in dict.fromkeys(p.role for p in holders) if role not in shared]
    words = ["The partitions shared one topology and one set of branch lengths"]
    if analysis.rate_weights:
        words.append(
            ", which each multiplied by its own rate; the rates had a mean of 1, weighted by the "
            "numbers of sites"
        )
    if shared:
        linked = [p for p in holders if p.role in shared]
        by_all = all(len(holders[p]) == len(analysis.subsets) for p in linked)
        names = listed([name for role, name in _ROLES.items() if role in shared])
        words.append(f". They also shared the {names}{' where their models agreed' * (not by_all)}")
    if own:
        words.append(f". Each had its own {listed(own)}")
        words.append(", where estimated" * (len({s.model for s in analysis.subsets}) > 1))
    return "".join(words) + "."


def describe_priors(analysis: Analysis) -> str:
    priors = [*_tree_priors(analysis), *map(_prior, analysis.parameters)]
    if any(parameter.jumps for parameter in analysis.parameters):
        priors.append("uniform on models")
    return (
        f"The priors were: {'; '.join(dict.fromkeys(priors))}."
        if priors
        else "Nothing was estimated."
    )


def _tree_priors(analysis: Analysis) -> Iterator[str]:
    if analysis.tree is not None:
        return
    yield "uniform on topologies"
    if analysis.priors.branch_rate is None:
        branches = 2 * len(analysis.alignment.taxa) - 3
        yield (
            f"exponential on branch lengths, with mean mu / {branches} and mu ~ "
            f"Lognormal(0, {LOG_MU_SD})"
        )
    else:
        yield f"Exponential(rate {analysis.priors.branch_rate:g}) on branch lengths"


def _prior(parameter: Parameter) -> str:
    assert parameter.prior
    tied = len(set(parameter.classes)) < len(parameter.classes)
    if parameter.chosen and tied:
        return f"{parameter.chosen.wording} on the exchangeabilities, averaged where they are tied"
    if parameter.role == "er" and (tied or parameter.jumps):
        return "Dirichlet on the totals of tied exchangeabilities, with their numbers as parameters"
    subject = _ROLES[parameter.role]
    if parameter.role == "pi":
        subject = f"{'base' if parameter.size == 4 else 'amino-acid'} frequencies"
    prior = parameter.chosen.wording if parameter.chosen else _PRIORS[parameter.prior]
    return f"{prior} on the {subject}"


def _sampling(history: RunHistory, seed: int) -> str:
    runs = len(history.seeds)
    lasted = f"then lasted {history.generations:,} generations"
    if history.cap is not None:
        lasted += f", a length chosen while running (at most {history.cap:,})"
    if history.dropped:
        lasted += f", of which the first {history.dropped:,} were also discarded"
    return (
        f"We made {count(runs, 'independent MCMC run')} with "
        f"{describe_program(history.engine, history.engine_version)}, from seed {seed}. Each had "
        f"{history.burnin:,} generations of burn-in and {lasted}."
    )
