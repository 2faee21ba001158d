"""Numbering the distinct splits of many trees."""

import numpy as np
from numpy.typing import NDArray

from revwrap.jit import kernel

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_ONE, _HALF_WORD = np.uint64(1), np.uint64(32)


@kernel
def number_splits(
    parents: NDArray[np.int32],
    tips: int,
    below: NDArray[np.uint64],
    slots: NDArray[np.int32],
    masks: NDArray[np.uint64],
    numbers: NDArray[np.int32],
) -> int:
    """Fill `numbers` (trees, inner branches) with rows of `masks` (capacity, words).

    A mask is the bit set of the side that lacks tip 0. `below` (nodes, words) has each tip's bit
    set. `slots` is a hash table of -1s, whose size is a power of two above the capacity; masks are
    compared in full, so the result is exact. Returns the number of splits, or -1 if they overflow.
    """
    nodes, words = below.shape
    count = 0
    for tree in range(len(parents)):
        for node in range(tips, nodes):
            for word in range(words):
                below[node, word] = 0
        for node in range(nodes - 1):
            for word in range(words):
                below[parents[tree, node], word] |= below[node, word]
        for node in range(tips, nodes - 1):
            flip = below[node, 0] & _ONE
            digest = _ONE
            for word in range(words):
                if flip:
                    below[node, word] ^= below[nodes - 1, word]
                digest = (digest ^ below[node, word]) * _MIXER
                digest ^= digest >> _HALF_WORD
            slot = np.int64((digest * _MIXER) >> _HALF_WORD)
            while True:
                slot = (slot + 1) & (len(slots) - 1)
                if slots[slot] < 0:
                    if count == len(masks):
                        return -1
                    for word in range(words):
                        masks[count, word] = below[node, word]
                    slots[slot] = count
                    count += 1
                word = 0
                while word < words and masks[slots[slot], word] == below[node, word]:
                    word += 1
                if word == words:
                    break
            numbers[tree, node - tips] = slots[slot]
    return count
