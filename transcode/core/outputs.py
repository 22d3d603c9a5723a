"""What to make, and what was made. These types need no video library."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ingest.core.standards import Transfer

CODECS = ("av1", "hevc", "vp9")
Size = tuple[int, int]

# Raters load each clip whole before it plays, so even a reference has a ceiling.
CEILING_BITS_PER_PIXEL = 0.3
CEILING_KBPS = (6_000, 40_000)


@dataclass(frozen=True)
class Stutter:
    level: int
    seed: int


@dataclass(frozen=True)
class Output:
    """One file to make from a source. Without `kbps` it is encoded to look like the source."""

    name: str
    codec: str
    size: Size
    transfer: Transfer
    kbps: int | None = None
    stutter: Stutter | None = None
    is_reference: bool = False
    rung: str = ""

    @property
    def pixels(self) -> int:
        return self.size[0] * self.size[1]

    @cached_property
    def key(self) -> str:
        """Outputs with one key, made from the same frames, are the same stimulus."""
        rate = f"{self.kbps}k" if self.kbps else "transparent"
        stutter = f" level {self.stutter.level} seed {self.stutter.seed}" if self.stutter else ""
        return f"{self.codec} {self.size[0]}x{self.size[1]} {self.transfer} {rate}{stutter}"


@dataclass(frozen=True)
class EncodedClip:
    """A verified MP4 file. `codec_string` is the codec as browsers name it (RFC 6381)."""

    path: Path
    codec: str
    codec_string: str
    transfer: str
    bit_depth: int
    width: int
    height: int
    frames: int
    fps: float
    duration: float
    size_bytes: int
    achieved_kbps: float
    warnings: list[str] = field(default_factory=list)


def ceiling_kbps(size: Size, fps: float) -> int:
    """The highest bitrate of an output that has no target."""
    kbps = CEILING_BITS_PER_PIXEL * size[0] * size[1] * (30 * fps) ** 0.5 / 1000
    return round(min(max(kbps, CEILING_KBPS[0]), CEILING_KBPS[1]))
