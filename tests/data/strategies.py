"""Random alignments, trees and damage, shared by the property tests."""

import numpy as np
from hypothesis import strategies as st

from revwrap.data.alignment import Alignment
from revwrap.data.tree import Tree

names = st.text("abAB01 _-.,:;'\"()[]{}|>#=é\\/&", min_size=1, max_size=8).filter(
    lambda name: name == name.strip()
)
seeds = st.integers(0, 2**32)


@st.composite
def alignments(draw):
    taxa = draw(st.lists(names, min_size=2, max_size=6, unique=True))
    sites = draw(st.integers(1, 30))
    codes = np.random.default_rng(draw(seeds)).integers(16, size=(len(taxa), sites), dtype=np.uint8)
    return Alignment(tuple(taxa), codes, np.arange(1, sites + 1))


def random_tree(taxa, rng):
    """A tree of three taxa or more, with polytomies."""
    parents, loose = [-1] * len(taxa), list(range(len(taxa)))
    while len(loose) > 1:
        rng.shuffle(loose)
        size = int(rng.choice([2, 2, 3]))
        size = size if len(loose) - size >= 2 else len(loose)
        for node in loose[:size]:
            parents[node] = len(parents)
        loose = [*loose[size:], len(parents)]
        parents.append(-1)
    lengths = np.append(rng.exponential(0.2, len(parents) - 1), 0)
    return Tree(tuple(taxa), np.array(parents, dtype=np.int32), lengths)


@st.composite
def trees(draw):
    taxa = draw(st.lists(names, min_size=3, max_size=12, unique=True))
    return random_tree(taxa, np.random.default_rng(draw(seeds)))


def damaged_copies(text, count):
    """Seeded copies of `text` with parts cut, repeated or replaced."""
    rng = np.random.default_rng(len(text))
    junk = [*"()[]{}<>;:,'\"#=.-\\/ \t\n0189AQe²", "", "", "9" * 30, "nan", "\n\n", "//"]
    for _ in range(count):
        copy = text
        for _ in range(rng.integers(1, 4)):
            start = rng.integers(len(copy) + 1)
            end = max(0, start + rng.choice([0, 1, 1, 3, 20, -15, len(copy)]))
            copy = copy[:start] + rng.choice(junk) + copy[end:]
        yield copy
