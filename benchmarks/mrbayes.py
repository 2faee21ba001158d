"""An analysis of GTR+G or of an amino-acid table +G, in each partition, as a MrBayes script."""

from collections.abc import Sequence

from revwrap.data.newick import format_newick
from revwrap.data.parameters import Parameters
from revwrap.data.tree import Tree
from revwrap.models.analysis import Analysis

Start = tuple[Tree, Sequence[Parameters]]


def mrbayes_script(analysis: Analysis, generations: int, seed: int, start: Start) -> str:
    """It reads sites.nex, and makes one run of one chain. Priors that we can share are shared."""
    table, several = analysis.subsets[0].model.table, len(analysis.subsets) > 1
    commands = []
    if several:
        names = [f"part{number}" for number in range(len(analysis.subsets))]
        for name, subset in zip(names, analysis.subsets, strict=True):
            commands.append(f"charset {name} = {' '.join(map(str, subset.sites + 1))}")
        commands += [f"partition parts = {len(names)}: {', '.join(names)}", "set partition=parts"]
    commands.append(f"lset applyto=(all) rates=gamma {'' if table else 'nst=6'}")
    if table:
        commands.append(f"prset applyto=(all) aamodelpr=fixed({table.lower()})")
    if several:
        commands += ["unlink revmat=(all) statefreq=(all) shape=(all)", "prset ratepr=variable"]
    if rate := analysis.priors.branch_rate:
        commands.append(f"prset applyto=(all) brlenspr=unconstrained:exponential({rate})")
    tree, values = start
    whole = "{all}" * several
    starts = [f"tau{whole}=start V{whole}=start"]
    for number, own in enumerate(values, start=1):
        scope = f"{{{number}}}" * several
        starts.append(f"Alpha{scope}=({own.alpha})")
        if not table:
            starts.append(f"Revmat{scope}={tuple(own.exchangeabilities.tolist())}")
            starts.append(f"Pi{scope}={tuple(own.frequencies.tolist())}")
    if several:
        starts.append(f"Ratemultiplier{whole}={tuple(float(own.rate) for own in values)}")
    commands += [
        f"mcmcp nruns=1 nchains=1 checkpoint=no printfreq={generations} filename=out",
        f"startvals {' '.join(starts)}",
        f"mcmc ngen={generations} samplefreq={max(1, generations // 1000)}",
    ]
    body = "".join(f"{command};\n" for command in commands)
    return f"""#NEXUS
        begin mrbayes; set autoclose=yes seed={seed} swapseed={seed}; execute sites.nex; end;
        begin trees; tree start = [&U] {format_newick(tree)} end;
        begin mrbayes; {body} end;"""
