"""One frame in the single form that all colour code works on."""

from __future__ import annotations

import threading
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ingest.core import standards
from ingest.core.standards import BLACK, CHROMA_SPAN, LUMA_SPAN, NEUTRAL
from ingest.core.standards import Transfer as Transfer

if TYPE_CHECKING:
    import av

PIXEL_FORMAT = "yuv420p10le"

# Code points of ITU-T H.273, which FFmpeg uses as they are.
_TAGS = {"pq": (9, 16, 9), "hlg": (9, 18, 9), "sdr": (1, 1, 1)}  # primaries, transfer, matrix
_HDR_TRANSFERS: dict[int, Transfer] = {16: "pq", 18: "hlg"}
_MATRICES = {
    1: standards.BT709,
    4: (0.30, 0.59, 0.11),
    5: standards.BT601,
    6: standards.BT601,
    7: (0.212, 0.701, 0.087),
    9: standards.BT2020,
}
# BT.601's primaries are close to BT.709's, and are taken for them as players do.
_PRIMARIES = {1: "bt709", 9: "bt2020", 12: "p3"}
_LIMITED_RANGE, _FULL_RANGE = 1, 2

_per_thread = threading.local()


@dataclass(frozen=True, eq=False)
class Picture:
    """10-bit limited-range 4:2:0 planes (uint16). HDR is BT.2020 NCL, and SDR is BT.709.

    Planes may be views of a decoded frame, with padded rows: treat them as read-only.
    """

    y: np.ndarray
    cb: np.ndarray
    cr: np.ndarray
    transfer: Transfer

    def __post_init__(self) -> None:
        if self.transfer not in standards.TRANSFERS:
            raise ValueError(f"The transfer is pq, hlg or sdr, not {self.transfer!r}.")
        if any(plane.dtype != np.uint16 or plane.ndim != 2 for plane in self.planes):
            raise ValueError("A picture's planes are two-dimensional uint16 arrays.")
        if not self.cb.shape == self.cr.shape == ((self.height + 1) // 2, (self.width + 1) // 2):
            raise ValueError("A picture's chroma planes are half its size, rounded up.")

    @property
    def width(self) -> int:
        return self.y.shape[1]

    @property
    def height(self) -> int:
        return self.y.shape[0]

    @property
    def planes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.y, self.cb, self.cr

    @classmethod
    def from_frame(
        cls,
        frame: av.VideoFrame,
        size: tuple[int, int] | None = None,
        transfer: Transfer | None = None,
    ) -> Picture:
        """Any decoded frame, scaled to `size` (width, height) if given. It is not rotated.

        `transfer` overrides the frame's tag; a frame tagged neither PQ nor HLG is SDR.
        """
        transfer = transfer or _HDR_TRANSFERS.get(frame.color_trc, "sdr")
        planes = _planes_of(_reformat(frame, size, transfer))
        picture = cls(planes[0], planes[1], planes[2], transfer)
        if not _is_rgb(frame):
            picture = _with_exact_range(picture, frame)
            picture = _with_standard_matrix(picture, _matrix_of(frame, transfer))
        standard = standards.primaries_of(transfer)
        if (primaries := _PRIMARIES.get(frame.color_primaries, standard)) != standard:
            from ingest.core.colour.conversions import recode

            return recode(picture, transfer, primaries)
        return picture

    def to_frame(self) -> av.VideoFrame:
        """A new yuv420p10le frame with colour tags, and with no timestamp or side data."""
        import av

        frame = av.VideoFrame(self.width, self.height, PIXEL_FORMAT)
        for target, plane in zip(_planes_of(frame), self.planes, strict=True):
            target[:] = plane
        frame.color_primaries, frame.color_trc, frame.colorspace = _TAGS[self.transfer]
        frame.color_range = _LIMITED_RANGE
        return frame

    def resized(self, size: tuple[int, int]) -> Picture:
        """This picture at (width, height)."""
        if size == (self.width, self.height):
            return self
        return Picture.from_frame(self.to_frame(), size)

    def to_bytes(self) -> bytes:
        """Raw yuv420p10le, as FFmpeg reads it from a pipe."""
        return b"".join(np.ascontiguousarray(plane).data for plane in self.planes)


def _is_rgb(frame: av.VideoFrame) -> bool:
    return frame.format.is_rgb or frame.format.has_palette


def _reformat(
    frame: av.VideoFrame, size: tuple[int, int] | None, transfer: Transfer
) -> av.VideoFrame:
    from av.video.reformatter import Colorspace, Interpolation, VideoReformatter

    # Setting a scaler up costs more than scaling a frame, and one cannot be shared by threads.
    if not hasattr(_per_thread, "scaler"):
        _per_thread.scaler = VideoReformatter()
    width, height = size or (frame.width, frame.height)
    matrix = Colorspace.ITU709 if transfer == "sdr" else Colorspace.BT2020
    return _per_thread.scaler.reformat(
        frame,
        width,
        height,
        PIXEL_FORMAT,
        dst_colorspace=matrix if _is_rgb(frame) else None,
        dst_color_range=_LIMITED_RANGE,
        interpolation=Interpolation.BICUBIC | Interpolation.ACCURATE_RND,
        threads=1,
    )


def _planes_of(frame: av.VideoFrame) -> list[np.ndarray]:
    return [
        np.asarray(plane).view(np.uint16).reshape(plane.height, -1)[:, : plane.width]
        for plane in frame.planes
    ]


def _matrix_of(frame: av.VideoFrame, transfer: Transfer) -> standards.Weights:
    if frame.colorspace in _MATRICES:
        return _MATRICES[frame.colorspace]
    # As players do, take untagged standard definition for BT.601.
    short_side, long_side = sorted((frame.width, frame.height))
    if transfer == "sdr" and short_side <= 576 and long_side < 1280:
        return standards.BT601
    return standards.weights_of(transfer)


def _with_exact_range(picture: Picture, frame: av.VideoFrame) -> Picture:
    """FFmpeg widens full-range 255 to 1020 of 1023, which leaves white three codes short."""
    full = frame.color_range == _FULL_RANGE or frame.format.name.startswith("yuvj")
    if not full or frame.format.components[0].bits != 8:
        return picture
    y, cb, cr = (
        _codes((plane.astype(np.float32) - zero) * (1023 / 1020) + (zero + 0.5))
        for plane, zero in zip(picture.planes, (BLACK, NEUTRAL, NEUTRAL), strict=True)
    )
    return Picture(y, cb, cr, picture.transfer)


def _with_standard_matrix(picture: Picture, weights: standards.Weights) -> Picture:
    """Between two matrices chroma depends on chroma alone, so nothing is resampled."""
    standard = standards.weights_of(picture.transfer)
    if weights == standard:
        return picture
    change = standards.rgb_to_ycbcr(standard) @ standards.ycbcr_to_rgb(weights)
    change[0] *= LUMA_SPAN / CHROMA_SPAN
    cb, cr = (plane.astype(np.float32) - NEUTRAL for plane in picture.planes[1:])
    shift, cb, cr = (from_cb * cb + from_cr * cr for _, from_cb, from_cr in change.tolist())
    shift = np.rint(shift).astype(np.int16).repeat(2, axis=1).repeat(2, axis=0)
    y = picture.y.view(np.int16) + shift[: picture.height, : picture.width]
    return Picture(
        _codes(y), _codes(cb + NEUTRAL + 0.5), _codes(cr + NEUTRAL + 0.5), picture.transfer
    )


def _codes(values: np.ndarray) -> np.ndarray:
    return np.clip(values, 0, 1023).astype(np.uint16)
