"""Our partitioned template against RevBayes's partition tutorial, in effective samples a second.

    python benchmarks/partitioned_template.py TUTORIAL OUTPUT [--runs 2]

TUTORIAL is tutorials/partition of github.com/revbayes/revbayes.github.io. Its script
mcmc_Partition_codon.Rev fits GTR+I+G to four partitions of two genes. It is given our priors on the
gamma shapes and the multipliers, and we take its prior on branch lengths, so that both sample one
posterior. Its moves and RevBayes's default rescaling are kept.

The measures and the method are those of samplers.py. The two scripts run side by side, from the
same draws from the posterior. Runs that OUTPUT already holds are kept.
"""

import argparse
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from effective_rates import parameter_sizes, pooled_sizes
from processes import measure

from revwrap.data.alignment import Alignment
from revwrap.data.alignment_files import read_alignment
from revwrap.data.chain import Chain
from revwrap.data.logs import read_chains
from revwrap.data.splits import find_splits
from revwrap.data.tree import Tree
from revwrap.data.tree_traces import reorder_tips
from revwrap.data.writing import write_text
from revwrap.engine import Sampling
from revwrap.likelihood.topology import empty_topology, export_tree, import_tree
from revwrap.models.analysis import Analysis, Priors
from revwrap.models.model import Model
from revwrap.models.partition import Subset
from revwrap.revbayes.engine import RevBayesEngine
from revwrap.revbayes.inputs import aliases, tree_text
from revwrap.revbayes.plan import needs_scaling
from revwrap.revbayes.rendering import rev_literal
from revwrap.revbayes.standalone import SCRIPT, script_files

OUTGROUP = "Galeopterus_variegatus"
TUNING_SHARE = 0.25
GENERATIONS = {"tutorial": 1400, "ours": 1600}
STARTING_TREE = """start <- readTrees("start.tre", treetype="non-clock")[1]
topology.setValue(start)
for (i in 1:n_branches) { bl[i].setValue(start.branchLength(i)) }
"""
RENAMED = {"tutorial": {"p_inv": "pinvar", "change_share": "part_rate_mult"}, "ours": {}}


def tutorial_analysis(tutorial: Path) -> Analysis:
    files = [tutorial / f"data/primates_and_galeopterus_{gene}.nex" for gene in ("cox2", "cytb")]
    genes = [read_alignment(file) for file in files]
    taxa = tuple(sorted(genes[0].taxa, key=lambda name: name != OUTGROUP))
    codes = np.hstack([gene.codes[list(map(gene.taxa.index, taxa))] for gene in genes])
    part = np.concatenate([2 * i + (gene.columns % 3 == 0) for i, gene in enumerate(genes)])
    model = Model.parse("GTR+I+G")
    subsets = tuple(Subset(str(i + 1), np.flatnonzero(part == i), model) for i in range(4))
    return Analysis(Alignment(taxa, codes, np.arange(1, len(part) + 1)), subsets, Priors(10.0))


def held_beside_first_taxon(tree: Tree) -> Tree:
    """RevBayes takes a starting tree only with its outgroup at the root."""
    topology, arrays = empty_topology(len(tree.taxa)), (tree.parents.copy(), tree.lengths.copy())
    import_tree(topology, *arrays)
    export_tree(topology, *arrays)
    return Tree(tree.taxa, *arrays)


def starting_values(analysis: Analysis, start: Chain, names: dict[str, str]) -> str:
    values = analysis.values(start.values.iloc[-1])
    shares = np.array([own.rate for own in values]) * list(analysis.rate_weights.values())
    lines = [
        f"{names.get('change_share', 'change_share')}.setValue(simplex({rev_literal(shares)}))",
    ]
    for i, own in enumerate(values, 1):
        lines += [
            f"er[{i}].setValue(simplex({rev_literal(own.exchangeabilities)}))",
            f"pi[{i}].setValue(simplex({rev_literal(own.frequencies)}))",
            f"alpha[{i}].setValue({own.alpha})",
            f"{names.get('p_inv', 'p_inv')}[{i}].setValue({own.p_invariant})",
        ]
    return "\n".join(lines)


def model_script(name: str, analysis: Analysis, tutorial: Path, folder: Path) -> tuple[str, str]:
    """The script up to its call of model(), and the variables to log. Writes its data."""
    if name == "ours":
        files = script_files(analysis, seed=1)
        for file, text in files.items():
            write_text(folder / file, text)
        logged = ", ".join(parameter.name for parameter in analysis.parameters)
        return re.sub(r"seed\(1\)", "", files[SCRIPT].partition("mymodel =")[0]), logged
    shutil.copytree(tutorial / "data", folder / "data", dirs_exist_ok=True)
    script = (tutorial / "scripts/mcmc_Partition_codon.Rev").read_text().partition("mymodel =")[0]
    for theirs, ours in {"dnUniform(0,1E8)": "dnHalfCauchy(0,1)", "rep(10.0,": "rep(1.0,"}.items():
        assert theirs in script
        script = script.replace(theirs, ours)
    # A whole vector of simplexes is logged with too few names.
    simplexes = (f"{name}[{i}]" for name in ("er", "pi") for i in range(1, 5))
    return script, ", ".join([*simplexes, "alpha", "pinvar", "part_rate"])


def run(name: str, analysis: Analysis, tutorial: Path, start: Chain, seed: int, top: Path) -> None:
    folder, generations = top / f"{name}_{seed}", GENERATIONS[name]
    if (folder / "seconds").exists():
        return
    model, logged = model_script(name, analysis, tutorial, folder)
    model = model.replace("psi := ", f"{STARTING_TREE}psi := ")
    tree = held_beside_first_taxon(start.trees[-1])
    write_text(folder / "start.tre", tree_text(tree, analysis.alignment.taxa))
    tuned = round(TUNING_SHARE * generations)
    script = f"""seed({seed})\n{model}\n{starting_values(analysis, start, RENAMED[name])}
        logs = VectorMonitors()
        logs.append(mnFile(TL, {logged}, filename="out.log", printgen=1))
        logs.append(mnFile(psi, filename="out.trees", printgen=1))
        mymcmc = mcmc(model(psi), logs, moves)
        mymcmc.run({tuned}, tuningInterval={tuned // 15})
        mymcmc.run({generations - tuned})
        mymcmc.operatorSummary()
        q()\n"""
    write_text(folder / "run.Rev", script)
    scaling = str(name == "tutorial" or needs_scaling(analysis)).lower()
    usage = measure(["rb", "--setOption", f"useScaling={scaling}", "run.Rev"], folder)
    write_text(folder / "printed.txt", usage.printed)
    write_text(folder / "seconds", str(usage.cpu_seconds))


def rates(top: Path, taxa: tuple[str, ...]) -> pd.DataFrame:
    """All the runs together say which splits count."""
    chains, seconds = {}, {}
    for name in GENERATIONS:
        folders = [path.parent for path in sorted(top.glob(f"{name}_*/seconds"))]
        whole = [read_chains([folder / "out.log", folder / "out.trees"])[0] for folder in folders]
        chains[name] = [chain.after_burnin(TUNING_SHARE) for chain in whole]
        spent = sum(float((folder / "seconds").read_text()) for folder in folders)
        seconds[name] = spent * (1 - TUNING_SHARE)
    splits = find_splits([reorder_tips(c.trees, taxa) for runs in chains.values() for c in runs])
    frequencies = splits.frequencies.mean(axis=0)
    indicators = splits.indicators(np.flatnonzero((frequencies > 0.1) & (frequencies < 0.9)))
    rows = {}
    for name, runs in chains.items():
        median, slow = np.quantile(pooled_sizes([indicators.pop(0) for _ in runs]), [0.5, 0.1])
        parameter = parameter_sizes(runs, list(runs[0].values)[3:]).min()
        sizes = pd.Series({"parameter": parameter, "median": median, "slow": slow})
        rows[name] = {"CPU s": seconds[name], **sizes / seconds[name]}
    table = pd.DataFrame(rows)
    return table.assign(ratio=table["ours"] / table["tutorial"]).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tutorial", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--runs", type=int, default=2, choices=range(5), help="of each script")
    options = parser.parse_args()
    analysis = tutorial_analysis(options.tutorial)
    taxa = analysis.alignment.taxa
    aliased = replace(analysis, alignment=replace(analysis.alignment, taxa=aliases(len(taxa))))
    sampling = Sampling((1,), 400, folder=options.output / "starts")
    (draws,) = RevBayesEngine().sampler(aliased, sampling).extend(400)
    with ThreadPoolExecutor(2) as pool:
        for seed in range(1, options.runs + 1):
            given = analysis, options.tutorial, draws.take(slice(100 * seed)), seed, options.output
            for future in [pool.submit(run, name, *given) for name in GENERATIONS]:
                future.result()
    if options.runs:
        print(rates(options.output, taxa).to_string(float_format="{:.3g}".format))


if __name__ == "__main__":
    main()
