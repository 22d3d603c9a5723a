"""Trap clips: a card that says which answer to give."""

from dataclasses import dataclass
from itertools import repeat
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ingest.core.picture import Picture, Transfer
from ingest.core.standards import NEUTRAL
from transcode.core.encode import encode_clip

FPS = 24
# Luma codes of a dark ground and of white at 203 nits (ITU-R BT.2408), in each transfer.
GROUND_AND_WHITE = {"pq": (160, 573), "hlg": (120, 721), "sdr": (120, 940)}


@dataclass(frozen=True, kw_only=True)
class Card:
    labels: tuple[str, ...]
    answer: int
    """An index into the labels."""
    portrait: bool
    seconds: int
    codec: str
    transfer: Transfer


def draw(card: Card) -> Picture:
    width, height = (360, 640) if card.portrait else (640, 360)
    image = Image.new("L", (width, height))
    pen = ImageDraw.Draw(image)
    middle = height // 2

    def write(text: str, x: float, y: float, size: int, shade: int = 255) -> None:
        while size > 8 and ImageFont.load_default(size).getlength(text) > width - 32:
            size -= 1
        pen.text((x, y), text, shade, ImageFont.load_default(size), anchor="mm")

    # The bundled font has only Latin letters. The row of marks says the same in any language.
    label = card.labels[card.answer]
    write("Attention check", width / 2, middle - 120, 24, 200)
    write("For this one, please answer", width / 2, middle - 70, 28)
    write(label if label.isascii() else "as marked below", width / 2, middle - 8, 56)
    step = min(64, (width - 32) / len(card.labels))
    for index in range(len(card.labels)):
        x, y = width / 2 + step * (index - (len(card.labels) - 1) / 2), middle + 84
        chosen = index == card.answer
        pen.circle((x, y), 0.36 * step, fill=255 * chosen, outline=200, width=2)
        write(str(index + 1), x, y, 20, 0 if chosen else 200)

    ground, white = GROUND_AND_WHITE[card.transfer]
    luma = np.rint(ground + np.asarray(image) / 255 * (white - ground)).astype(np.uint16)
    chroma = np.full((height // 2, width // 2), NEUTRAL, np.uint16)
    return Picture(luma, chroma, chroma, card.transfer)


def encode(card: Card, path: Path) -> None:
    encode_clip(repeat(draw(card), card.seconds * FPS), path, fps=FPS, codec=card.codec)
