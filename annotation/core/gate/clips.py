"""The test clips: one that moves, whose frames are counted, and one that is very bright."""

from pathlib import Path

import numpy as np

from annotation.core.gate.steps import CLIP_FRAMES
from ingest.core.picture import Picture
from ingest.core.standards import BLACK, LUMA_SPAN, NEUTRAL, Transfer
from transcode.core.encode import encode_clip

# Small, because the first visitor waits for the encoder, yet large enough for hardware decoders.
WIDTH, HEIGHT = 384, 216


def write_clip(path: Path, kind: str, transfer: Transfer, codec: str) -> None:
    if kind == "bright":
        # PQ's peak. Any less can come out on an SDR screen as a grey that gives its window away.
        pictures = [_picture(np.ones((HEIGHT, WIDTH)), 0, transfer)] * CLIP_FRAMES
    else:
        pictures = [_moving_glow(index / CLIP_FRAMES, transfer) for index in range(CLIP_FRAMES)]
    encode_clip(pictures, path, fps=CLIP_FRAMES, codec=codec)


def _moving_glow(time: float, transfer: Transfer) -> Picture:
    y, x = np.ogrid[:HEIGHT, :WIDTH]
    distance = np.hypot(x - WIDTH * (0.2 + 0.6 * time), y - HEIGHT / 2)
    return _picture(0.1 + 0.45 * np.exp(-((distance / 70) ** 2)), 30, transfer)


def _picture(signal: np.ndarray, violet: int, transfer: Transfer) -> Picture:
    luma = np.round(BLACK + LUMA_SPAN * signal).astype(np.uint16)
    cb, cr = (
        np.full((HEIGHT // 2, WIDTH // 2), NEUTRAL + shift, np.uint16)
        for shift in (violet, violet // 3)
    )
    return Picture(luma, cb, cr, transfer)
