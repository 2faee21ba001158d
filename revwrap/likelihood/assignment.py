"""Giving each site one of its rate categories, so that the tree costs less to score.

The categories are drawn from their posterior given the tree and the process. Any moves that keep
the posterior given those categories then keep the plain posterior too, unless it is heated.

A part has two layouts of its weights and tips, which change places. The assigned one has the
patterns of each category in turn, so the kernels need only know which blocks belong to which.
"""

from numpy.random import Generator

from revwrap.jit import inner
from revwrap.likelihood.lanes import ONE, WIDTH, gather, load, store
from revwrap.likelihood.parts import Part, Pruning, Values
from revwrap.likelihood.pruning import tabulate
from revwrap.likelihood.topology import FIRST_TIP, forget, tip_count


@inner
def _draw_counts(part: Part, values: Values, rng: Generator) -> None:
    """Share each pattern's sites among the categories, from the table at its present length."""
    states, patterns, chances = part.states, part.blocks * WIDTH, part.chances
    size = part.categories * states
    for pattern in range(patterns):
        terms, whole = part.table + pattern // WIDTH * (size + 2) * WIDTH + pattern % WIDTH, 0.0
        for category in range(part.categories):
            chance = values[terms + size * WIDTH] / part.categories
            for row in range(category * states, (category + 1) * states):
                chance += part.coefficients[row] * values[terms + row * WIDTH]
            whole += max(chance, 0.0)
            chances[category], values[part.drawn + category * patterns + pattern] = whole, 0.0
        for _ in range(int(values[part.weights + pattern])):
            draw, category = rng.random() * whole, 0
            for passed in range(part.categories - 1):
                category += draw >= chances[passed]
            values[part.drawn + category * patterns + pattern] += 1.0


@inner
def _sort_patterns(part: Part, values: Values, tips: int) -> None:
    """Fill the spare layout with the patterns of each category in turn, in whole blocks."""
    patterns, rows, lane = part.blocks * WIDTH, (part.states + 1) * WIDTH, 0
    for category in range(part.categories):
        part.first_block[category] = lane // WIDTH
        for pattern in range(patterns):
            values[part.spare_weights + lane] = values[part.drawn + category * patterns + pattern]
            values[part.sources + lane] = pattern // WIDTH * rows + pattern % WIDTH
            lane += values[part.spare_weights + lane] > 0.0
        while lane % WIDTH:
            values[part.spare_weights + lane] = 0.0
            values[part.sources + lane] = values[part.sources + lane - 1]
            lane += 1
        part.last_block[category] = lane // WIDTH
    part.spare_blocks = lane // WIDTH
    for block in range(part.spare_blocks):
        for taxon in range(tips + 1):
            source = part.tips + taxon * part.blocks * rows
            target = part.spare_tips + (taxon * part.spare_blocks + block) * rows
            sources = load(values, part.sources + block * WIDTH, ONE)
            for row in range(0, rows, WIDTH):
                store(values, target + row, gather(values, source + row, sources))


@inner
def _exchange_layouts(pruning: Pruning) -> float:
    for part in pruning.parts:
        part.blocks, part.spare_blocks = part.spare_blocks, part.blocks
        part.weights, part.spare_weights = part.spare_weights, part.weights
        part.tips, part.spare_tips = part.spare_tips, part.tips
    forget(pruning.facing)
    return tabulate(pruning, FIRST_TIP, pruning.tree.neighbours[0, 0] + 0)[0]


@inner
def assign_categories(pruning: Pruning, rng: Generator) -> float:
    """Return the log-likelihood given the categories, which all scores are until their release."""
    tabulate(pruning, FIRST_TIP, pruning.tree.neighbours[0, 0] + 0)
    for part in pruning.parts:
        _draw_counts(part, pruning.values, rng)
        _sort_patterns(part, pruning.values, tip_count(pruning.tree))
        part.span = 1
    return _exchange_layouts(pruning)


@inner
def release_categories(pruning: Pruning) -> float:
    """Return the plain log-likelihood."""
    for part in pruning.parts:
        part.span = part.categories
        for category in range(part.categories):
            part.first_block[category], part.last_block[category] = 0, part.spare_blocks
    return _exchange_layouts(pruning)
