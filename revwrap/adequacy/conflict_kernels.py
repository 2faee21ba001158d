"""Kernels that ask, by parsimony, which columns would rather have a subtree somewhere else.

Edge 2v leads from node v to its parent, and edge 2v + 1 back. `onward[e]` holds the two edges that
continue e, or -1 at a tip. Sets are Fitch's, as [state, word], with a column in each bit.
"""

import numpy as np
from numpy.typing import NDArray

from revwrap.adequacy.bit_sets import Words, size
from revwrap.jit import inner, kernel

Integers = NDArray[np.int64]
Singles = NDArray[np.float32]

# A subtree keeps its best place by the columns gained, less those lost times each of these.
LOSS_WEIGHTS = (0.15, 0.4, 1.0)


@inner
def _disjoint(sets: Words, left: int, right: int, out: Words) -> None:
    for word in range(len(out)):
        out[word] = ~np.uint64(0)
    for state in range(sets.shape[1]):
        for word in range(len(out)):
            out[word] &= ~(sets[left, state, word] & sets[right, state, word])


@inner
def _combine(sets: Words, left: int, right: int, into: int, apart: Words) -> None:
    _disjoint(sets, left, right, apart)
    for state in range(sets.shape[1]):
        for word in range(len(apart)):
            a, b = sets[left, state, word], sets[right, state, word]
            sets[into, state, word] = a & b | (a | b) & apart[word]


@kernel
def best_moves(
    sets: Words, onward: Integers, order: Integers, pruned: Integers, found: Words
) -> None:
    """Fill `found` (pruned, LOSS_WEIGHTS, 2, words) with the columns that gain and that lose by the
    best moves of the subtree behind each `pruned` edge.

    `sets` has two rows for each edge and one more, and holds those of the edges that leave tips.
    `order` lists the other edges, each after those that lead into it.
    """
    edges, words = len(onward), sets.shape[2]
    now, then, spare = np.empty(words, np.uint64), np.empty(words, np.uint64), 2 * edges
    for edge in order:
        _combine(sets, onward[edge ^ 1, 0] ^ 1, onward[edge ^ 1, 1] ^ 1, edge, then)
    pending, best = np.empty((edges, 2), np.int64), np.empty(len(LOSS_WEIGHTS))
    for row in range(len(pruned)):
        subtree, waiting = pruned[row], 2
        _disjoint(sets, subtree, subtree ^ 1, now)
        best.fill(-np.inf)
        for side in range(2):  # an edge, and the set of all that lies behind it without the subtree
            pending[side, 0], pending[side, 1] = (
                onward[subtree, side],
                onward[subtree, 1 - side] ^ 1,
            )
        while waiting:
            waiting -= 1
            edge, behind = pending[waiting, 0], pending[waiting, 1]
            for side in range(2 * (onward[edge, 0] >= 0)):
                place = onward[edge, side]
                _combine(sets, behind, onward[edge, 1 - side] ^ 1, edges + place, then)
                _combine(sets, edges + place, place ^ 1, spare, then)
                _disjoint(sets, subtree, spare, then)
                gained = lost = np.uint64(0)
                for word in range(words):
                    gained += size(now[word] & ~then[word])
                    lost += size(then[word] & ~now[word])
                for kind in range(len(best)):
                    if gained - LOSS_WEIGHTS[kind] * lost > best[kind]:
                        best[kind] = gained - LOSS_WEIGHTS[kind] * lost
                        for word in range(words):
                            found[row, kind, 0, word] = now[word] & ~then[word]
                            found[row, kind, 1, word] = then[word] & ~now[word]
                pending[waiting, 0], pending[waiting, 1] = place, edges + place
                waiting += 1


@kernel
def stretch_scores(
    votes: Singles, windows: Integers, count: int, by_move: Singles
) -> tuple[float, int, int]:
    """The stretch of windows, as a score, a start and an end, that most disagrees with the rest.

    `votes` (blocks, 2, moves) holds the columns for less those against each move, and both
    together; `windows` puts each block in one of `count`. A move counts by the lesser of its z
    scores in the stretch and, with the opposite sign, outside it. `by_move` gets the best's.
    """
    moves, zero, one = votes.shape[2], np.float32(0.0), np.float32(1.0)
    sums, each = np.zeros((count + 1, 2, moves), np.float32), np.empty(moves, np.float32)
    for block in range(len(votes)):
        into = sums[windows[block] + 1].reshape(-1)
        own = votes[block].reshape(-1)
        for at in range(2 * moves):
            into[at] += own[at]
    for window in range(count):
        into, own = sums[window + 1].reshape(-1), sums[window].reshape(-1)
        for at in range(2 * moves):
            into[at] += own[at]
    best = -1.0, 0, 1
    for start in range(count - 1):
        for end in range(start + 1, count):
            for move in range(moves):
                lead = sums[end, 0, move] - sums[start, 0, move]
                cast = sums[end, 1, move] - sums[start, 1, move]
                rest, others = sums[count, 0, move] - lead, sums[count, 1, move] - cast
                square = min(lead * lead / (cast + one), rest * rest / (others + one))
                each[move] = square if lead * rest < zero else zero
            score = float(np.dot(each, each))
            if score > best[0]:
                best = score, start, end
                for move in range(moves):
                    by_move[move] = np.sqrt(each[move])
    return best
