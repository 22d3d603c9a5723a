"""What probing finds out about a clip. These types need no video library."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

Chromaticity = tuple[float, float]


@dataclass(frozen=True)
class MasteringDisplay:
    """SMPTE ST 2086: CIE 1931 x and y, and luminance in nits."""

    red_x: float
    red_y: float
    green_x: float
    green_y: float
    blue_x: float
    blue_y: float
    white_point_x: float
    white_point_y: float
    min_luminance: float
    max_luminance: float

    @property
    def primaries(self) -> list[Chromaticity]:
        return [(self.red_x, self.red_y), (self.green_x, self.green_y), (self.blue_x, self.blue_y)]

    @property
    def faults(self) -> list[str]:
        """Why no real display is like this. Empty if one could be."""
        faults = []
        if not 5 <= self.max_luminance <= 10_000:
            faults.append(f"a peak of {self.max_luminance:g} nits")
        elif not 0 <= self.min_luminance < min(self.max_luminance, 5.0001):
            faults.append(f"a black level of {self.min_luminance:g} nits")
        points = [*self.primaries, (self.white_point_x, self.white_point_y)]
        if not all(x > 0 and y > 0 and x + y <= 1.001 for x, y in points):
            faults.append("colours that do not exist")
        elif not (
            self.red_x > max(self.green_x, self.blue_x) and self.green_y > self.red_y > self.blue_y
        ):
            faults.append("primaries out of order")
        return faults


@dataclass(frozen=True)
class ContentLight:
    """MaxCLL and MaxFALL in nits. Zero is a valid value, and means "not measured"."""

    max_content: int
    max_average: int

    @property
    def faults(self) -> list[str]:
        if max(self.max_content, self.max_average) > 10_000:
            return ["a level above 10,000 nits"]
        return ["MaxFALL above MaxCLL"] if 0 < self.max_content < self.max_average else []


@dataclass
class ClipFacts:
    """Colour is as the decoded frames state it. Size is as displayed: upright, square pixels."""

    path: str = ""
    accepted: bool = False
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    codec: str | None = None
    bit_depth: int | None = None
    transfer: str = "unknown"
    primaries: str = "unknown"
    width: int | None = None
    height: int | None = None
    fps: float | None = None
    frames: int | None = None
    duration: float | None = None

    size_bytes: int | None = None
    kbps: float | None = None
    codec_tag: str = ""
    pixel_format: str | None = None
    transfer_tag: str = "unknown"
    matrix: str = "unknown"
    range: str = "unknown"
    coded_width: int | None = None
    coded_height: int | None = None
    sample_aspect_ratio: str = "1:1"
    rotation: int = 0
    mirrored: bool = False
    interlaced: bool = False
    variable_frame_rate: bool = False
    header_frames: int | None = None
    header_fps: float | None = None
    mastering_display: MasteringDisplay | None = None
    content_light: ContentLight | None = None
    hdr10plus: bool = False
    dolby_vision_profile: int | None = None
    dolby_vision_compat_id: int | None = None
    video_index: int | None = None
    video_streams: int = 0
    audio: list[str] = field(default_factory=list)
    location_tag: bool = False
    static: bool | None = None  # Known only once every frame has been decoded.

    @property
    def is_hdr(self) -> bool:
        return self.transfer in ("pq", "hlg")

    def refuse(self, problem: str) -> None:
        self.problems.append(problem)
        self.accepted = False

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        facts = cls(**stored)
        if display := stored.get("mastering_display"):
            facts.mastering_display = MasteringDisplay(**display)
        if light := stored.get("content_light"):
            facts.content_light = ContentLight(**light)
        return facts
