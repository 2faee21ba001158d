"""Looking for other peaks on purpose."""

from collections.abc import Mapping, Sequence

import numpy as np

from revwrap.data.alignment import Alignment
from revwrap.data.tree import Tree, TreeSample
from revwrap.likelihood.helpers import helped
from revwrap.likelihood.length_fitting import fit_edges
from revwrap.likelihood.starting_tree import starting_tree, with_even_lengths
from revwrap.likelihood.topology import empty_topology, export_tree, import_tree
from revwrap.native.clades import learn_atlas
from revwrap.native.generation import Samples
from revwrap.native.lessons import as_lesson
from revwrap.native.packing import Packing
from revwrap.native.run import Report, Run, Saved
from revwrap.native.tuning import PROBING

KINDS = 6
_FIRST, _LAST, _MIDDLE, _RESAMPLED = range(4)  # the other kinds melt the run's own tree
_MELTING = (0.15, 0.3, 0.5, 0.75)
_SETTLING, _RECORDED = 3, 7
_STAGES = (20, 40)  # generations, first to find peaks and then to weigh them


def scout(run: Run, numbers: range, report: Report) -> list[Samples]:
    """Short chains from other trees, at the run's own parameters. The run is left as it was."""
    kept, found = run.saved(), []
    for number in numbers:
        run.status["parameter_effort"], run.status["length_chance"] = 0, 1.0
        run.status["revisits"] = 0
        if number % KINDS <= _RESAMPLED:
            run.start_at(_tree_of_a_part(run.analysis.alignment, number % KINDS, run.rng))
            fit_edges(run.state.pruning, 1)
            run.lift_short_edges()
        else:
            for run.status["power"] in _MELTING:
                run.sample(1)
            run.status["power"] = 1.0
        run.sample(_SETTLING)
        found.append(run.sample(_RECORDED))
        run.restore(kept)
        report(0)
    return found


def probe(
    packing: Packing,
    states: Sequence[tuple[Tree, Mapping[str, float]]],
    sampled: Sequence[TreeSample],
    seed: int,
    threads: int,
) -> list[Samples]:
    """Short chains from some samples, each a tree and a log's row, that can leap to any peak that
    fresh scouts find. They stay among the `sampled` trees unless another peak has weight."""
    run = Run(packing, seed)
    run.status["parameter_effort"], run.leaping = 0, True
    with helped(run.state.pruning, threads):
        homes, scouts = [], []
        for tree, row in states:
            run.take_values(row)
            run.start_at(tree)
            run.lift_short_edges()
            run.settle_tree_moves()
            homes.append(run.saved())
            scouts += scout(run, range(KINDS), _unreported)
        known = as_lesson([held_from_first_tip(trees) for trees in sampled], 0.2)
        lessons = [as_lesson(scouts), known]
        for generations in _STAGES:
            run.use(learn_atlas(lessons))
            probes = [_leap_about(run, home, generations) for home in homes]
            lessons.append(as_lesson(probes))  # a peak that was reached once is then easy to reach
    return probes


def _leap_about(run: Run, home: Saved, generations: int) -> Samples:
    run.restore(home)
    run.status["assign_chance"], run.status["redraw_effort"] = 0.0, 1.0
    run.settle_tree_moves(tours=False, limits=PROBING)
    return run.sample(generations)


def _unreported(generations: float) -> None:
    pass


def held_from_first_tip(trees: TreeSample) -> TreeSample:
    held = TreeSample(trees.taxa, trees.parents.copy(), trees.lengths.copy())
    topology = empty_topology(len(trees.taxa))
    for parents, lengths in zip(held.parents, held.lengths, strict=True):
        import_tree(topology, parents, lengths)
        export_tree(topology, parents, lengths)
    return held


def _tree_of_a_part(alignment: Alignment, kind: int, rng: np.random.Generator) -> Tree:
    """Stretches of sites give the trees of genes that disagree, and a recombinant's parents."""
    variable = np.flatnonzero(np.bitwise_and.reduce(alignment.masks, axis=0) == 0)
    if len(variable) < 8:
        return starting_tree(alignment, rng)
    size = round(len(variable) * rng.uniform(0.25, 0.5))
    spare = len(variable) - size
    if kind == _RESAMPLED:
        sites = rng.choice(variable, len(variable))
    else:
        sites = variable[{_FIRST: 0, _LAST: spare, _MIDDLE: rng.integers(spare)}[kind] :][:size]
    return with_even_lengths(alignment, starting_tree(alignment.take(sites), rng))
