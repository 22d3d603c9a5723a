"""Two ridge regressions that steady the score when a release has too few sources for a network.

The detail part reads the picture. The encoding part reads motion, and the file's size and bitrate.
"""

from collections.abc import Sequence

import numpy as np

from models_eval.core.redvqa.detail import CELL_FLOOR, CHANNELS, LEVELS

IS_SPATIAL = np.arange(CHANNELS) % 4 < 3
SUMMARY = CHANNELS + 3 * LEVELS
# Motion at each level, the short side and bits a pixel; then three products of the last two.
ENCODING = LEVELS + 2
ENCODING_TERMS = ENCODING + 3
# In 10-bit codes. They keep the logarithms of a flat or still clip finite.
CLIP_FLOORS = np.where(IS_SPATIAL, 0.05, 0.3)
# Scores crowd at the top of a scale, so the fit is to the root of the distance from here.
CEILING = 1.02


def summary_of(detail: np.ndarray) -> np.ndarray:
    """Edges rule a mean, and flat cells a mean of logs."""
    cells = detail.reshape(-1, CHANNELS).astype(float)
    mean_logs = np.log(cells[:, IS_SPATIAL] + CELL_FLOOR).mean(0)
    return np.concatenate([np.log(cells.mean(0) + CLIP_FLOORS), mean_logs])


def encoding_of(summary: np.ndarray, short_side: int, bits_a_pixel: float) -> np.ndarray:
    return np.append(summary[:CHANNELS][~IS_SPATIAL], np.log([short_side, bits_a_pixel]))


def encoding_terms(encoding: np.ndarray, bounds: Sequence[Sequence[float]]) -> np.ndarray:
    """Held within what training saw, because a parabola says nothing sound beyond it."""
    low, high = np.array(bounds)
    held = encoding.clip(low, high) - (low + high) / 2
    side, bits = held[-2:]
    return np.append(held, [side * bits, side**2, bits**2])


def linear_score(terms: np.ndarray, weights: Sequence[float]) -> float:
    root = float(np.append(terms, 1) @ np.array(weights))
    return CEILING - root * abs(root)


def fit_linear(
    terms: np.ndarray, labels: np.ndarray, datasets: np.ndarray, penalty: float
) -> np.ndarray:
    """Ridge weights, then dataset 0's intercept. Each other dataset has an offset of its own."""
    scale = terms.std(0) + 1e-3
    roots = np.sign(CEILING - labels) * np.abs(CEILING - labels) ** 0.5
    rows = np.column_stack([terms / scale, roots])
    means = np.stack([rows[datasets == number].mean(0) for number in range(datasets.max() + 1)])
    centred = rows - means[datasets]
    moments = centred.T @ centred / len(rows)
    weights = np.linalg.solve(moments[:-1, :-1] + penalty * np.eye(len(scale)), moments[:-1, -1])
    return np.append(weights / scale, means[0, -1] - means[0, :-1] @ weights)
