"""Tone-mapped stills for pages that are seen on any display."""

import io

import numpy as np

from ingest.core.colour import convert, to_rgb
from ingest.core.picture import Picture


def thumbnail(picture: Picture, long_side: int = 480) -> bytes:
    """`picture` as an SDR JPEG of at most `long_side` pixels. It is never enlarged."""
    from PIL import Image

    scale = min(1, long_side / max(picture.width, picture.height))
    size = max(1, round(picture.width * scale)), max(1, round(picture.height * scale))
    rgb = to_rgb(convert(picture.resized(size), "sdr"))
    jpeg = io.BytesIO()
    Image.fromarray(np.rint(rgb * 255).astype(np.uint8)).save(jpeg, "JPEG", quality=88)
    return jpeg.getvalue()
