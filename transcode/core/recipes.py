"""The outputs that a ladder, a set of stutter levels or a conversion makes of one source."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, Self

from ingest.core.facts import ClipFacts
from ingest.core.standards import Transfer
from transcode.core.ladders import Ladder, Rung
from transcode.core.outputs import Output, Size, Stutter
from transcode.core.stutter import LEVELS

LADDER_SECONDS = 10


@dataclass(frozen=True)
class Recipe:
    """What a batch makes of each source, in a form that a job can carry."""

    kind: Literal["ladder", "stutter", "conversion"]
    codec: str = "av1"
    rungs: tuple[Rung, ...] = ()
    seed: int = 0
    to: Transfer = "pq"

    @classmethod
    def of_ladder(cls, ladder: Ladder) -> Self:
        return cls("ladder", ladder.codec, tuple(sorted(set(ladder.rungs))))

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return replace(cls(**stored), rungs=tuple(Rung(**rung) for rung in stored["rungs"]))

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def outputs(self, facts: ClipFacts) -> list[Output]:
        if self.kind == "ladder":
            return ladder_outputs(facts, Ladder("", self.codec, self.rungs))
        if self.kind == "stutter":
            return stutter_outputs(facts, self.seed, self.codec)
        return [conversion_output(facts, self.to, self.codec)]

    def condition(self, output: Output) -> str:
        """The codec is part of the distortion, so any but the default is part of the name."""
        name = output.name.replace("level_", "stutter_")
        return name if self.codec == "av1" else f"{name}_{self.codec}"

    def seconds(self, trim_seconds: float) -> float:
        return min(trim_seconds, LADDER_SECONDS) if self.kind == "ladder" else trim_seconds


def ladder_outputs(facts: ClipFacts, ladder: Ladder) -> list[Output]:
    """The reference, then each rung. Nothing is upscaled, and a name gives the real size."""
    transfer: Transfer = "pq" if facts.is_hdr else "sdr"
    full = full_size(facts)
    outputs = {"reference": Output("reference", ladder.codec, full, transfer, is_reference=True)}
    for rung in sorted(ladder.rungs):
        size = _with_short_side(full, rung.short_side)
        name = f"{min(size)}p_{rung.kbps}k"
        output = Output(name, ladder.codec, size, transfer, rung.kbps, rung=rung.name)
        outputs.setdefault(name, output)
    return list(outputs.values())


def stutter_outputs(facts: ClipFacts, seed: int = 0, codec: str = "av1") -> list[Output]:
    """Level 0, the anchor, goes through the same encoder as the rest."""
    return [
        Output(
            f"level_{level}",
            codec,
            full_size(facts),
            transfer_of(facts),
            stutter=Stutter(level, seed) if level else None,
            is_reference=not level,
        )
        for level in range(LEVELS + 1)
    ]


def conversion_output(facts: ClipFacts, to: Transfer, codec: str = "av1") -> Output:
    return Output(to, codec, full_size(facts), to)


def transfer_of(facts: ClipFacts) -> Transfer:
    return "pq" if facts.transfer == "pq" else "hlg" if facts.transfer == "hlg" else "sdr"


def full_size(facts: ClipFacts) -> Size:
    """As displayed, less the last line of an odd side."""
    return (facts.width or 0) // 2 * 2, (facts.height or 0) // 2 * 2


def _with_short_side(size: Size, short_side: int) -> Size:
    scale = min(short_side / min(size), 1)
    return 2 * round(size[0] * scale / 2), 2 * round(size[1] * scale / 2)
