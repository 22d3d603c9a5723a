"""Each measure of agreement. `counts` is as in `aggregation.core.ranks`."""

import numpy as np

from aggregation.core.ranks import centred_ranks, correlation, kendall, once, spearman, srcc

__all__ = [
    "centred_ranks",
    "kendall",
    "once",
    "pearson",
    "rms_error",
    "spearman",
    "srcc",
    "standardised",
]


def pearson(x: np.ndarray, y: np.ndarray, counts: np.ndarray) -> np.ndarray:
    x, y = standardised(x), standardised(y)
    sums = counts @ np.column_stack([x, y, x * x, y * y, x * y])
    mean_x, mean_y, xx, yy, xy = sums.T / counts.sum(axis=1)
    # Rounding leaves a trace of variance where a resample's values are all the same.
    var_x, var_y = (
        np.where(square - mean**2 > 1e-12 * square, square - mean**2, 0)
        for square, mean in ((xx, mean_x), (yy, mean_y))
    )
    return correlation(xy - mean_x * mean_y, var_x * var_y)


def rms_error(x: np.ndarray, y: np.ndarray, counts: np.ndarray) -> np.ndarray:
    scale = np.abs(x - y).max() or 1.0
    return scale * np.sqrt(counts @ ((x - y) / scale) ** 2 / counts.sum(axis=1))


def standardised(values: np.ndarray) -> np.ndarray:
    """Mean 0 and deviation 1, without overflow however large the values."""
    if values.min() == values.max():
        return np.zeros(len(values))
    values = values / np.abs(values).max()
    return (values - values.mean()) / values.std()
