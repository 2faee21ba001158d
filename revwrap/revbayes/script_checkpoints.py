"""Checkpoints of a user's own MCMC, and the proof that RevBayes has restored one.

RevBayes restores some distributions wrongly, and says nothing. So a small log holds the posterior
density at each checkpoint, and a second copy of the analysis logs the density of what it restores.
"""

import math
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from revwrap.data.rooted_trees import with_a_tip_first
from revwrap.data.writing import write_text

MARKS = "marks.log"
PROBE_LOG = "probe.log"
PROBE_STATE = "probe.state"


@dataclass(frozen=True)
class Checkpoints:
    """`file` is the name that RevBayes is given, and `folder` holds our own files."""

    file: Path
    interval: int
    folder: Path

    def generation(self) -> int:
        """The generation that every one of the script's replicate runs has reached, or 0."""
        reached = set()
        for tag in self._tags():
            if not all(
                _tagged(self.file, tag + part).is_file() for part in ("", "_mcmc", "_moves")
            ):
                return 0
            found = re.search(r"iter = (\d+)", _tagged(self.file, f"{tag}_mcmc").read_text())
            reached.add(int(found[1]) if found else 0)
        return reached.pop() if len(reached) == 1 else 0

    def prepare(self, unrooted_without_outgroup: bool) -> None:
        """Write the probe's copy, which RevBayes logs at once because it is at generation 0."""
        probe = self.folder / PROBE_STATE
        for tag in self._tags():
            state = _tagged(self.file, tag)
            if unrooted_without_outgroup:
                # RevBayes would keep the root's first child as a clade for the rest of the run.
                text = state.read_text("utf-8")
                write_text(
                    state, re.sub(r"(?<![^\t\n])\(.*?;", lambda t: with_a_tip_first(t[0]), text)
                )
            for part in ("", "_moves"):
                shutil.copyfile(_tagged(self.file, tag + part), _tagged(probe, tag + part))
            write_text(_tagged(probe, f"{tag}_mcmc"), "iter = 0\n")
            _tagged(self.folder / PROBE_LOG, tag).unlink(missing_ok=True)

    def restored(self, generation: int) -> bool:
        """Whether the probe found the density that was logged at this generation."""
        return all(
            math.isclose(
                _posterior(_tagged(self.folder / MARKS, tag), generation),
                _posterior(_tagged(self.folder / PROBE_LOG, tag), 0),
                rel_tol=1e-9,
                abs_tol=1e-6,
            )
            for tag in self._tags()
        )

    def _tags(self) -> list[str]:
        marks = Path(MARKS)
        logs = self.folder.glob(f"{marks.stem}*")
        tags = [path.stem.removeprefix(marks.stem) for path in logs]
        return [tag for tag in tags if tag] or tags


def _tagged(path: Path, tag: str) -> Path:
    return path.with_stem(path.stem + tag)


def _posterior(log: Path, generation: int) -> float:
    rows = re.findall(rf"^{generation}\t(\S+)\t", log.read_text() if log.exists() else "", re.M)
    return float(rows[-1]) if rows else math.nan
