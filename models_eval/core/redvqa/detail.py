"""How much edge, fine texture and change each cell of a picture has, at four sizes.

A backbone trained to name objects learns to ignore these, and compression removes them first.
"""

import numpy as np

LEVELS = 4
# At each level: slope, curvature, diagonal texture, and change to the next frame.
CHANNELS = 4 * LEVELS
# In 10-bit codes. It keeps the logarithm of a flat cell finite.
CELL_FLOOR = 0.25


def halved(planes: np.ndarray) -> np.ndarray:
    rows = planes[..., ::2, :] + planes[..., 1::2, :]
    return (rows[..., ::2] + rows[..., 1::2]) * np.float32(0.25)


def cell_means(planes: np.ndarray, cell: int) -> np.ndarray:
    *others, height, width = planes.shape
    rows = planes.reshape(*others, height // cell, cell, width).sum(-2)
    return rows.reshape(*others, height // cell, width // cell, cell).sum(-1) / cell**2


def detail_of(luma: np.ndarray, cell: int) -> np.ndarray:
    """(moments, rows, columns, CHANNELS) of float luma, which is (moments, 2, height, width)."""
    now, change = luma[:, 0], luma[:, 1] - luma[:, 0]
    maps = []
    for level in range(LEVELS):
        padded = np.pad(now, ((0, 0), (1, 1), (1, 1)), "edge")
        across, down = np.diff(padded, axis=2), np.diff(padded[:, :, 1:-1], axis=1)
        right, left, below, above = (
            across[:, 1:-1, 1:],
            across[:, 1:-1, :-1],
            down[:, 1:],
            down[:, :-1],
        )
        energies = (
            np.abs(right) + np.abs(below),
            np.abs(right - left) + np.abs(below - above),
            np.abs(across[:, 2:, 1:] - right),
            np.abs(change),
        )
        maps += [cell_means(energy, cell >> level) for energy in energies]
        now, change = halved(now), halved(change)
    return np.stack(maps, -1)
