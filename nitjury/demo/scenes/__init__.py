"""Short HDR clips, drawn from seeded noise and particles, for a demo that was given none."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from ingest.core.colour import from_light
from ingest.core.picture import PIXEL_FORMAT, Picture, Transfer
from nitjury.demo.scenes import daylight, night, sparks
from nitjury.demo.scenes.paint import Canvas, Painter

FPS = 24
FRAMES = 2 * FPS
MASTERING_PEAK = 4000
# BT.2020 and D65 in steps of 0.00002, then the brightest and darkest light in steps of 0.0001 nits.
_MASTERING_DISPLAY = (
    f"G(8500,39850)B(6550,2300)R(35400,14600)WP(15635,16450)L({MASTERING_PEAK * 10_000},50)"
)


class Scene(NamedTuple):
    name: str
    set_up: Callable[[Canvas], Painter]
    size: tuple[int, int]
    transfer: Transfer = "pq"


SCENES = (
    Scene("sunset", daylight.sunset, (1280, 720)),
    Scene("neon_city", night.neon_city, (960, 540)),
    Scene("aurora", night.aurora, (768, 432)),
    Scene("fireworks", sparks.fireworks, (960, 540)),
    Scene("campfire", sparks.campfire, (432, 768)),
    Scene("pool", daylight.pool, (640, 360), "hlg"),
)


def draw_clips(folder: Path) -> list[Path]:
    """Write every scene into `folder` as a 10-bit BT.2020 MP4."""
    folder.mkdir(parents=True, exist_ok=True)
    return [draw_clip(scene, folder) for scene in SCENES]


def draw_clip(scene: Scene, folder: Path, frames: int = FRAMES) -> Path:
    paint = scene.set_up(Canvas(*scene.size))
    pictures, max_cll, max_fall = [], 0.0, 0.0
    for index in range(frames):
        light = paint(index / FPS)
        np.minimum(light, MASTERING_PEAK, out=light)
        brightest = np.maximum(np.maximum(light[..., 0], light[..., 1]), light[..., 2])
        max_cll, max_fall = max(max_cll, brightest.max()), max(max_fall, brightest.mean())
        pictures.append(from_light(light, scene.transfer))
    hdr10 = f"mastering-display={_MASTERING_DISPLAY}:cll={max_cll:.0f},{max_fall:.0f}"
    path = folder / f"{scene.name}.mp4"
    _write(path, pictures, {"x264-params": hdr10} if scene.transfer == "pq" else {})
    return path


def _write(path: Path, pictures: list[Picture], options: dict[str, str]) -> None:
    # H.264 High 10 is the cheapest 10-bit format to write, and to decode again for the ladder.
    options = {"preset": "ultrafast", "qp": "22", **options}
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", FPS, options)
        first, codec = pictures[0].to_frame(), stream.codec_context
        codec.width, codec.height, codec.pix_fmt = first.width, first.height, PIXEL_FORMAT
        for tag in ("color_primaries", "color_trc", "colorspace", "color_range"):
            setattr(codec, tag, getattr(first, tag))
        for index, picture in enumerate(pictures):
            frame = picture.to_frame()
            frame.pts = index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
