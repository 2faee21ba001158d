"""Small data sets for tests that run RevBayes."""

import numpy as np

from revwrap.data.alignment import AMINO_GAP, NO_PAIRS, SYMBOLS, Alignment
from revwrap.data.parameters import Parameters
from revwrap.likelihood.starting_tree import random_tree
from revwrap.models.analysis import Analysis
from revwrap.models.model import Model
from revwrap.models.partition import Subset

AWKWARD_NAMES = ("a b", "A B", "it's", "x|y", "(é,:;)", '"\\')
PAIRS = np.array([[0, 9], [1, 8], [2, 7], [12, 13]])


def small_alignment(taxa=AWKWARD_NAMES, sites=40, seed=1):
    """Related sequences with every ambiguity code, constant columns and an empty one."""
    rng = np.random.default_rng(seed)
    codes = np.tile(1 << rng.integers(4, size=sites), (len(taxa), 1))
    changed, vague = rng.random((2, *codes.shape)) < np.array([0.2, 0.1])[:, None, None]
    codes[changed] = 1 << rng.integers(4, size=changed.sum())
    codes[vague] = rng.integers(16, size=vague.sum())
    codes[:, -1] = 0
    return Alignment(taxa, codes.astype(np.uint8), np.arange(1, sites + 1))


def small_tree(taxa=AWKWARD_NAMES):
    return random_tree(taxa, 0.1, np.random.default_rng(2))


def some_parameters(seed=3, **changes):
    rng = np.random.default_rng(seed)
    values = {
        "exchangeabilities": rng.gamma(2, size=6),
        "frequencies": rng.gamma(4, size=4),
        "alpha": 0.6,
        "p_invariant": 0.25,
        "doublet_frequencies": rng.gamma(2, size=16),
        "d": 30.0,
    }
    return Parameters(**values | changes)


def small_analysis(name="GTR+G", **fields):
    model = Model.parse(name)
    return Analysis.of(
        small_alignment(), model, pairs=PAIRS if model.doublet else NO_PAIRS, **fields
    )


def small_protein(taxa=AWKWARD_NAMES, sites=12, seed=1):
    """With constant columns and every ambiguity code."""
    rng = np.random.default_rng(seed)
    codes = np.tile(AMINO_GAP + 1 + rng.integers(20, size=sites), (len(taxa), 1))
    changed = rng.random(codes.shape) < 0.25
    codes[changed] = AMINO_GAP + 1 + rng.integers(20, size=changed.sum())
    codes[0, :5] = [SYMBOLS.index(symbol, AMINO_GAP) for symbol in "BZJX-"]
    return Alignment(taxa, codes.astype(np.uint8), np.arange(1, sites + 1))


def joined(blocks, models, links=(), paired=PAIRS, **fields):
    """`blocks` are codes by name, for the taxa of AWKWARD_NAMES or the first of them."""
    codes = np.hstack(list(blocks.values()))
    alignment = Alignment(AWKWARD_NAMES[: len(codes)], codes, np.arange(1, codes.shape[1] + 1))
    ends = np.cumsum([block.shape[1] for block in blocks.values()])
    subsets = tuple(
        Subset(name, np.arange(end - block.shape[1], end), Model.parse(model))
        for (name, block), model, end in zip(blocks.items(), models, ends, strict=True)
    )
    pairs = np.vstack([NO_PAIRS, *(paired + s.sites[0] for s in subsets if s.model.doublet)])
    return Analysis(alignment, subsets, pairs=pairs, links=frozenset(links), **fields)


def partitioned(*models, links=(), **fields):
    """Blocks of unequal lengths, with names that a Rev variable cannot have."""
    names = ["COX 1", "cox_1", '"3rd"', "AG", "é", *map(str, range(len(models)))]
    blocks = {}
    for i, (name, model) in enumerate(zip(names, models, strict=False)):
        make = small_protein if Model.parse(model).table else small_alignment
        blocks[name] = make(sites=15 + 3 * (i % 5), seed=i).codes
    return joined(blocks, models, links, **fields)


def no_data(taxa):
    names = tuple(f"s{i}" for i in range(taxa))
    return Alignment(names, np.zeros((taxa, 2), dtype=np.uint8), np.arange(1, 3))
