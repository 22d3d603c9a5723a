"""What a study asks of a rater's device and eyes."""

from dataclasses import dataclass

from common.refusal import Refusal

CODECS = {"av1": "AV1", "hevc": "HEVC", "vp9": "VP9", "h264": "H.264"}


@dataclass(frozen=True)
class Requirements:
    hdr: bool = True
    headroom: bool = True
    codecs: tuple[str, ...] = ("av1",)
    min_screen_short: int = 0
    min_screen_long: int = 0
    min_mbps: float = 0
    colour_vision: bool = False
    acuity: bool = False
    viewing_distance: bool = False
    attempts: int = 3

    def __post_init__(self) -> None:
        object.__setattr__(self, "codecs", tuple(self.codecs))  # JSON gives back a list.
        if unknown := sorted(set(self.codecs) - set(CODECS)):
            raise Refusal(
                f"The display check has no test clip in {unknown[0]}: "
                f"use one of {', '.join(CODECS)}."
            )
        if self.hdr and self.headroom and not self.codecs:
            raise Refusal("The headroom test plays a clip: name a codec, or turn the test off.")
