"""How much edge, fine texture and change each cell of a picture has, at four sizes.

A backbone trained to name objects learns to ignore these, and compression removes them first.
"""

from collections.abc import Sequence

import numpy as np

LEVELS = 4
# At each level: slope, curvature, diagonal texture, and change to the next frame.
CHANNELS = 4 * LEVELS
IS_SPATIAL = np.arange(CHANNELS) % 4 < 3
SUMMARY = CHANNELS + 3 * LEVELS
# In 10-bit codes. They keep the logarithm of a flat cell, and of a flat or still clip, finite.
CELL_FLOOR, CLIP_FLOORS = 0.25, np.where(IS_SPATIAL, 0.05, 0.3)
# Scores crowd at the top of a scale, so the linear part fits the root of the distance from here.
CEILING = 1.02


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


def summary_of(detail: np.ndarray) -> np.ndarray:
    """What the linear part of the score reads. Edges rule a mean, and flat cells a mean of logs."""
    cells = detail.reshape(-1, CHANNELS).astype(float)
    mean_logs = np.log(cells[:, IS_SPATIAL] + CELL_FLOOR).mean(0)
    return np.concatenate([np.log(cells.mean(0) + CLIP_FLOORS), mean_logs])


def linear_score(summary: np.ndarray, weights: Sequence[float]) -> float:
    root = float(np.append(summary, 1) @ np.array(weights))
    return CEILING - root * abs(root)


def fit_summaries(
    summaries: np.ndarray, labels: np.ndarray, datasets: np.ndarray, penalty: float
) -> np.ndarray:
    """Ridge weights, then dataset 0's intercept. Each other dataset has an offset of its own."""
    scale = summaries.std(0) + 1e-3
    roots = np.sign(CEILING - labels) * np.abs(CEILING - labels) ** 0.5
    rows = np.column_stack([summaries / scale, roots])
    means = np.stack([rows[datasets == number].mean(0) for number in range(datasets.max() + 1)])
    centred = rows - means[datasets]
    moments = centred.T @ centred / len(rows)
    weights = np.linalg.solve(moments[:-1, :-1] + penalty * np.eye(SUMMARY), moments[:-1, -1])
    return np.append(weights / scale, means[0, -1] - means[0, :-1] @ weights)
