"""The MCMC analyses in a user's script: where they are made and run, and for how long."""

from dataclasses import dataclass

from revwrap.revbayes.rev_outline import Call, Outline
from revwrap.revbayes.rev_syntax import Node
from revwrap.revbayes.script_paths import MONITOR
from revwrap.revbayes.user_script import Edition

_ANALYSES = ("mcmc", "mcmcmc", "powerPosterior")
_USUAL_STONE_INTERVAL = 100


@dataclass(frozen=True, eq=False)
class Analyses:
    outline: Outline

    @property
    def made(self) -> list[Call]:
        return self.outline.named(*_ANALYSES)

    def steps(self, name: str) -> list[Call]:
        """The calls of a method, such as run or burnin."""
        methods = [call for call in self.outline.named(name) if call.node.kind == "method"]
        return [c for c in methods if self.outline.makers(c.node.parts[0]) & {*_ANALYSES}]

    def monitors(self, made: Node) -> Node | None:
        """RevBayes tells unlabelled moves from monitors by type, so they come in any order."""
        for argument in made.arguments:
            makers = self.outline.makers(argument)
            if "VectorMonitors" in makers or any(map(MONITOR.fullmatch, makers)):
                return argument.parts[0]
        return None

    def rules(self, step: Node) -> list[Node]:
        return [a for a in step.arguments if any(m[:2] == "sr" for m in self.outline.makers(a))]

    def generations(self, step: Node) -> Node | None:
        argument = step.bind(["generations"]).get("generations")
        return None if argument in self.rules(step) else argument

    def length_of(self, step: Node) -> int | None:
        argument = self.generations(step)
        return None if argument is None or self.rules(step) else self.outline.count(argument)

    @property
    def length(self) -> int | None:
        """The generations of the first analysis, if the script shows them."""
        return next((self.length_of(call.node) or None for call in self.steps("run")), None)

    @property
    def logging_interval(self) -> int:
        """That of the monitor which writes its file least often."""
        calls = [call.node for call in self.outline.calls if MONITOR.fullmatch(call.node.word)]
        given = [labelled(call, "printgen") for call in calls if call.word != "mnScreen"]
        return max((self.outline.count(node) or 1 for node in given if node), default=1)

    def has_burnin_over(self, generations: int) -> bool:
        lengths = (self.length_of(call.node) for call in self.steps("burnin"))
        return any(length is None or length > generations for length in lengths)

    @property
    def obstacle_to_resuming(self) -> str | None:
        runs = self.steps("run")
        if len(self.made) != 1 or len(runs) != 1 or runs[0].repeated or self.made[0].repeated:
            return "it does not make one analysis and run it once"
        if (kind := self.made[0].node.word) != "mcmc":
            return f"it uses {kind}"
        if self.steps("initializeFromCheckpoint"):
            return "it starts from a checkpoint of its own"
        if self.monitors(self.made[0].node) is None:
            return "its monitors were not found"
        own = [labelled(runs[0].node, name) for name in ("checkpointFile", "checkpointInterval")]
        if own[0] and not (own[1] and self.outline.text(own[0]) and self.outline.count(own[1])):
            return "its own checkpoints cannot be told from its text"
        return None

    def sample_stones_within(self, edition: Edition, generations: int) -> None:
        """RevBayes refuses a stone that is shorter than the interval between its samples."""
        for made in {call.node for call in self.outline.named("powerPosterior")}:
            editor, own = edition[made], labelled(made, "sampleFreq")
            interval = str(max(1, generations // 10))
            if own and (self.outline.count(own) or 0) > generations:
                editor.replace(own, interval)
            elif not own and generations < _USUAL_STONE_INTERVAL:
                editor.add_argument(made, f"sampleFreq={interval}")

    def limit_burnin(self, edition: Edition, most: int) -> None:
        for call in self.steps("burnin"):
            if argument := self.generations(call.node):
                value, own = argument.parts[0], self.length_of(call.node)
                editor = edition[value]
                unknown = f"min(v({editor.of(value)}, {most}))"
                editor.replace(value, unknown if own is None else str(min(own, most)))


def labelled(call: Node, parameter: str) -> Node | None:
    """The value given for a parameter by its label, whole or shortened."""
    given = (a for a in call.arguments if a.word and parameter.startswith(a.word))
    return next((argument.parts[0] for argument in given), None)
