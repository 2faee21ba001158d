"""Felsenstein's pruning algorithm in plain Python: the likelihood that the engines must match.

It shares no maths with them. Matrices are lists of rows, and partial likelihoods are kept as
logarithms, so that no tree is too large.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import combinations, pairwise, product
from operator import mul

from numpy import array
from scipy.special import gammainc, gammaincinv

from revwrap.data.alignment import NO_PAIRS, Alignment, Pairs
from revwrap.data.parameters import Parameters
from revwrap.data.process import Process
from revwrap.data.tree import Tree

Matrix = list[list[float]]
LogVector = tuple[float, ...]

A, C, G, T = BASES = range(4)
DOUBLETS = list(product(BASES, BASES))
WATSON_CRICK = {(A, T), (C, G), (G, C), (T, A)}
GAMMA_CATEGORIES = 4
SERIES_TERMS = 22  # 1 / 22! is far below the precision of a float


def log_likelihood(
    alignment: Alignment, tree: Tree, parameters: Parameters, pairs: Pairs = NO_PAIRS
) -> float:
    """Paired sites follow the doublet model, and the others the same parameters one by one."""
    tree = tree.with_taxa(alignment.taxa)
    loops = alignment.character_masks(alignment.unpaired(pairs)[:, None])
    total = score(loops.T.tolist(), process_of(tree, parameters))
    if len(pairs):
        stems = alignment.character_masks(pairs)
        total += score(stems.T.tolist(), process_of(tree, parameters.of_stems()))
    return total


def process_of(tree: Tree, values: Parameters) -> Process:
    """`values` are those of one partition."""
    frequencies = values.frequencies.tolist()
    paired = len(frequencies) == len(DOUBLETS)
    exchange = {}
    changes = combinations(BASES if paired else range(len(frequencies)), 2)
    for (x, y), value in zip(changes, values.exchangeabilities.tolist(), strict=True):
        exchange[x, y] = exchange[y, x] = value
    if paired:
        rates = doublet_rates(exchange, frequencies, values.d or 0.0)
    else:
        rates = gtr_rates(exchange, frequencies)
    for x, row in enumerate(rates):
        row[x] = -sum(row)
    weights, speeds = zip(*rate_categories(values.alpha, values.p_invariant), strict=True)
    scaled = replace(tree, lengths=tree.lengths * values.rate)
    return Process(scaled, array(rates), values.frequencies, array(speeds), array(weights))


def rate_categories(alpha: float | None, p_invariant: float) -> list[tuple[float, float]]:
    """(probability, rate) of each category. A gamma category's rate is its mean."""
    rates = [1.0]
    if alpha is not None:
        levels = [k / GAMMA_CATEGORIES for k in range(GAMMA_CATEGORIES + 1)]
        cuts = [float(gammaincinv(alpha, level)) for level in levels]
        shares = [float(gammainc(alpha + 1, cut)) for cut in cuts]
        rates = [GAMMA_CATEGORIES * (high - low) for low, high in pairwise(shares)]
    variable = 1 - p_invariant
    categories = [(variable / len(rates), rate / variable) for rate in rates]
    return [*categories, (p_invariant, 0.0)] if p_invariant else categories


def gtr_rates(exchange: dict[tuple[int, int], float], frequencies: list[float]) -> Matrix:
    """Rates between different states, scaled to one substitution per unit of time."""
    states = range(len(frequencies))
    rates = [[exchange.get((x, y), 0.0) * frequencies[y] for y in states] for x in states]
    flux = sum(frequencies[x] * sum(rates[x]) for x in states)
    return [[rate / flux for rate in row] for row in rates]


def doublet_rates(
    exchange: dict[tuple[int, int], float], frequencies: list[float], d: float
) -> Matrix:
    """Rates between different doublets, scaled to one substitution per site, not per pair."""
    rates = [[0.0] * len(DOUBLETS) for _ in DOUBLETS]
    flux = 0.0
    for (x, old), (y, new) in product(enumerate(DOUBLETS), repeat=2):
        changes = [exchange[a, b] for a, b in zip(old, new, strict=True) if a != b]
        if len(changes) == 1:
            rates[x][y] = frequencies[y] * changes[0]
        elif len(changes) == 2 and old in WATSON_CRICK and new in WATSON_CRICK:
            rates[x][y] = frequencies[y] * changes[0] * changes[1] * d
        flux += frequencies[x] * rates[x][y] * len(changes) / 2
    return [[rate / flux for rate in row] for row in rates]


def transition_probabilities(rates: Matrix) -> Callable[[float], Matrix]:
    """The function t -> exp(Qt), by uniformisation.

    Events come at one pace in every state, and some change nothing; exp(Qt) averages the powers
    of their matrix over a Poisson count. No term is negative, so tiny probabilities stay accurate.
    """
    states = range(len(rates))
    pace = max(map(sum, rates))
    step = [[rate / pace for rate in row] for row in rates]
    for x in states:
        step[x][x] = 1 - sum(rates[x]) / pace
    powers = [[[float(x == y) for y in states] for x in states]]
    while len(powers) < SERIES_TERMS:
        powers.append(_multiply(powers[-1], step))
    series = [[[power[x][y] for power in powers] for y in states] for x in states]

    def at(time: float) -> Matrix:
        halvings = max(0, math.frexp(pace * time)[1])
        events = math.ldexp(pace * time, -halvings)
        poisson = [math.exp(-events) * events**k / math.factorial(k) for k in range(SERIES_TERMS)]
        matrix = [[sum(map(mul, poisson, terms)) for terms in row] for row in series]
        for _ in range(halvings):
            matrix = [[p / sum(row) for p in row] for row in _multiply(matrix, matrix)]
        return matrix

    return at


def _multiply(left: Matrix, right: Matrix) -> Matrix:
    columns = list(zip(*right, strict=True))
    return [[sum(map(mul, row, column)) for column in columns] for row in left]


def score(characters: Iterable[Sequence[int]], process: Process) -> float:
    """A character holds, for each taxon, the states that it allows as the bits of an integer."""
    counts = Counter(map(tuple, characters))
    if not counts:
        return 0.0
    tree, frequencies = process.tree, process.frequencies.tolist()
    transitions = transition_probabilities(process.matrix.clip(min=0).tolist())
    categories = list(zip(process.weights.tolist(), process.rates.tolist(), strict=True))
    by_category = [
        _prune(list(counts), tree, transitions, frequencies, rate) for _, rate in categories
    ]
    weights = [[probability for probability, _ in categories]]
    logs = [_log_product(weights, site)[0] for site in zip(*by_category, strict=True)]
    return math.fsum(map(mul, counts.values(), logs))


def _prune(
    sites: list[tuple[int, ...]],
    tree: Tree,
    transitions: Callable[[float], Matrix],
    frequencies: list[float],
    rate: float,
) -> list[float]:
    """Each site's log-likelihood at one rate.

    above[node][site][x] is the log-probability of the tips below the node, given state x at the
    top of its branch. Sites that agree below a node are worked out once.
    """
    states = range(len(frequencies))
    above: dict[int, list[LogVector]] = {}
    for node, children in enumerate(tree.children()):
        below: Sequence[object]
        partials: dict[object, LogVector]
        if children:
            below = incoming = list(zip(*map(above.pop, children), strict=True))
            partials = {key: tuple(map(sum, zip(*key, strict=True))) for key in set(incoming)}
        else:
            below = masks = [site[node] for site in sites]
            partials = {m: tuple(_log(m >> x & 1) for x in states) for m in set(masks)}
        time = rate * float(tree.lengths[node])
        if tree.parents[node] < 0:
            partials = {key: _log_product([frequencies], logs) for key, logs in partials.items()}
        elif time != 0:
            matrix = transitions(time)
            partials = {key: _log_product(matrix, logs) for key, logs in partials.items()}
        above[node] = [partials[key] for key in below]
    (at_root,) = above.values()
    return [log for (log,) in at_root]


def _log_product(matrix: Matrix, logs: LogVector) -> LogVector:
    """log(matrix times exp(logs))."""
    top = max(logs)
    if top == -math.inf:
        return (top,) * len(matrix)
    scaled = [math.exp(log - top) for log in logs]
    return tuple([top + _log(sum(map(mul, row, scaled))) for row in matrix])


def _log(value: float) -> float:
    return math.log(value) if value else -math.inf
