"""Pictures to and from the layout that the kernels take: one row for each two of the picture."""

import numpy as np

from ingest.core.picture import Picture
from ingest.core.standards import Transfer

Planes = tuple[np.ndarray, np.ndarray, np.ndarray]


def even(image: np.ndarray) -> np.ndarray:
    """`image` with its last row and column repeated where their count is odd."""
    extra = [(0, size % 2 if axis < 2 else 0) for axis, size in enumerate(image.shape)]
    return np.pad(image, extra, "edge") if any(after for _, after in extra) else image


def contiguous(array: np.ndarray, dtype: type | None = None) -> np.ndarray:
    # numba would compile every kernel again for a padded or a read-only array.
    return np.require(array, dtype, ["C", "W"])


def of_picture(picture: Picture) -> Planes:
    y, cb, cr = map(contiguous, (even(picture.y), picture.cb, picture.cr))
    return y.reshape(len(cb), -1), cb, cr


def empty(width: int, height: int) -> Planes:
    rows, columns = (height + 1) // 2, (width + 1) // 2
    y, cb, cr = (np.empty((rows, count * columns), np.uint16) for count in (4, 1, 1))
    return y, cb, cr


def scratch(planes: Planes) -> tuple[np.ndarray, np.ndarray]:
    """Room for one strip's light and table keys."""
    shape = (3, planes[0].shape[1])
    return np.empty(shape, np.float32), np.empty(shape, np.uint32)


def to_picture(planes: Planes, width: int, height: int, transfer: Transfer) -> Picture:
    y, cb, cr = planes
    return Picture(y.reshape(2 * len(y), -1)[:height, :width], cb, cr, transfer)
