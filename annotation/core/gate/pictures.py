"""The picture for each round of a choice test. Only its pixels hold the answer."""

import io
import math
import random

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from annotation.core.gate.run import Run
from annotation.core.gate.steps import Acuity, Choice, Headroom

# The mask is a grid of 16 by 16 units: three windows of 4, with 1 around and between them.
MASK_UNIT = 4
# An SDR screen shows the clip as white or nearly so, and must find several decoys just like it.
WHITE_DECOYS = (255, 255, 255, 254, 254)
NEAR_WHITES = range(232, 254)

ACUITY_CSS_SIDE = 64
# A CSS pixel is meant to span 1.28 minutes of arc, so this is 2 minutes: 20/40 vision.
ACUITY_CSS_GAP = 1.56
LEAST_GAP_PIXELS = 1.5

PLATE_SIDE = 320
# Linear sRGB to the cone responses of Smith and Pokorny, scaled so that L + M is luminance.
RGB_TO_LMS = np.array(
    [[0.178824, 0.435161, 0.041194], [0.034557, 0.271554, 0.038671], [0.000300, 0.001843, 0.014671]]
)
PLATE_GREY = 0.28
CONE_CONTRAST = 0.075
LIGHTNESS_NOISE = 0.45


def round_picture(run: Run, step: Choice) -> bytes:
    cell, chance = step.right_cell(run.seed), random.Random(f"picture:{run.seed}")
    if isinstance(step, Headroom):
        image = headroom_mask(cell, chance)
    elif isinstance(step, Acuity):
        image = acuity_ring(cell, run.device.pixel_ratio)
    else:
        image = colour_plate(cell, len(run.progress.results) % 2, chance)
    # Not compressed, so that the file's size says nothing of what it shows.
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=0)
    return file.getvalue()


def headroom_mask(cell: int, chance: random.Random) -> Image.Image:
    """White, with one clear window for the clip beneath and eight opaque decoys."""
    units = np.full((16, 16, 2), 255, np.uint8)
    greys = [*WHITE_DECOYS, *chance.sample(NEAR_WHITES, 3)]
    windows = [(grey, 255) for grey in chance.sample(greys, 8)]
    windows.insert(cell, (255, 0))
    for index, window in enumerate(windows):
        top, left = (1 + 5 * place for place in divmod(index, 3))
        units[top : top + 4, left : left + 4] = window
    return Image.fromarray(units.repeat(MASK_UNIT, 0).repeat(MASK_UNIT, 1))


def in_ring(x: NDArray[np.float64], y: NDArray[np.float64], cell: int) -> NDArray[np.bool_]:
    """A Landolt ring, five gaps across, that opens towards a cell. Coordinates are in gaps."""
    row, column = divmod(cell, 3)
    angle = math.atan2(row - 1, column - 1)
    along = x * math.cos(angle) + y * math.sin(angle)
    across = y * math.cos(angle) - x * math.sin(angle)
    return (abs(np.hypot(x, y) - 2) <= 0.5) & ~((along > 0) & (abs(across) < 0.5))


def acuity_ring(cell: int, pixel_ratio: float) -> Image.Image:
    """Drawn in the screen's own pixels, so that the browser does not scale it."""
    gap = max(ACUITY_CSS_GAP * pixel_ratio, LEAST_GAP_PIXELS)
    ring_side, fine = math.ceil(5 * gap) + 2, 8
    axis = (np.arange(ring_side * fine) + 0.5 - ring_side * fine / 2) / (gap * fine)
    ink = in_ring(axis[None, :], axis[:, None], cell)
    cover = ink.reshape(ring_side, fine, ring_side, fine).mean(axis=(1, 3))
    side = round(ACUITY_CSS_SIDE * pixel_ratio)
    image = Image.new("L", (side, side), 255)
    corner = (side - ring_side) // 2
    image.paste(Image.fromarray(_srgb(1 - cover)), (corner, corner))
    return image


def plate_colours(cone: int) -> NDArray[np.float64]:
    """Ground and figure in linear sRGB. They differ only to the L (0) or the M (1) cone."""
    grey = RGB_TO_LMS @ np.full(3, PLATE_GREY)
    change = np.eye(3)[cone] * grey * CONE_CONTRAST
    return np.linalg.solve(RGB_TO_LMS, np.stack([grey - change, grey + change], axis=1)).T


def colour_plate(cell: int, cone: int, chance: random.Random) -> Image.Image:
    """Dots of random size and lightness, in which only hue draws the ring."""
    pitch, fine = 8.5, 3
    dots = np.array(
        [
            (
                (column + row % 2 / 2) * pitch + chance.uniform(-0.8, 0.8),
                row * pitch * math.sqrt(3) / 2 + chance.uniform(-0.8, 0.8),
                chance.uniform(3.0, 4.0),
                1 + chance.uniform(-LIGHTNESS_NOISE, LIGHTNESS_NOISE),
            )
            for row in range(-22, 23)
            for column in range(-19, 20)
        ]
    )
    dots = dots[np.hypot(dots[:, 0], dots[:, 1]) < PLATE_SIDE / 2 - 6]
    gap = PLATE_SIDE / 6.8
    figure = in_ring(dots[:, 0] / gap, dots[:, 1] / gap, cell)
    colours = _srgb(plate_colours(cone)[figure.astype(int)] * dots[:, 3:])
    image = Image.new("RGB", (PLATE_SIDE * fine,) * 2, (24, 24, 24))
    draw = ImageDraw.Draw(image)
    for (x, y, radius, _), colour in zip(dots.tolist(), colours.tolist(), strict=True):
        centre = ((x + PLATE_SIDE / 2) * fine, (y + PLATE_SIDE / 2) * fine)
        draw.circle(centre, radius * fine, fill=tuple(colour))
    return image.reduce(fine)


def _srgb(linear: NDArray[np.float64]) -> NDArray[np.uint8]:
    coded = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return np.round(255 * coded).astype(np.uint8)
