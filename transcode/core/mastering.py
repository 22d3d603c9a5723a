"""Static HDR metadata: what an output keeps of its source's, in each form that is written."""

import struct
from dataclasses import dataclass, replace
from typing import Self

from ingest.core.facts import ClipFacts, ContentLight, MasteringDisplay


@dataclass(frozen=True)
class Mastering:
    display: MasteringDisplay | None = None
    light: ContentLight | None = None

    @classmethod
    def kept(cls, facts: ClipFacts, transfer: str) -> Self:
        """Nothing once the transfer changes, and nothing impossible: players tone-map by it."""
        if transfer != facts.transfer or not facts.is_hdr:
            return cls()
        display = facts.mastering_display and _in_order(facts.mastering_display)
        light = facts.content_light
        return cls(
            display if display and not display.faults else None,
            light if light and not light.faults else None,
        )

    def svt_parameters(self) -> dict[str, str]:
        return self._parameters("mastering-display", "content-light", self._numbers())

    def x265_parameters(self) -> dict[str, str]:
        return self._parameters("master-display", "max-cll", self._codes())

    def mp4_boxes(self) -> dict[bytes, bytes]:
        boxes = {}
        if self.display:
            boxes[b"mdcv"] = struct.pack(">8H2I", *self._codes())
        if self.light:
            boxes[b"clli"] = struct.pack(">2H", self.light.max_content, self.light.max_average)
        return boxes

    def _parameters(
        self, display_key: str, light_key: str, numbers: list[float] | list[int]
    ) -> dict[str, str]:
        parameters = {}
        if self.display:
            parameters[display_key] = "G({},{})B({},{})R({},{})WP({},{})L({},{})".format(*numbers)
        if self.light:
            parameters[light_key] = f"{self.light.max_content},{self.light.max_average}"
        return parameters

    def _numbers(self) -> list[float]:
        """In the order of SMPTE ST 2086: green, blue, red, white, peak, black."""
        if not (display := self.display):
            return []
        red, green, blue = display.primaries
        white = display.white_point_x, display.white_point_y
        return [*green, *blue, *red, *white, display.max_luminance, display.min_luminance]

    def _codes(self) -> list[int]:
        scales = [50_000] * 8 + [10_000] * 2
        return [round(value * scale) for value, scale in zip(self._numbers(), scales, strict=False)]


def _in_order(display: MasteringDisplay) -> MasteringDisplay:
    """Some phones write the primaries in the wrong order. Where each lies tells which it is."""
    blue, red, green = sorted(display.primaries, key=lambda point: point[1])
    return replace(
        display,
        red_x=red[0],
        red_y=red[1],
        green_x=green[0],
        green_y=green[1],
        blue_x=blue[0],
        blue_y=blue[1],
    )
