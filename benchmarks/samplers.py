"""The native engine against MrBayes and RevBayes: effective samples of GTR+G per CPU second.

    python benchmarks/samplers.py ALIGNMENT... [--fresh 2] [--peers mrbayes authors ours]

The three measures are the slowest of the tree length and the parameters, and the median and tenth
percentile among splits with a probability between 0.1 and 0.9.

The native figure is for the whole of `revwrap infer`, from a cold start to its report. Each peer
starts at a draw from the posterior, and the first quarter of its run, in which it tunes its moves,
is neither used nor charged. That, and the optimism of an ESS from short runs, favours the peers.
`authors` is RevBayes with the paper's model and moves, and `ours` is our default template.
"""

import argparse
import re
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from effective_rates import parameter_sizes, pooled_sizes
from processes import REVWRAP, measure

from revwrap.data.alignment import Alignment
from revwrap.data.alignment_files import read_alignment, write_nexus
from revwrap.data.chain import Chain, elements
from revwrap.data.logs import read_chains
from revwrap.data.newick import format_newick
from revwrap.data.parameters import Parameters
from revwrap.data.splits import find_splits
from revwrap.data.tree import Tree
from revwrap.data.tree_traces import reorder_tips
from revwrap.diagnostics.columns import with_our_names
from revwrap.engine import Draw
from revwrap.likelihood.starting_tree import random_tree
from revwrap.likelihood.topology import empty_topology, export_tree, import_tree
from revwrap.models.analysis import Analysis
from revwrap.native.engine import NativeEngine
from revwrap.revbayes.inputs import aliases, input_files, tree_text
from revwrap.revbayes.plan import needs_scaling
from revwrap.revbayes.rendering import render, rev_literal
from revwrap.revbayes.standalone import script_context

PARAMETERS = ["TL", "alpha", *elements("er", 6), *elements("pi", 4)]
TUNING_SHARE = 0.25
GENERATIONS = {"mrbayes": 100_000, "authors": 300, "ours": 600}

Timed = tuple[list[Chain], float]


def native(alignment: Alignment, length: float, folder: Path) -> Timed:
    """Four runs, of about the length that convergence takes."""
    patterns = np.unique(alignment.codes, axis=1)
    generations = round(length * np.clip(4e7 / patterns.size, 1000, 3900))
    write_nexus(alignment, folder / "sites.nex")
    options = f"--engine native --seed 1 --cores 1 --generations {generations}"
    command = [*REVWRAP, "infer", "sites.nex", "-o", "run", *options.split()]
    seconds = measure(command, folder).cpu_seconds
    return read_chains(sorted(folder.glob("run/run_*"))), seconds


def mrbayes(tree: Tree, start: Parameters, seed: int, generations: int, folder: Path) -> float:
    (folder / "run.nex").write_text(f"""#NEXUS
        begin mrbayes; set autoclose=yes seed={seed} swapseed={seed}; execute sites.nex; end;
        begin trees; tree start = [&U] {format_newick(tree)} end;
        begin mrbayes;
        lset nst=6 rates=gamma;
        mcmcp nruns=1 nchains=1 checkpoint=no printfreq={generations} filename=out;
        startvals tau=start V=start Alpha=({start.alpha})
            Revmat={tuple(start.exchangeabilities.tolist())} Pi={tuple(start.frequencies.tolist())};
        mcmc ngen={generations} samplefreq={generations // 1000};
        end;""")
    return measure(["mb", "run.nex"], folder).cpu_seconds


def revbayes(
    analysis: Analysis,
    paper: bool,
    tree: Tree,
    start: Parameters,
    seed: int,
    generations: int,
    folder: Path,
) -> float:
    taxa = analysis.alignment.taxa
    files, texts = input_files(analysis.alignment, analysis.pairs, None, taxa)
    for name, text in (texts | {"start.tre": tree_text(tree, taxa)}).items():
        (folder / name).write_text(text)
    context = script_context(analysis, files, generations, paper) | {"starting_tree": "start.tre"}
    context["scaling"] = paper or needs_scaling(analysis)
    script = render("analysis", **context, name="run.Rev", output="out", seed=seed, runs=1)
    values = f"""
        er.setValue(simplex({rev_literal(start.exchangeabilities.tolist())}))
        pi.setValue(simplex({rev_literal(start.frequencies.tolist())}))
        alpha.setValue({start.alpha})
        mu.setValue({tree.length})
    """
    tuned = round(TUNING_SHARE * generations)
    runs = f"mymcmc.run({tuned}, tuningInterval={tuned // 15})\nmymcmc.run({generations - tuned})"
    script = re.sub(
        r"mymcmc.burnin.*\n.*", runs, script.replace("mymodel =", f"{values}\nmymodel =")
    )
    (folder / "run.Rev").write_text(script.replace("printgen=sample_every", "printgen=1"))
    scaling = str(context["scaling"]).lower()
    return measure(["rb", "--setOption", f"useScaling={scaling}", "run.Rev"], folder).cpu_seconds


def held_beside_first_taxon(tree: Tree) -> Tree:
    """RevBayes takes a starting tree only with its outgroup at the root."""
    topology, arrays = empty_topology(len(tree.taxa)), (tree.parents.copy(), tree.lengths.copy())
    import_tree(topology, *arrays)
    export_tree(topology, *arrays)
    return Tree(tree.taxa, *arrays)


def peer(
    name: str, alignment: Alignment, starts: list[Chain], generations: int, top: Path
) -> Timed:
    chains, seconds = [], 0.0
    for seed, start in enumerate(starts, start=1):
        folder = top / f"{name}_{seed}"
        write_nexus(alignment, folder / "sites.nex")
        tree = held_beside_first_taxon(start.trees[-1].with_taxa(alignment.taxa))
        state = tree, Parameters.from_log_row(start.values.iloc[-1])
        if name == "mrbayes":
            seconds += mrbayes(*state, seed, generations, folder)
        else:
            seconds += revbayes(
                Analysis.of(alignment), name == "authors", *state, seed, generations, folder
            )
        (chain,) = read_chains(
            [path for path in folder.glob("out.*") if path.suffix in (".p", ".t", ".log", ".trees")]
        )
        chains.append(with_our_names(chain).take(slice(round(TUNING_SHARE * len(chain)), None)))
    return chains, seconds * (1 - TUNING_SHARE)


def rates(samplers: dict[str, Timed], taxa: tuple[str, ...]) -> pd.DataFrame:
    """The native runs, which come first and are the longest by far, say which splits count."""
    trees = [reorder_tips(chain.trees, taxa) for chains, _ in samplers.values() for chain in chains]
    splits, runs = find_splits(trees), len(samplers["native"][0])
    frequencies = splits.frequencies[:runs].mean(axis=0)
    indicators = splits.indicators(np.flatnonzero((frequencies > 0.1) & (frequencies < 0.9)))
    rows = {}
    for name, (chains, seconds) in samplers.items():
        sizes = pooled_sizes([indicators.pop(0) for _ in chains])
        median, slow = np.quantile(sizes, [0.5, 0.1]) if len(sizes) else (np.nan, np.nan)
        found = {
            "parameter": parameter_sizes(chains, PARAMETERS).min(),
            "median": median,
            "slow": slow,
        }
        rows[name] = {"CPU s": seconds} | {key: size / seconds for key, size in found.items()}
    return pd.DataFrame(rows).T


def fresh_alignments(count: int) -> Iterator[tuple[str, Alignment]]:
    rng = np.random.default_rng(2027)
    for _ in range(count):
        taxa, sites = int(rng.integers(20, 80)), int(rng.integers(200, 800))
        tree = random_tree(aliases(taxa), rng.uniform(0.01, 0.08), rng)
        values = Parameters(rng.dirichlet([3] * 6), rng.dirichlet([9] * 4), rng.uniform(0.3, 1.5))
        (bases,) = NativeEngine().simulate([Draw(tree, values, sites)], int(rng.integers(2**31)))
        yield f"fresh {taxa} x {sites}", Alignment.from_bases(tree.taxa, bases)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("alignments", nargs="*", type=Path)
    parser.add_argument("--fresh", type=int, default=0, help="simulated alignments to add")
    parser.add_argument("--seeds", type=int, default=2, choices=(2, 3, 4), help="for each peer")
    parser.add_argument("--length", type=float, default=1.0, help="multiplies every run's length")
    parser.add_argument("--peers", nargs="+", choices=GENERATIONS, default=["mrbayes", "authors"])
    options = parser.parse_args()
    lengths = {name: round(options.length * length) for name, length in GENERATIONS.items()}
    given = [(path.stem, read_alignment(path)) for path in options.alignments]
    for title, named in [*given, *fresh_alignments(options.fresh)]:
        alignment = replace(named, taxa=aliases(len(named.taxa)))
        with tempfile.TemporaryDirectory() as name:
            timed = {"native": native(alignment, options.length, Path(name))}
            starts = timed["native"][0][: options.seeds]
            for other in options.peers:
                timed[other] = peer(other, alignment, starts, lengths[other], Path(name))
        table = rates(timed, alignment.taxa)
        ratios = (table.iloc[0, 1:] / table.iloc[:, 1:]).add_prefix("native / ", axis=1)
        print(
            title, table.join(ratios).to_string(float_format="{:.3g}".format), sep="\n", flush=True
        )


if __name__ == "__main__":
    main()
