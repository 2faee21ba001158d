"""The commands, by the job that they do."""

from typing import NamedTuple


class Command(NamedTuple):
    """`target` is where in revwrap.cli its function is. That returns a Result."""

    target: str
    summary: str
    example: str

    @property
    def name(self) -> str:
        return self.example.split()[0]


JOBS = {
    "Infer a tree, and find what the model misses": [
        Command(
            "runs:check",
            "Use before you trust a result: infers, then says what the model misses in your data.",
            "check rna.fasta",
        ),
        Command(
            "runs:infer",
            "Sample the posterior of the tree and model, until converged.",
            "infer rna.fasta --model HKY+G",
        ),
    ],
    "Judge runs that you already have": [
        Command(
            "diagnostics:diagnose",
            "Use after RevBayes, MrBayes or BEAST: says whether the runs converged, and "
            "summarises their trees.",
            "diagnose output/",
        ),
        Command(
            "runs:validate",
            "Use to rule out a fault in a script or an engine: recomputes the logged likelihoods "
            "independently.",
            "validate rna.revwrap",
        ),
        Command(
            "diagnostics:compare",
            "Test whether two sets of runs sample the same posterior.",
            "compare first/ second/",
        ),
    ],
    "Choose a model": [
        Command(
            "selection:select",
            "Choose a substitution model, and write its RevBayes script.",
            "select rna.fasta",
        ),
        Command(
            "selection:absolute_fit",
            "Use before any MCMC: tests whether a model fits at all, by maximum likelihood.",
            "absolute-fit rna.fasta --model GTR+G",
        ),
        Command(
            "selection:bayes_factor",
            "Compare models by their marginal likelihoods.",
            "bayes-factor rna.fasta --models HKY+G GTR+G",
        ),
        Command("selection:search", "Search for the maximum-likelihood tree.", "search rna.fasta"),
    ],
    "Work with Rev scripts": [
        Command(
            "scripts:run",
            "Run your own Rev script several times at once, and diagnose it.",
            "run analysis.Rev --runs 4",
        ),
        Command(
            "scripts:script",
            "Write a RevBayes script to edit and run yourself.",
            "script rna.fasta --model HKY+I+G",
        ),
    ],
    "Measure and simulate alignments": [
        Command(
            "alignments:stats", "Compute the test statistics of an alignment.", "stats rna.fasta"
        ),
        Command(
            "alignments:loglik",
            "Score an alignment on a tree, with fixed parameters.",
            "loglik rna.fasta --tree tree.tre --params parameters.toml",
        ),
        Command(
            "alignments:simulate",
            "Simulate independent and paired sites on a tree.",
            "simulate --tree tree.tre --params parameters.toml --n-iid 200 -o new.fasta",
        ),
    ],
    "Study what paired sites are worth": [
        Command(
            "study:study", "Run a grid of simulations, and report on it.", "study run study.toml"
        ),
        Command(
            "study:worth",
            "Estimate what a paired site is worth, from a study or a table.",
            "worth study.revwrap",
        ),
        Command(
            "study:effective_length",
            "Say what an RNA alignment's sites are worth.",
            "effective-length rna.revwrap",
        ),
    ],
}
