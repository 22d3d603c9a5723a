"""The compiled loops of colour conversion.

They work on a strip of two rows, held as an array of (3, 2 * width), which stays in the cache and
shares one row of chroma. Arithmetic and table look-ups are separate passes, because a loop that
reads a table is not vectorised. Planes are contiguous and of even size.
"""

import numpy as np
from numba import njit

from ingest.core.colour.tables import (
    DROPPED_BITS,
    FIRST_LIGHT,
    LAST_LIGHT,
    LAST_SIGNAL,
    Decoder,
    Encoder,
)
from ingest.core.standards import BLACK, BT709, BT2020, HLG_PEAK, NEUTRAL, REFERENCE_WHITE

# No fused or reordered arithmetic, so that the result does not depend on the processor.
kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"nnan", "nsz"})
Array = np.ndarray
f32 = np.float32

ZERO, HALF, ONE = f32(0), f32(0.5), f32(1)
RED, GREEN, BLUE = map(f32, BT2020)
RED_709, GREEN_709, BLUE_709 = map(f32, BT709)
WHITE = f32(REFERENCE_WHITE)
# The tone map leaves light below the knee alone.
KNEE = f32(0.35 * REFERENCE_WHITE)
# Codes 0-3 and 1020-1023 are reserved.
LOWEST_CODE, HIGHEST_CODE = f32(4), f32(1019)


@kernel
def decode_strip(y: Array, cb: Array, cr: Array, decoder: Decoder, rgb: Array, keys: Array) -> None:
    """Fill `rgb` with nits, from two rows of luma end to end and one of each chroma."""
    width = 2 * len(cb)
    blue_chroma, red_chroma = rgb[0], rgb[1]
    for x in range(len(cb)):
        blue_chroma[2 * x] = blue_chroma[2 * x + 1] = f32(cb[x]) - f32(NEUTRAL)
        red_chroma[2 * x] = red_chroma[2 * x + 1] = f32(cr[x]) - f32(NEUTRAL)
    m = decoder.matrix
    for channel in range(3):
        a, b, c = m[3 * channel], m[3 * channel + 1], m[3 * channel + 2]
        for start in (0, width):
            luma, key = y[start:], keys[channel, start:]
            for x in range(width):
                step = a * (f32(luma[x]) - f32(BLACK)) + b * blue_chroma[x] + c * red_chroma[x]
                key[x] = np.int32(min(max(step + HALF, ZERO), f32(LAST_SIGNAL)))
    for channel in range(3):
        _look_up(decoder.curve, keys[channel], rgb[channel])
    if len(decoder.gamut):
        transform(decoder.gamut, rgb)
    if len(decoder.gain):
        _scale_by_luminance(decoder.gain, rgb, keys)


@kernel
def _encode_strip(
    rgb: Array, keys: Array, encoder: Encoder, tone_map: bool, y: Array, cb: Array, cr: Array
) -> None:
    if len(encoder.gamut):
        transform(encoder.gamut, rgb)
        _clip_into_gamut(rgb)
    if tone_map:
        _tone_map(rgb)
    if len(encoder.gain):
        for channel in range(3):
            light = rgb[channel]
            for x in range(len(light)):
                light[x] = min(max(light[x], ZERO), f32(HLG_PEAK))
        _scale_by_luminance(encoder.gain, rgb, keys)
    for channel in range(3):
        look_up_light(encoder.curve, rgb[channel], keys[0])
    transform(encoder.matrix, rgb)
    luma = rgb[0]
    for x in range(len(y)):
        y[x] = np.int32(min(luma[x] + f32(BLACK + 0.5), HIGHEST_CODE))
    _subsample(rgb[1], cb)
    _subsample(rgb[2], cr)


@kernel
def _subsample(chroma: Array, codes: Array) -> None:
    below = chroma[2 * len(codes) :]
    for x in range(len(codes)):
        total = chroma[2 * x] + chroma[2 * x + 1] + below[2 * x] + below[2 * x + 1]
        code = total * f32(0.25) + f32(NEUTRAL + 0.5)
        codes[x] = np.int32(min(max(code, LOWEST_CODE), HIGHEST_CODE))


@kernel
def _look_up(table: Array, keys: Array, values: Array) -> None:
    for x in range(len(keys)):
        values[x] = table[keys[x]]


@kernel
def look_up_light(table: Array, light: Array, keys: Array) -> None:
    """Replace each value of `light` by its entry. Negative light takes the first."""
    bits = light.view(np.int32)
    for x in range(len(bits)):
        keys[x] = min(max(bits[x] >> DROPPED_BITS, FIRST_LIGHT), LAST_LIGHT) - FIRST_LIGHT
    _look_up(table, keys, light)


@kernel
def transform(matrix: Array, rgb: Array) -> None:
    a, b, c, d, e, f, g, h, i = matrix
    reds, greens, blues = rgb[0], rgb[1], rgb[2]
    for x in range(len(reds)):
        red, green, blue = reds[x], greens[x], blues[x]
        reds[x] = a * red + b * green + c * blue
        greens[x] = d * red + e * green + f * blue
        blues[x] = g * red + h * green + i * blue


@kernel
def _scale_by_luminance(table: Array, rgb: Array, keys: Array) -> None:
    reds, greens, blues, gains = rgb[0], rgb[1], rgb[2], keys[1].view(f32)
    for x in range(len(reds)):
        gains[x] = RED * reds[x] + GREEN * greens[x] + BLUE * blues[x]
    look_up_light(table, gains, keys[0])
    for x in range(len(reds)):
        reds[x] *= gains[x]
        greens[x] *= gains[x]
        blues[x] *= gains[x]


@kernel
def _clip_into_gamut(rgb: Array) -> None:
    """Drop negative channels and restore the luminance. Adding grey instead turns reds pink."""
    reds, greens, blues = rgb[0], rgb[1], rgb[2]
    for x in range(len(reds)):
        wanted = RED_709 * reds[x] + GREEN_709 * greens[x] + BLUE_709 * blues[x]
        red, green, blue = max(reds[x], ZERO), max(greens[x], ZERO), max(blues[x], ZERO)
        clipped = RED_709 * red + GREEN_709 * green + BLUE_709 * blue
        gain = max(wanted, ZERO) / max(clipped, f32(1e-12))
        reds[x], greens[x], blues[x] = gain * red, gain * green, gain * blue


@kernel
def _shoulder(light: np.float32) -> np.float32:
    over = max(light - KNEE, ZERO)
    return min(light, KNEE) + over * (WHITE - KNEE) / (over + (WHITE - KNEE))


@kernel
def _tone_map(rgb: Array) -> None:
    """Blend one gain for all channels, which keeps hue, with the shoulder on each channel.

    The second takes over as compression grows, so that lamps and the sun turn toward white.
    """
    reds, greens, blues = rgb[0], rgb[1], rgb[2]
    for x in range(len(reds)):
        red, green, blue = reds[x], greens[x], blues[x]
        brightest = max(max(red, green), max(blue, KNEE))
        gain = _shoulder(brightest) / brightest
        together, apart = gain * gain, ONE - gain
        reds[x] = together * red + apart * _shoulder(red)
        greens[x] = together * green + apart * _shoulder(green)
        blues[x] = together * blue + apart * _shoulder(blue)


# In the kernels below each row of `y` is a strip: two rows of the picture, end to end.


@kernel
def recode(
    y: Array,
    cb: Array,
    cr: Array,
    decoder: Decoder,
    encoder: Encoder,
    tone_map: bool,
    new_y: Array,
    new_cb: Array,
    new_cr: Array,
    rgb: Array,
    keys: Array,
) -> None:
    for row in range(len(y)):
        decode_strip(y[row], cb[row], cr[row], decoder, rgb, keys)
        _encode_strip(rgb, keys, encoder, tone_map, new_y[row], new_cb[row], new_cr[row])


@kernel
def decode(
    y: Array, cb: Array, cr: Array, decoder: Decoder, light: Array, rgb: Array, keys: Array
) -> None:
    for row in range(len(y)):
        decode_strip(y[row], cb[row], cr[row], decoder, rgb, keys)
        pixels = light[row]
        for x in range(y.shape[1]):
            pixels[3 * x], pixels[3 * x + 1], pixels[3 * x + 2] = rgb[0, x], rgb[1, x], rgb[2, x]


@kernel
def encode(
    light: Array,
    encoder: Encoder,
    tone_map: bool,
    y: Array,
    cb: Array,
    cr: Array,
    rgb: Array,
    keys: Array,
) -> None:
    for row in range(len(y)):
        pixels = light[row]
        for x in range(y.shape[1]):
            rgb[0, x], rgb[1, x], rgb[2, x] = pixels[3 * x], pixels[3 * x + 1], pixels[3 * x + 2]
        _encode_strip(rgb, keys, encoder, tone_map, y[row], cb[row], cr[row])
