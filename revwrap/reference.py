"""Felsenstein's pruning algorithm in plain Python: the likelihood that the engines must match.

It shares no maths with them. Matrices are lists of rows, and partial likelihoods are kept as
logarithms, so that no tree is too large.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import combinations, pairwise, product
from operator import mul

from scipy.special import gammainc, gammaincinv

from revwrap.data.alignment import NO_PAIRS, Alignment, Pairs
from revwrap.data.parameters import Parameters
from revwrap.data.tree import Tree
from revwrap.errors import InputError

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
    """Paired sites follow the doublet model, and the others GTR."""
    tree = tree.with_taxa(alignment.taxa)
    masks = alignment.masks.T.tolist()
    categories = rate_categories(parameters.alpha, parameters.p_invariant)
    exchange = {}
    for (x, y), value in zip(combinations(BASES, 2), parameters.exchangeabilities, strict=True):
        exchange[x, y] = exchange[y, x] = float(value)

    frequencies = parameters.frequencies.tolist()
    rates = gtr_rates(exchange, frequencies)
    sites = [tuple(masks[site]) for site in alignment.unpaired(pairs)]
    total = _sum_over_sites(sites, tree, rates, frequencies, categories)
    if len(pairs):
        if parameters.doublet_frequencies is None or parameters.d is None:
            raise InputError("Paired sites need the parameters doublet_frequencies and d.")
        frequencies = parameters.doublet_frequencies.tolist()
        rates = doublet_rates(exchange, frequencies, parameters.d)
        sites = [tuple(map(_doublet_mask, masks[i], masks[j])) for i, j in pairs]
        total += _sum_over_sites(sites, tree, rates, frequencies, categories)
    return total


def _doublet_mask(first: int, second: int) -> int:
    """The doublets that two cells allow, so a half-missing pair keeps its known base."""
    return sum(second << 4 * base for base in BASES if first >> base & 1)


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
    """Rates between different bases, scaled to one substitution per unit of time."""
    rates = [[exchange.get((x, y), 0.0) * frequencies[y] for y in BASES] for x in BASES]
    flux = sum(frequencies[x] * sum(rates[x]) for x in BASES)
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


def _sum_over_sites(
    sites: list[tuple[int, ...]],
    tree: Tree,
    rates: Matrix,
    frequencies: list[float],
    categories: list[tuple[float, float]],
) -> float:
    """A site holds, for each taxon, the states that it allows as the bits of an integer."""
    if not sites:
        return 0.0
    counts = Counter(sites)
    transitions = transition_probabilities(rates)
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
