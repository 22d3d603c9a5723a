"""What a study asks of a rater's device and eyes."""

from collections.abc import Sequence
from dataclasses import dataclass

CODECS = {"av1": "AV1", "hevc": "HEVC", "vp9": "VP9"}


@dataclass(frozen=True)
class Requirements:
    hdr: bool = True
    headroom: bool = True
    codecs: Sequence[str] = ("av1",)
    min_screen_short: int = 0
    min_screen_long: int = 0
    min_mbps: float = 0
    colour_vision: bool = False
    acuity: bool = False
    viewing_distance: bool = False
    attempts: int = 3
