"""The part of a source that is transcoded."""

from collections.abc import Generator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Self

from common.refusal import Refusal
from ingest.core.colour import convert
from ingest.core.decode import open_clip
from ingest.core.facts import ClipFacts
from ingest.core.picture import Picture
from ingest.core.probe import probe
from ingest.core.standards import Transfer
from transcode.core.encode import timescale_for

# Each decoding thread holds frames of its own, and the encoders are the slow part.
DECODER_THREADS = 2
WIDE_PRIMARIES = ("bt2020", "smpte428", "smpte431", "smpte432")


@dataclass(frozen=True)
class Excerpt:
    path: Path
    facts: ClipFacts
    start: float
    seconds: float | None
    frames: int
    duration: Fraction
    timescale: int

    @classmethod
    def of(
        cls, path: Path, start: float = 0, seconds: float | None = None, profile: str = "hdr"
    ) -> Self:
        """Check a clip, and find the frames that it shows for `seconds` from `start`."""
        facts = probe(path, profile)
        if not facts.accepted:
            raise Refusal(facts.problems[0])
        if not facts.is_hdr and facts.primaries in WIDE_PRIMARIES:
            raise Refusal(
                f"This SDR clip has {facts.primaries} primaries, and SDR outputs are BT.709. "
                "Export it as BT.709, PQ or HLG."
            )
        with open_clip(path, threads=1) as clip:
            timeline, timescale = clip.timeline(), timescale_for(clip.time_base)
        if not (frames := len(timeline.window(start, seconds))):
            raise Refusal(f"The clip has no frame in the window from {start:g} s. Start earlier.")
        first = len(timeline.times) - len(timeline.window(start))
        edges = [*timeline.times, timeline.end]
        duration = edges[first + frames] - edges[first]
        return cls(path, facts, start, seconds, frames, duration, timescale)

    @property
    def fps(self) -> Fraction:
        return self.frames / self.duration

    def pictures(self, transfer: Transfer) -> Generator[tuple[Picture, Fraction], None, None]:
        """Each frame upright and at full size, with how long it is shown."""
        count = 0
        with open_clip(self.path, threads=DECODER_THREADS) as clip:
            # Of two frames with one time, players show only the second.
            shown = (timed for timed in clip.frames(self.start, self.seconds) if timed.duration)
            for count, timed in enumerate(shown, start=1):
                if count > self.frames:
                    break
                yield convert(clip.picture(timed.frame), transfer), timed.duration
        if count != self.frames:
            raise Refusal(
                f"The video is damaged: its {self.frames} frames do not decode to as many "
                "pictures. Copy or export it again."
            )
