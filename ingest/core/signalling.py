"""Read colour tags, orientation and HDR metadata from what FFmpeg's libraries hand over."""

import math
import re
import struct
from dataclasses import dataclass
from typing import Self

import av
import numpy as np
from av.sidedata.sidedata import SideDataContainer
from av.video.stream import VideoStream

from ingest.core.facts import ContentLight, MasteringDisplay

# Code points of ITU-T H.273, under FFmpeg's names.
PRIMARIES = {
    1: "bt709", 4: "bt470m", 5: "bt470bg", 6: "smpte170m", 7: "smpte240m", 8: "film",
    9: "bt2020", 10: "smpte428", 11: "smpte431", 12: "smpte432", 22: "ebu3213",
}  # fmt: skip
TRANSFERS = {
    1: "bt709", 4: "bt470m", 5: "bt470bg", 6: "smpte170m", 7: "smpte240m", 8: "linear",
    9: "log100", 10: "log316", 11: "iec61966-2-4", 12: "bt1361e", 13: "iec61966-2-1",
    14: "bt2020-10", 15: "bt2020-12", 16: "smpte2084", 17: "smpte428", 18: "arib-std-b67",
}  # fmt: skip
MATRICES = {
    0: "gbr", 1: "bt709", 4: "fcc", 5: "bt470bg", 6: "smpte170m", 7: "smpte240m", 8: "ycgco",
    9: "bt2020nc", 10: "bt2020c", 11: "smpte2085", 12: "chroma-derived-nc",
    13: "chroma-derived-c", 14: "ictcp", 15: "ipt-c2",
}  # fmt: skip
RANGES = {1: "limited", 2: "full"}
TRANSFER_KINDS = {16: "pq", 18: "hlg"} | dict.fromkeys((1, 4, 5, 6, 7, 11, 12, 13, 14, 15), "sdr")

DOLBY_VISION_RECORD = re.compile(
    r"^ {6}DOVI configuration record: .*profile: (\d+),.*compatibility id: (\d+)", re.MULTILINE
)


@dataclass(frozen=True)
class Orientation:
    """How a player turns coded frames: `rotation` degrees anticlockwise, and perhaps a mirror."""

    rotation: int = 0
    mirrored: bool = False

    @classmethod
    def of(cls, frame: av.VideoFrame) -> Self:
        matrix = _side_data(frame, "DISPLAYMATRIX")
        if matrix is None:
            return cls()
        a, b, _, c, d = struct.unpack_from("5i", matrix)
        return cls(round(-math.degrees(math.atan2(b, a))), a * d < b * c)

    @property
    def steps(self) -> tuple[bool, bool, bool]:
        """Whether to transpose, then to flip left to right, then to flip top to bottom."""
        quarters = round(self.rotation / 90) % 4
        transposed, flip_x, flip_y = quarters % 2 == 1, quarters in (2, 3), quarters in (1, 2)
        if self.mirrored:
            flip_x, flip_y = flip_x != transposed, flip_y == transposed
        return transposed, flip_x, flip_y

    def size(self, width: int, height: int) -> tuple[int, int]:
        """A coded size as an upright one, or the reverse."""
        return (height, width) if self.steps[0] else (width, height)

    def turn(self, plane: np.ndarray) -> np.ndarray:
        transposed, flip_x, flip_y = self.steps
        return (plane.T if transposed else plane)[:: -1 if flip_y else 1, :: -1 if flip_x else 1]


def mastering_display(frame: av.VideoFrame) -> MasteringDisplay | None:
    # AVMasteringDisplayMetadata: ten rationals, then has_primaries and has_luminance.
    data = _side_data(frame, "MASTERING_DISPLAY_METADATA")
    if data is None:
        return None
    numbers = struct.unpack_from("22i", data)
    if not any(numbers[20:]):
        return None
    ratios = zip(numbers[0:20:2], numbers[1:20:2], strict=True)
    return MasteringDisplay(*(round(top / bottom, 6) if bottom else 0.0 for top, bottom in ratios))


def content_light(frame: av.VideoFrame) -> ContentLight | None:
    data = _side_data(frame, "CONTENT_LIGHT_LEVEL")
    return None if data is None else ContentLight(*struct.unpack_from("2I", data))


def has_hdr10plus(frame: av.VideoFrame) -> bool:
    return _side_data(frame, "DYNAMIC_HDR_PLUS") is not None


def is_shown(packet: av.Packet, codec: str) -> bool:
    """VP8 and older VP9 files give hidden reference frames packets of their own."""
    data = memoryview(packet)
    if codec == "vp8":
        return bool(data[0] & 0x10)
    if codec != "vp9" or data[-1] & 0xE0 == 0xC0:  # A superframe ends with a shown frame.
        return True
    # show_existing_frame or show_frame. Profile 3 has one more bit before them.
    return bool(data[0] & (0b0101 if data[0] & 0x30 == 0x30 else 0b1010))


def dolby_vision(stream: VideoStream) -> tuple[int, int] | None:
    """The profile, and the id of what its base layer is compatible with (0 for nothing)."""
    record = DOLBY_VISION_RECORD.search(_summary(stream))
    return (int(record[1]), int(record[2])) if record else None


def stated_size(stream: VideoStream) -> tuple[int, int] | None:
    """The header's width and height, for a track that has no decoder."""
    size = re.search(r", (\d+)x(\d+)", _summary(stream))
    return (int(size[1]), int(size[2])) if size else None


def _summary(stream: VideoStream) -> str:
    # PyAV shows a stream's side data only in FFmpeg's summary, which goes through its log.
    level = av.logging.get_level()
    av.logging.set_level(av.logging.INFO)
    try:
        summary = stream.container.dumps_format()  # type: ignore[attr-defined]
    finally:
        av.logging.set_level(level)
    sections = re.split(r"^ {2}Stream #0:", summary, flags=re.MULTILINE)[1:]
    return next((one for one in sections if re.match(rf"{stream.index}\D", one)), "")


def _side_data(frame: av.VideoFrame, name: str) -> bytes | None:
    # Not `frame.side_data`: it keeps a cycle that holds the frame until the collector runs.
    data = SideDataContainer(frame).get(name)  # type: ignore[call-arg]
    return None if data is None else bytes(data)
