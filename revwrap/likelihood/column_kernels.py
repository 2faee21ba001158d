"""Kernels that pass any number of columns, or of pairs of columns, through a small `Pruning`.

`bases` has shape (taxa, sites), as `Alignment.bases`. `members` has a row for each item: one
column if the pruning has four states, or two if it has sixteen.
"""

import numpy as np
from numpy.typing import NDArray

from revwrap.data.alignment import MISSING
from revwrap.data.arrays import Bases
from revwrap.jit import inner, kernel
from revwrap.likelihood.elementary import LOG_2, log
from revwrap.likelihood.lanes import (
    FOUR,
    ONE,
    SIXTEEN,
    WIDTH,
    exponent,
    largest_row,
    load,
    matrix_times,
    maximum,
    normaliser,
    power_of_two,
    store,
    vector_times,
)
from revwrap.likelihood.messages import four_rows, locate, transitions
from revwrap.likelihood.parts import Pruning
from revwrap.likelihood.pruning import edge_from, send
from revwrap.likelihood.topology import FIRST_TIP, forget, tip_count

Members = NDArray[np.int64]
Singles = NDArray[np.float32]

BATCH = 8 * WIDTH  # few enough items that their messages stay in the cache
TILE = 16 * WIDTH

_TINY = 1e-30


@inner
def _load_batch(pruning: Pruning, bases: Bases, members: Members, first: int) -> None:
    part, values = pruning.parts[0], pruning.values
    count, tips = min(BATCH, len(members) - first), tip_count(pruning.tree)
    part.blocks = (count + WIDTH - 1) // WIDTH
    forget(pruning.facing)
    for taxon in range(tips):
        start, step, _ = locate(part, tips, taxon)
        for block in range(part.blocks):
            at = start + block * step
            for rows in range(at, at + part.states * WIDTH, 4 * WIDTH):
                store(values, rows, load(values, rows, FOUR) * 0.0)
            for lane in range(WIDTH):
                item = first + min(block * WIDTH + lane, count - 1)
                left = 0 if part.states == 4 else bases[taxon, members[item, 0]]
                right = bases[taxon, members[item, -1]]
                if left != MISSING and right != MISSING:
                    values[at + (4 * left + right) * WIDTH + lane] = 1.0
                    continue
                for state in range(part.states):
                    if left in (MISSING, state >> 2) and right in (MISSING, state & 3):
                        values[at + state * WIDTH + lane] = 1.0


@kernel
def score_items(pruning: Pruning, bases: Bases, members: Members, out: Singles) -> None:
    """Fill `out` (categories, items rounded up to WIDTH) with log P(item | rate category)."""
    part, values, tree = pruning.parts[0], pruning.values, pruning.tree
    tips, count, node = tip_count(tree), part.states, tree.neighbours[0, 0] + 0
    for first in range(0, len(members), BATCH):
        _load_batch(pruning, bases, members, first)
        send(pruning, node, FIRST_TIP)
        edge = edge_from(tree, node, FIRST_TIP)
        matrices = transitions(part, range(count), values, pruning.doubles, edge)
        tip, tip_block, _ = locate(part, tips, FIRST_TIP)
        rest, rest_block, rest_category = locate(part, tips, node)
        for block in range(part.blocks):
            for category in range(part.categories):
                at = rest + block * rest_block + category * rest_category
                scaled = load(values, at, ONE) * 0.0 + _TINY
                for state in range(0, count, 4):
                    start = matrices + (category * count + state) * count
                    joint = load(values, tip + block * tip_block + state * WIDTH, FOUR)
                    joint = joint * four_rows(values, start, count, values, at)
                    scaled = vector_times(part.frequencies, state, joint, scaled)
                scale = load(values, at + count * WIDTH, ONE)
                where = category * out.shape[1] + first + block * WIDTH
                store(out, where, log(scaled) + scale * LOG_2)


@inner
def _edge_posterior(pruning: Pruning, node: int, first: int, out: Singles) -> None:
    part, values, tree = pruning.parts[0], pruning.values, pruning.tree
    tips, parent = tip_count(tree), tree.neighbours[node, 0] + 0
    send(pruning, node, parent)
    send(pruning, parent, node)
    matrices = transitions(part, FOUR, values, pruning.doubles, edge_from(tree, node, parent))
    above, above_block, above_category = locate(part, tips, parent)
    below, below_block, below_category = locate(part, tips, node)
    for block in range(part.blocks):
        a, b = above + block * above_block, below + block * below_block
        where = ((first // WIDTH + block) * out.shape[1] + node) * TILE
        top = load(values, a + 4 * WIDTH, ONE) + load(values, b + 4 * WIDTH, ONE)
        for category in range(1, part.categories):
            scale = load(values, a + category * above_category + 4 * WIDTH, ONE)
            top = maximum(top, scale + load(values, b + category * below_category + 4 * WIDTH, ONE))
        likelihood = top * 0.0 + _TINY
        for category in range(part.categories):
            scale = load(values, a + 4 * WIDTH, ONE) + load(values, b + 4 * WIDTH, ONE)
            weight = power_of_two(scale - top)
            for x in range(4):
                start = load(values, a + x * WIDTH, ONE) * weight * part.frequencies[x]
                for y in range(4):
                    step = values[matrices + 16 * category + 4 * x + y]
                    joint = start * step * load(values, b + y * WIDTH, ONE)
                    at = where + (4 * x + y) * WIDTH
                    store(out, at, load(out, at, ONE) + joint)
                    likelihood = likelihood + joint
            a, b = a + above_category, b + below_category
        store(out, where, load(out, where, SIXTEEN) * (1.0 / likelihood))


@kernel
def branch_posteriors(
    pruning: Pruning, bases: Bases, members: Members, order: Members, out: Singles
) -> None:
    """Fill `out`, which starts as zeros, with P(parent's base, child's base | column).

    Its shape is (blocks, branches, 16, WIDTH), and a branch has the number of the node below it.
    `order` lists the branches depth first, so that each step needs few new messages.
    """
    for first in range(0, len(members), BATCH):
        _load_batch(pruning, bases, members, first)
        for node in order:
            _edge_posterior(pruning, node, first, out)


@kernel
def screen_pairs(posteriors: Singles, ratios: Singles, best: Singles, partners: Members) -> None:
    """Find each column's best partner by the product over branches of left x ratios x right.

    `posteriors` is as from `branch_posteriors`, and `ratios` has shape (branches, 16, 16). `best`
    starts as -inf and ends as about the base 2 logarithm of each column's largest product.
    """
    blocks, branches = posteriors.shape[:2]
    weighted = np.empty((branches, WIDTH, 16), np.float32)
    tile = np.empty((WIDTH, WIDTH), np.float32)
    for left in range(blocks):
        for branch in range(branches):
            rows = load(posteriors, (left * branches + branch) * TILE, SIXTEEN)
            store(tile, 0, matrix_times(ratios, branch * TILE, rows, 0.0))
            for lane in range(WIDTH):
                for state in range(16):
                    weighted[branch, lane, state] = tile[state, lane]
        for right in range(left, blocks):
            product = load(ratios, 0, SIXTEEN) * 0.0 + 1.0
            scale = load(ratios, 0, ONE) * 0.0
            for branch in range(branches):
                rows = load(posteriors, (right * branches + branch) * TILE, SIXTEEN)
                product = product * matrix_times(weighted, branch * TILE, rows, 0.0)
                if branch % 2:
                    largest = largest_row(product)
                    product = maximum(product * normaliser(largest), _TINY)
                    scale = scale + exponent(largest)
            store(tile, 0, product * normaliser(product) + exponent(product) + scale)
            for row in range(WIDTH):
                i = left * WIDTH + row
                for j in range(max(i + 1, right * WIDTH), min(len(best), (right + 1) * WIDTH)):
                    score = tile[row, j - right * WIDTH]
                    if score > best[i]:
                        best[i], partners[i] = score, j
                    if score > best[j]:
                        best[j], partners[j] = score, i
