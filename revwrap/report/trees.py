"""Drawing a summary tree so that its names can be read."""

from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np

from revwrap.diagnostics.consensus import SummaryTree
from revwrap.report.blocks import Plot
from revwrap.report.style import BLUE, GREY

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_NAMED = 600
_LONGEST_NAME = 48
_WIDTH, _ROW, _LETTER = 9.0, 0.15, 0.068  # inches
_CERTAIN = 0.995


def tree_plot(summary: SummaryTree, name: str, caption: str) -> Plot:
    tips = len(summary.tree.taxa)
    caption += " It is rooted as it was logged." if summary.rooted else " It is unrooted."
    if tips <= _MOST_NAMED:
        caption += " Numbers are posterior probabilities; branches without one have 1.00."
    else:
        caption += f" With more than {_MOST_NAMED} taxa, names are left to the tree file."
    height = 0.8 + _ROW * tips if tips <= _MOST_NAMED else 12
    return Plot(name, caption, lambda figure: _draw(figure, summary), (_WIDTH, height))


def _draw(figure: "Figure", summary: SummaryTree) -> None:
    taxa = summary.tree.taxa
    x, y, branches = _layout(summary)
    figure.set_layout_engine("none")
    margin = 0.55 / figure.get_figheight()
    names = [n if len(n) <= _LONGEST_NAME else n[: _LONGEST_NAME - 3] + "..." for n in taxa]
    width = 0.95 - _LETTER * max(map(len, names)) / _WIDTH
    axes = figure.add_axes((0.03, margin, width, 1 - 1.2 * margin))
    lines = [
        point
        for parent, child, _ in branches
        for point in (
            (x[parent], y[parent]),
            (x[parent], y[child]),
            (x[child], y[child]),
            (np.nan,) * 2,
        )
    ]
    axes.plot(*np.transpose(lines), color="black", linewidth=0.8, clip_on=False)
    if len(taxa) <= _MOST_NAMED:
        gap = 0.004 * x.max()
        for tip, name in enumerate(names):
            axes.text(x[tip] + 2 * gap, y[tip], name, va="center", fontsize=8)
        for _, child, support in branches:
            if support < _CERTAIN:
                label = f"{support:.2f}"
                axes.text(x[child] - gap, y[child] - 0.1, label, ha="right", fontsize=6, color=BLUE)
    known = not np.isnan(summary.tree.lengths).any()
    axes.set(xlim=(0, x.max() or 1), ylim=(len(taxa), -1), yticks=[])
    axes.set_xlabel("Branch length" if known else "No branch lengths were logged", color=GREY)
    axes.spines["left"].set_visible(False)


def _layout(summary: SummaryTree) -> tuple[np.ndarray, np.ndarray, list[tuple[int, int, float]]]:
    """Each node's x and y, and the branches as (parent, child, support).

    An unrooted tree is hung from the inner node nearest its midpoint.
    """
    tree = summary.tree
    tips, nodes = len(tree.taxa), len(tree.parents)
    lengths = np.nan_to_num(tree.lengths, nan=1.0).tolist()
    neighbours = defaultdict(list)
    for node, parent in enumerate(tree.parents[:-1].tolist()):
        branch = lengths[node], summary.support.get(node, 1.0)
        neighbours[node].append((parent, *branch))
        neighbours[parent].append((node, *branch))

    def hang(top: int) -> tuple[np.ndarray, list[tuple[int, int, float]]]:
        depths, branches = np.zeros(nodes), [(-1, top, 1.0)]
        for above, node, _ in branches:
            for other, length, support in neighbours[node]:
                if other != above:
                    depths[other] = depths[node] + length
                    branches.append((node, other, support))
        return depths, branches[1:]

    top = nodes - 1
    if not summary.rooted:
        from_one_end = hang(int(hang(top)[0].argmax()))[0]
        from_other_end = hang(int(from_one_end.argmax()))[0]
        top = tips + int(np.maximum(from_one_end, from_other_end)[tips:].argmin())
    x, branches = hang(top)

    sizes = (np.arange(nodes) < tips).astype(int)
    children = defaultdict(list)
    for parent, child, _ in reversed(branches):
        sizes[parent] += sizes[child]
        children[parent].append(child)
    y = np.zeros(nodes)
    for parent in reversed(children):  # Parents come before their children.
        children[parent].sort(key=lambda child: (sizes[child], child))
        y[children[parent]] = y[parent] + np.cumsum([0, *sizes[children[parent]][:-1]])
    for parent, below in children.items():
        y[parent] = (y[below[0]] + y[below[-1]]) / 2
    return x, y, branches
