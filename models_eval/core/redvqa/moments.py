"""Which frames of a clip RedVQA looks at, and the arrays that its network takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from common.refusal import Refusal
from ingest.core import decode
from ingest.core.colour import to_rgb
from ingest.core.picture import Picture, Transfer
from models_eval.core.redvqa.config import Config
from models_eval.core.redvqa.detail import cell_means, detail_of, halved
from models_eval.core.training.video import Video, View

# Bounds the disk that a long clip's frames take. Past it, moments are further apart.
MOST_MOMENTS = 600
MOST_ASPECT = 6
# The mean change of luma from one frame to the next, in 10-bit codes.
STILL, FAST = 1.0, 8.0


class Inputs(NamedTuple):
    """`frames` is (moments, height, width, 3). `half` is 1 for a picture at half scale."""

    frames: np.ndarray
    detail: np.ndarray
    half: np.ndarray


@dataclass(frozen=True)
class Moments:
    """10-bit codes as floats. `luma` holds each frame and the next; `chroma` the first's planes."""

    luma: np.ndarray
    chroma: np.ndarray
    transfer: Transfer
    half: bool = False

    @classmethod
    def of(
        cls, video: Video, numbers: Sequence[int], box: tuple[int, int, int, int] | None = None
    ) -> Self:
        """`box` is an even top, left, height and width."""
        top, left, height, width = box or (0, 0, video.height, video.width)

        def cut(plane: np.ndarray, step: int) -> np.ndarray:
            return plane[
                top // step : (top + height) // step, left // step : (left + width) // step
            ]

        pairs = [(video.picture(2 * n), video.picture(2 * n + 1)) for n in numbers]
        luma = np.array([[cut(picture.y, 1) for picture in pair] for pair in pairs], np.float32)
        chroma = np.array([[cut(now.cb, 2), cut(now.cr, 2)] for now, _ in pairs], np.float32)
        return cls(luma, chroma, video.transfer)

    def whole_cells(self, cell: int) -> Self:
        height, width = (side - side % cell for side in self.luma.shape[2:])
        chroma = self.chroma[..., : height // 2, : width // 2]
        return replace(self, luma=self.luma[..., :height, :width], chroma=chroma)

    def halved(self) -> Self:
        even = self.whole_cells(4)
        return replace(self, luma=halved(even.luma), chroma=halved(even.chroma), half=True)

    def mirrored(self) -> Self:
        return replace(self, luma=self.luma[..., ::-1], chroma=self.chroma[..., ::-1])

    def picture(self, which: slice = slice(None)) -> Picture:
        """The moments' first frames, one above another."""
        planes = self.luma[which, 0], self.chroma[which, 0], self.chroma[which, 1]
        y, cb, cr = ((p + 0.5).astype(np.uint16).reshape(-1, p.shape[-1]) for p in planes)
        return Picture(y, cb, cr, self.transfer)

    def inputs(self, cell: int) -> Inputs:
        whole = self.whole_cells(cell)
        frames = to_rgb(whole.picture()).reshape(len(whole.luma), *whole.luma.shape[2:], 3)
        return Inputs(frames, detail_of(whole.luma, cell), np.array(self.half, np.float32))


class Sampling(NamedTuple):
    """`view` has moments at the highest rate. `segments` picks among them."""

    view: View
    seconds: float
    short_side: int
    bits_a_pixel: float

    @classmethod
    def of(cls, clip: Path, config: Config) -> Self:
        try:
            with decode.open_clip(clip, threads=1) as opened:
                size, timeline = opened.display_size, opened.timeline()
            if max(size) > MOST_ASPECT * min(size):
                raise Refusal(f"It is over {MOST_ASPECT} times longer one way. Crop it.")
        except Refusal as refusal:
            raise Refusal(f"{clip}: {refusal}") from refusal
        seconds = float(timeline.end)
        wanted = max(math.ceil(seconds * config.moving_rate), config.least_moments)
        count = max(min(wanted, len(timeline.times) // 2, MOST_MOMENTS), 1)
        view = View(config.transfer, short_side=config.short_side, frames=2 * count, burst=2)
        pixels = len(timeline.times) * math.prod(size)
        return cls(view, seconds, min(size), 8 * timeline.video_bytes / pixels)

    def segments(self, video: Video, config: Config) -> list[np.ndarray]:
        """The moments to score in each equal part of the clip: more where there is more motion."""
        moments = np.arange(len(video) // 2)
        count = round(self.seconds / config.segment_seconds)
        count = max(min(count, len(moments) // config.least_moments), 1)
        chosen = []
        for part in np.array_split(moments, count):
            motion = np.mean([_motion(video, number) for number in part])
            rate = np.interp(motion, (STILL, FAST), (config.still_rate, config.moving_rate))
            kept = min(max(round(rate * self.seconds / count), config.least_moments), len(part))
            chosen.append(part[((np.arange(kept) + 0.5) * len(part) / kept).astype(int)])
        return chosen


def _motion(video: Video, number: int) -> float:
    """Averaged over blocks first, so that noise is not taken for motion."""
    change = video.picture(2 * number + 1).y.astype(np.float32) - video.picture(2 * number).y
    blocks = change[: video.height // 4 * 4, : video.width // 4 * 4]
    return float(np.abs(cell_means(blocks, 4)).mean())
