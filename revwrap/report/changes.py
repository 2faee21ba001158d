"""Saying what another model does to the tree."""

from revwrap.diagnostics.changes import GAINED, LOST, STRONG, Changes
from revwrap.diagnostics.phrases import brief_split, count
from revwrap.report.blocks import Block, Verdict


def change_blocks(changes: Changes | None) -> list[Block]:
    if changes is None:
        return []
    clades = changes.clades
    gained, lost = ((clades["change"] == change).sum() for change in (GAINED, LOST))
    was, now = (clades[side] >= STRONG for side in ("frequency_a", "frequency_b"))
    words = [f"From A to B no clade crosses 0.5 or {STRONG} by more than Monte Carlo error."]
    if len(clades):
        name, (a, b, _) = clades.index[0], clades.iloc[0]
        words = [
            f"From A to B the majority-rule tree gains {count(gained, 'clade')} and loses {lost}. "
            f"Support rises past {STRONG} for {(now & ~was).sum()} and falls below it for "
            f"{(was & ~now).sum()}. The largest change is in {brief_split(name)}, from {a:.2f} to "
            f"{b:.2f}."
        ]
    if changes.unclear:
        words.append(f"Clades that cross only within Monte Carlo error: {changes.unclear}.")
    if changes.lengths is not None:
        before, after = changes.lengths["mean"]
        shown = [
            "{:.4g} (95% HPD {:.4g} to {:.4g})".format(*row) for row in changes.lengths.to_numpy()
        ]
        words.append(
            f"The tree length goes from {shown[0]} to {shown[1]}, {after / before - 1:+.0%}."
        )
    table = clades.round(3).rename(index=brief_split).rename_axis("clade")
    table = table.rename(columns={"frequency_a": "in A", "frequency_b": "in B"})
    return [Verdict(" ".join(words)), *[table] * (len(table) > 0)]
