"""From a model's raw scores to its labels' scale."""

import numpy as np
from numpy.typing import ArrayLike


def rising_line(scores: ArrayLike, labels: ArrayLike) -> tuple[float, float]:
    """The slope and offset by least squares. Scores that do not rise with the labels only shift.

    A falling line would turn the model's order round on the word of a few clips.
    """
    x, y = np.asarray(scores, float), np.asarray(labels, float)
    (spread, joint), _ = np.cov(x, y, bias=True)
    slope = joint / spread if joint > 1e-9 else 1
    return float(slope), float(y.mean() - slope * x.mean())
