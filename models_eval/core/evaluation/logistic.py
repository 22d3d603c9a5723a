"""The four-parameter logistic that maps predictions to the labels' scale."""

import numpy as np

from models_eval.core.evaluation.metrics import standardised

PARAMETERS = 4
# Per deviation of the predictions. At the gentlest, the curve is a straight line.
SLOPES = np.geomspace(0.01, 100, 9)
CENTRE_QUANTILES = np.linspace(0.05, 0.95, 7)


def fitted(predictions: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """b2 + (b1 - b2) / (1 + exp(-(x - b3) / |b4|)) by least squares. It may rise or fall.

    The two levels follow from the centre and the slope by regression, so only those are searched,
    from the best point of a grid. The result is never worse than a straight line.
    """
    from scipy.optimize import leastsq

    x, y = standardised(predictions), labels - labels.mean()
    if not x.any():
        return labels - y

    def misses(curve: np.ndarray) -> np.ndarray:
        curve = standardised(curve)
        return y - curve * (curve @ y / len(y))

    if len(y) <= PARAMETERS:  # The logistic could pass through every point.
        return labels - misses(x)

    def misses_at(point: np.ndarray) -> np.ndarray:
        centre, log_slope = point
        # Past 12, a tail of the curve would be lost in rounding.
        slope = np.exp(np.clip(log_slope, -12, 30))
        centre = np.clip(centre, x.min() - 12 / slope, x.max() + 12 / slope)
        return misses(np.tanh(slope * (x - centre) / 2))

    # A wild prediction inflates the deviation, so slopes are also tried against the middle half.
    middle = np.subtract(*np.quantile(x, [0.75, 0.25]))
    slopes = np.append(SLOPES, SLOPES / middle) if 0 < middle < 0.3 else SLOPES
    grid = [
        np.array([centre, np.log(slope)])
        for centre in np.quantile(x, CENTRE_QUANTILES)
        for slope in slopes
    ]
    starts = sorted(grid, key=lambda point: np.square(misses_at(point)).sum())[:3]
    ends = [leastsq(misses_at, start, maxfev=200, full_output=True)[0] for start in starts]
    return labels - min([misses(x), *map(misses_at, ends)], key=lambda miss: miss @ miss)
