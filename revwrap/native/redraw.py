"""Redrawing a clade from the divisions learnt in burn-in, which leaps between peaks.

The tree hangs from its first tip. Divisions are drawn downwards from a clade, and stop at each
clade that the tree already has, so the move replaces just the region in which two trees differ,
however large. The same walk through the old region is the move that would undo it.

Two regions may change only together, with a clade that both peaks share between them. So half the
walks are deep: they also pass through the atlas's porous clades. And each walk, drawn or
undoing, favours the divisions that one random segment of burn-in saw, so that its choices in the
two regions mostly belong to one peak.

A walk costs little and the likelihood much, so a drawn region is scored only with a chance equal to
the slowness of the slowest clade that it makes or breaks, which is the same in both directions.
"""

import math

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from revwrap.jit import inner
from revwrap.likelihood.parts import Pruning
from revwrap.likelihood.pruning import edge_score, tabulate
from revwrap.likelihood.topology import (
    NOWHERE,
    Topology,
    edge_length,
    others,
    slot_of,
    tip_count,
    withdraw,
)
from revwrap.native.edge_moves import accepts
from revwrap.native.refitting import EARLY, LATE, NEW, OLD, Edges, hurdle, refit
from revwrap.native.state import Atlas, State

Survey = NDArray[np.int64]
# Its rows: for each node its parent, key and clade, whether it bounds the region, and whether its
# clade is drawn again; the nodes from the top down, then those of the region; the node of each
# clade; and a stack of three.
ABOVE, KEY, CLADE, BOUNDS, STAYS, NODES, NODE_OF, STACK = range(8)
SURVEY_ROWS = STACK + 3

_FAVOUR = 30.0
_REACHES = (0, 0, 0, 0, 1, 1, 2, 2)  # a walk passes through clades whose porosity makes 3 with this
_LARGEST_GAMBLE = 60  # edges; in a large tree the scouts differ everywhere
# Costs, in edges scored: of drawing an edge, of fitting one both ways, and of moving the focus.
_WALKING, _FITTING, _JOURNEY = 0.04, 3.0, 8.0


@inner
def _find_clade(atlas: Atlas, key: int) -> int:
    low, high = 0, len(atlas.keys) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if atlas.keys[middle] < key else (low, middle)
    return low if atlas.keys[low] == key else NOWHERE


@inner
def _survey(tree: Topology, atlas: Atlas, survey: Survey) -> None:
    """Find the clade below each node. All the rows start as NOWHERE."""
    tips, count = tip_count(tree), 1
    survey[NODES, 0] = tree.neighbours[0, 0]
    survey[ABOVE, survey[NODES, 0]] = 0
    for row in range(2 * tips - 3):
        node = survey[NODES, row]
        survey[KEY, node] = atlas.taxon_keys[node] if node < tips else 0
        if survey[CLADE, node] != NOWHERE:
            survey[NODE_OF, survey[CLADE, node]] = NOWHERE
        if node >= tips:
            for child in others(tree, node, survey[ABOVE, node]):
                survey[NODES, count], survey[ABOVE, child] = child, node
                count += 1
    for row in range(2 * tips - 4, -1, -1):
        node = survey[NODES, row]
        survey[KEY, survey[ABOVE, node]] ^= survey[KEY, node]
        clade = survey[CLADE, node]
        if clade == NOWHERE or atlas.keys[clade] != survey[KEY, node]:
            survey[CLADE, node] = clade = _find_clade(atlas, survey[KEY, node])
        if clade != NOWHERE:
            survey[NODE_OF, clade] = node


@inner
def _present_division(tree: Topology, atlas: Atlas, survey: Survey, clade: int) -> int:
    node = survey[NODE_OF, clade]
    left, right = others(tree, node, survey[ABOVE, node])
    first = min(survey[CLADE, left], survey[CLADE, right])
    for division in range(atlas.starts[clade], atlas.starts[clade + 1]):
        if atlas.halves[division, 0] == first:
            return division
    return NOWHERE


@inner
def _weight(atlas: Atlas, division: int, guide: int) -> float:
    return atlas.chances[division] * (_FAVOUR if atlas.witnesses[division] >> guide & 1 else 1.0)


@inner
def _clade_weight(atlas: Atlas, clade: int, guide: int) -> float:
    weight = 0.0
    for division in range(atlas.starts[clade], atlas.starts[clade + 1]):
        weight += _weight(atlas, division, guide)
    return weight


@inner
def _draw_division(atlas: Atlas, clade: int, guide: int, rest: float) -> int:
    """`rest` is uniform up to the clade's weight."""
    division = atlas.starts[clade]
    while rest >= _weight(atlas, division, guide) and division + 1 < atlas.starts[clade + 1]:
        rest -= _weight(atlas, division, guide)
        division += 1
    return division


@inner
def _walk(
    state: State, survey: Survey, top: int, row: int, stamp: int, reach: int, rng: Generator
) -> tuple[int, float, float]:
    """List a region's edges in a row of the ledger.

    Return their number, the log chance, and the most slowness of a clade that the other row lacks.
    The NEW row is drawn, and stamps the nodes that bound it. The OLD one is the tree's own, and has
    no edges if the atlas could not draw it. The region's k-th node is given as -1 - k.
    """
    tree, atlas, edges = state.pruning.tree, state.atlas, state.ledger[row]
    above, guide = survey[ABOVE, survey[NODE_OF, top]], int(rng.random() * atlas.segments)
    count, inside, depth, log_chance, slowness = 0, 0, 1, 0.0, 0.0
    survey[STACK, 0], survey[STACK + 1, 0], survey[STACK + 2, 0] = top, above, NOWHERE
    while depth:
        depth -= 1
        clade, edge, half = survey[STACK, depth], edges[count], survey[STACK + 2, depth]
        node = survey[NODE_OF, clade]
        edge.node, edge.other, edge.other_slot = survey[STACK + 1, depth], -1 - inside, 0
        edge.node_slot = 1 + half % 2 if count else slot_of(tree, above, node)
        edge.guess = atlas.guesses[half // 2, 1 + half % 2] if count else 0.0
        if node != NOWHERE:
            edge.length = edge_length(tree, node, survey[ABOVE, node])
            if row == NEW:
                survey[STAYS, node] = stamp
            if row == NEW and count and atlas.porosity[clade] + reach < 3:
                survey[BOUNDS, node] = stamp
        if node == NOWHERE or survey[STAYS, node] != stamp:
            slowness = max(slowness, atlas.slowness[clade])
        count += 1
        if node != NOWHERE and survey[BOUNDS, node] == stamp:
            edge.other, edge.other_slot = node, slot_of(tree, node, survey[ABOVE, node])
            continue
        weight = _clade_weight(atlas, clade, guide)
        if row == NEW:
            division = _draw_division(atlas, clade, guide, weight * rng.random())
        else:
            division, survey[NODES, inside] = _present_division(tree, atlas, survey, clade), node
            if division == NOWHERE:
                return 0, 0.0, 0.0
        if count == 1:
            edge.guess = atlas.guesses[division, 0]
        log_chance += math.log(_weight(atlas, division, guide) / weight)
        for side in range(2):
            survey[STACK, depth], survey[STACK + 1, depth] = (
                atlas.halves[division, side],
                -1 - inside,
            )
            survey[STACK + 2, depth] = 2 * division + side
            depth += 1
        inside += 1
    return count, log_chance, slowness


@inner
def _rewire(pruning: Pruning, edges: Edges, count: int, guess: bool) -> None:
    """Give a region these edges. The focus must be in it."""
    tree, facing = pruning.tree, pruning.facing
    for edge in edges[:count]:
        length = edge.guess if guess else edge.length
        tree.neighbours[edge.node, edge.node_slot] = edge.other
        tree.neighbours[edge.other, edge.other_slot] = edge.node
        tree.lengths[edge.node, edge.node_slot] = tree.lengths[edge.other, edge.other_slot] = length
        if facing[edge.other] != NOWHERE:
            facing[edge.other] = edge.node
    for edge in edges[1:count]:
        facing[edge.node] = NOWHERE


@inner
def _try_guesses(state: State, edges: Edges, count: int, rival: float) -> float:
    """Rewire at the guessed lengths, and return the log chance of going on to fit them."""
    _rewire(state.pruning, edges, count, True)
    gain = tabulate(state.pruning, edges[0].node, edges[0].other)[0] - rival
    # Mean lengths score about half a unit an edge better than drawn ones.
    return hurdle(state.status[0], gain, EARLY - 0.3 * count)


@inner
def _redraw(state: State, survey: Survey, top: int, stamp: int, rng: Generator) -> bool:
    pruning, status, old, new = state.pruning, state.status[0], state.ledger[OLD], state.ledger[NEW]
    reach = _REACHES[int(rng.random() * len(_REACHES))]
    count, forward, gained = _walk(state, survey, top, NEW, stamp, reach, rng)
    status.redrawn += _WALKING * count
    if not gained or (reach == 2 and count > _LARGEST_GAMBLE):
        return False
    found, backward, lost = _walk(state, survey, top, OLD, stamp, reach, rng)
    if not found or rng.random() >= max(gained, lost):
        return False
    status.redrawn += _JOURNEY + count
    growth = 0.0
    for edges in (old, new):
        for edge in edges[:count]:
            edge.node = edge.node if edge.node >= 0 else survey[NODES, -1 - edge.node]
            edge.other = edge.other if edge.other >= 0 else survey[NODES, -1 - edge.other]
            edge.guess /= status.unit
    withdraw(pruning.tree, pruning.facing, old[0].node, old[0].other)
    early = _try_guesses(state, new, count, status.log_likelihood)
    if accepts(early, rng):
        status.redrawn += _FITTING * count
        for row in range(count):
            forward += refit(pruning, status, new[row], True, rng)
            growth += new[row].length - old[row].length
        score = edge_score(pruning, new[count - 1].length)
        gain = score - status.log_likelihood
        if accepts(hurdle(status, gain, LATE + 0.2 * count), rng):
            forward += early + hurdle(status, gain, LATE + 0.2 * count)
            backward += _try_guesses(state, old, count, score) + hurdle(
                status, -gain, LATE + 0.2 * count
            )
            for row in range(count):
                backward += refit(pruning, status, old[row], False, rng)
            if accepts(status.power * gain - status.branch_rate * growth + backward - forward, rng):
                status.log_likelihood = score
                _rewire(pruning, new, count, False)
                return True
    _rewire(pruning, old, count, False)
    return False


@inner
def redraw_clades(state: State, survey: Survey, stamp: int, rng: Generator) -> int:
    """Try each clade of the atlas that the tree has, as often as it says; return a new stamp."""
    atlas, effort = state.atlas, state.status[0].redraw_effort
    _survey(state.pruning.tree, atlas, survey)
    for clade in range(len(atlas.keys)):
        if atlas.tries[clade] and survey[NODE_OF, clade] != NOWHERE:
            for _ in range(int(effort * atlas.tries[clade] + rng.random())):
                stamp += 1
                if _redraw(state, survey, clade, stamp, rng):
                    _survey(state.pruning.tree, atlas, survey)
    return stamp
