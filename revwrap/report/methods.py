"""The methods paragraph of a report: what was really run, in words fit for a paper."""

from collections.abc import Iterator

from revwrap import __version__
from revwrap.adequacy.verdict import TITLES, Dependence
from revwrap.data.alignment import MISSING
from revwrap.diagnostics.phrases import count
from revwrap.models.analysis import LOG_MU_SD, Analysis
from revwrap.runs.posterior import Posterior, RunHistory


def inference_methods(posterior: Posterior, seed: int, selected: bool = False) -> str:
    analysis, history = posterior.analysis, posterior.history
    kept = f"{sum(map(len, posterior.chains)):,} samples"
    if history is None:
        sampling = f"We read {kept} after burn-in from {len(posterior.chains)} existing runs."
    else:
        sampling = f"{describe_priors(analysis)} {_sampling(history, seed)} That left {kept}."
    if selected:
        sampling = f"That model had the best BIC among members of the GTR family. {sampling}"
    outcome = "met" if posterior.convergence.converged else "DID NOT meet"
    rule = posterior.convergence.rule.description
    return f"{describe_model(analysis)} {sampling}\n\n{rule} The runs {outcome} this rule."


def predictive_methods(
    analysis: Analysis, dependence: Dependence, replicates: int, engine: str, version: str
) -> str:
    gaps = (
        "Each replicate was given the missing cells of the data, and each column's rate category "
        "was drawn from that column's posterior. "
    ) * bool((analysis.alignment.bases == MISSING).any())
    return (
        f"We simulated {replicates:,} alignments from evenly spaced posterior samples with "
        f"{describe_program(engine, version)}. {gaps}We compared them with the data by the "
        "multinomial likelihood of the site patterns (G93; Goldman 1993) and by the maximum and "
        "the kurtosis of the mutual information between columns (Magee et al. 2021). Upper-tail "
        f"posterior predictive p-values ({', '.join(TITLES[name] for name in dependence.tests)}) "
        "were adjusted together (Holm 1979) and judged at 0.05."
    )


def describe_program(engine: str, version: str) -> str:
    if engine == "revbayes":
        return f"RevBayes {version} (Höhna et al. 2016), driven by revwrap {__version__}"
    return f"the native engine of revwrap {version}"


def describe_model(analysis: Analysis) -> str:
    model, alignment = analysis.model, analysis.alignment
    features = [
        (
            model.doublet,
            f"{len(analysis.pairs):,} pairs of sites under the doublet model of Nasrallah and "
            "Huelsenbeck 2013 and any other sites under GTR",
        ),
        (
            model.jump,
            "reversible jump among the 203 submodels of GTR (Huelsenbeck et al. 2004), between "
            f"equal and free base frequencies{' and between gamma and equal rates' * model.gamma}",
        ),
        (model.gamma, "four categories of gamma-distributed rates (Yang 1994)"),
        (model.invariant, "a share of invariant sites"),
        (analysis.tree is not None, "the topology and branch lengths fixed"),
    ]
    details = "; ".join(text for present, text in features if present)
    return (
        f"An alignment of {len(alignment.taxa):,} taxa and {alignment.sites:,} sites was analysed "
        f"under {model.name}{', with ' * bool(details)}{details}."
    )


def describe_priors(analysis: Analysis) -> str:
    return f"The priors were: {'; '.join(_each_prior(analysis))}."


def _each_prior(analysis: Analysis) -> Iterator[str]:
    model, priors = analysis.model, analysis.priors
    if analysis.tree is None:
        yield "uniform on topologies"
        if priors.branch_rate is None:
            branches = 2 * len(analysis.alignment.taxa) - 3
            yield (
                f"exponential on branch lengths, with mean mu / {branches} and mu ~ "
                f"Lognormal(0, {LOG_MU_SD})"
            )
        else:
            yield f"Exponential(rate {priors.branch_rate:g}) on branch lengths"
    if model.jump:
        yield "uniform on models"
    if max(model.classes) == 5 and not model.jump:
        yield "flat Dirichlet on the exchangeabilities"
    elif max(model.classes) > 0:
        yield "Dirichlet on the totals of tied exchangeabilities, with their numbers as parameters"
    if not model.fixed_frequencies:
        yield f"flat Dirichlet on the base{' and doublet' * model.doublet} frequencies"
    if model.gamma:
        shape = "Exponential(1)" if priors.shape == "exponential" else "half-Cauchy(0, 1)"
        yield f"{shape} on the gamma shape"
    if model.invariant:
        yield "uniform on the invariant share"
    if model.doublet:
        yield "half-Cauchy(0, 1) on d"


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
