"""Pictures between transfers, and to and from float RGB. numba loads on the first call."""

import numpy as np

from ingest.core.colour import strips, tables
from ingest.core.picture import Picture
from ingest.core.standards import BLACK, NEUTRAL, TRANSFERS, Transfer


def convert(picture: Picture, to: Transfer) -> Picture:
    """`picture` in another transfer, or itself if it has that one. HDR to SDR is tone-mapped."""
    return picture if picture.transfer == to else recode(picture, to)


def recode(picture: Picture, to: Transfer, primaries: str | None = None) -> Picture:
    """Convert through linear light, reading the picture in `primaries` if they are given."""
    from ingest.core.colour import kernels

    source, target = strips.of_picture(picture), strips.empty(picture.width, picture.height)
    decoder = tables.decoder(picture.transfer, primaries)
    tone_map = to == "sdr" and picture.transfer != "sdr"
    kernels.recode(*source, decoder, _encoder(to), tone_map, *target, *strips.scratch(source))
    return strips.to_picture(target, picture.width, picture.height, to)


def to_light(picture: Picture) -> np.ndarray:
    """Display light as float32 (height, width, 3): linear BT.2020 RGB in nits."""
    from ingest.core.colour import kernels

    source = strips.of_picture(picture)
    rows, columns = picture.cb.shape
    light = np.empty((2 * rows, 2 * columns, 3), np.float32)
    decoder = tables.decoder(picture.transfer)
    kernels.decode(*source, decoder, light.reshape(rows, -1), *strips.scratch(source))
    return light[: picture.height, : picture.width]


def from_light(nits: np.ndarray, transfer: Transfer) -> Picture:
    """A picture of (height, width, 3) linear BT.2020 RGB in nits. For SDR it is tone-mapped."""
    from ingest.core.colour import kernels

    width, height = _size_of(nits)
    target = strips.empty(width, height)
    light = strips.contiguous(strips.even(nits), np.float32).reshape(len(target[0]), -1)
    kernels.encode(light, _encoder(transfer), transfer == "sdr", *target, *strips.scratch(target))
    return strips.to_picture(target, width, height, transfer)


def to_rgb(picture: Picture) -> np.ndarray:
    """The R'G'B' signal as float32 (height, width, 3) in 0..1, in the picture's own primaries."""
    matrix = np.linalg.inv(tables.code_matrix(picture.transfer)).tolist()
    luma = (picture.y.astype(np.float32) - BLACK) * matrix[0][0]
    cb, cr = (plane.astype(np.float32) - NEUTRAL for plane in picture.planes[1:])
    rgb = np.empty((*luma.shape, 3), np.float32)
    for channel, (_, from_cb, from_cr) in enumerate(matrix):
        chroma = (from_cb * cb + from_cr * cr).repeat(2, axis=1).repeat(2, axis=0)
        np.add(luma, chroma[: picture.height, : picture.width], out=rgb[..., channel])
    return np.clip(rgb, 0, 1, out=rgb)


def from_rgb(rgb: np.ndarray, transfer: Transfer) -> Picture:
    """A picture of a (height, width, 3) R'G'B' signal in 0..1 that is already in `transfer`."""
    width, height = _size_of(rgb)
    signal = np.clip(strips.even(rgb), 0, 1).astype(np.float32, copy=False)
    to_y, to_cb, to_cr = tables.code_matrix(transfer).astype(np.float32)
    pairs = signal[::2] + signal[1::2]
    blocks = (pairs[:, ::2] + pairs[:, 1::2]) / 4
    planes = (
        signal[:height, :width] @ to_y + BLACK,
        blocks @ to_cb + NEUTRAL,
        blocks @ to_cr + NEUTRAL,
    )
    y, cb, cr = (np.rint(plane).astype(np.uint16) for plane in planes)
    return Picture(y, cb, cr, transfer)


def _encoder(transfer: Transfer) -> tables.Encoder:
    if transfer not in TRANSFERS:
        raise ValueError(f"The transfer is pq, hlg or sdr, not {transfer!r}.")
    return tables.encoder(transfer)


def _size_of(rgb: np.ndarray) -> tuple[int, int]:
    if rgb.ndim != 3 or rgb.shape[2] != 3:
        raise ValueError(f"RGB has the shape (height, width, 3), not {rgb.shape}.")
    return rgb.shape[1], rgb.shape[0]
