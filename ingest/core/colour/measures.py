"""The compiled loops that sum up a picture's light for `ingest.core.descriptors`."""

import numpy as np
from numba import njit

from ingest.core.colour.kernels import (
    BLUE,
    GREEN,
    ONE,
    RED,
    ZERO,
    Array,
    decode_strip,
    f32,
    look_up_light,
    transform,
)
from ingest.core.colour.tables import Decoder
from ingest.core.standards import REFERENCE_WHITE

# Sums are vectorised only if they may be reordered.
summing = njit(cache=True, nogil=True, error_model="numpy", fastmath={"nnan", "nsz", "reassoc"})

SHADOW_NITS = f32(5)
# Reference white itself rounds to a code up to 1% brighter, and is no highlight.
HIGHLIGHT_NITS = f32(1.01 * REFERENCE_WHITE)
# Darker than this, colour is mostly noise.
COLOURED_NITS = f32(0.1)
# Rounding to 10 bits moves a colour on BT.709's edge this far out.
GAMUT_TOLERANCE = f32(0.02)


@summing
def sum_light(
    y: Array,
    cb: Array,
    cr: Array,
    decoder: Decoder,
    to_bt709: Array,
    to_pq: Array,
    pq: Array,
    tones: Array,
    rgb: Array,
    keys: Array,
) -> tuple[float, float, float, float]:
    """Return the peak and the sums of luminance, saturation and pixels outside BT.709.

    Fills `pq`, which has the picture's true size, with PQ-coded luminance. Adds the count, sum and
    sum of squares of that to `tones`, whose rows are shadows and mid-tones.
    """
    height, width = pq.shape
    peak = light = saturation = outside = 0.0
    nits = np.empty(y.shape[1], f32)
    for strip in range(len(y)):
        decode_strip(y[strip], cb[strip], cr[strip], decoder, rgb, keys)
        reds, greens, blues = rgb[0], rgb[1], rgb[2]
        for x in range(len(nits)):
            nits[x] = RED * reds[x] + GREEN * greens[x] + BLUE * blues[x]
        starts = range(0, min(2, height - 2 * strip) * len(nits) // 2, len(nits) // 2)
        for start in starts:
            row = nits[start : start + width]
            saturation += _sum_saturation(row, reds[start:], greens[start:], blues[start:])
        transform(to_bt709, rgb)
        for index, start in enumerate(starts):
            row, coded = nits[start : start + width], pq[2 * strip + index]
            outside += _count_outside(row, reds[start:], greens[start:], blues[start:])
            # Floats that are not negative sort as their bits do, and integers vectorise.
            bits, brightest, total = row.view(np.int32), np.int32(0), 0.0
            for x in range(width):
                coded[x] = row[x]
                total += row[x]
                brightest = max(brightest, bits[x])
            peak, light = max(peak, float(np.int32(brightest).view(f32))), light + total
            look_up_light(to_pq, coded, keys[0, :width])
            _add_moments(row, coded, f32(-1), SHADOW_NITS, tones[0])
            _add_moments(row, coded, SHADOW_NITS, HIGHLIGHT_NITS, tones[1])
    return peak, light, saturation, outside


@summing
def _sum_saturation(nits: Array, reds: Array, greens: Array, blues: Array) -> float:
    total = ZERO
    for x in range(len(nits)):
        highest = max(max(reds[x], greens[x]), max(blues[x], COLOURED_NITS))
        saturation = ONE - min(min(reds[x], greens[x]), blues[x]) / highest
        total += saturation if nits[x] >= COLOURED_NITS else ZERO
    return float(total)


@summing
def _count_outside(nits: Array, reds: Array, greens: Array, blues: Array) -> float:
    count = ZERO
    for x in range(len(nits)):
        highest = max(max(reds[x], greens[x]), blues[x])
        lowest = min(min(reds[x], greens[x]), blues[x])
        count += ONE if (lowest < -GAMUT_TOLERANCE * highest) & (nits[x] >= COLOURED_NITS) else ZERO
    return float(count)


@summing
def _add_moments(nits: Array, pq: Array, above: f32, up_to: f32, moments: Array) -> None:
    count = total = squares = 0.0
    for x in range(len(nits)):
        inside = 1.0 if (nits[x] > above) & (nits[x] <= up_to) else 0.0
        value = inside * pq[x]
        count += inside
        total += value
        squares += value * value
    moments[0] += count
    moments[1] += total
    moments[2] += squares


@summing
def sobel_deviation(image: Array) -> float:
    """The standard deviation of the Sobel gradient's magnitude, without the border."""
    height, width = image.shape
    total = squares = 0.0
    for row in range(1, height - 1):
        up, here, down = image[row - 1], image[row], image[row + 1]
        for x in range(width - 2):
            falling, rising, two = down[x + 2] - up[x], up[x + 2] - down[x], f32(2)
            across = falling + rising + two * (here[x + 2] - here[x])
            along = falling - rising + two * (down[x + 1] - up[x + 1])
            size = np.float64(np.sqrt(across * across + along * along))
            total += size
            squares += size * size
    count = max((height - 2) * (width - 2), 1)
    return np.sqrt(max(squares / count - (total / count) ** 2, 0.0))
