"""HDR-Q's rewards. Scores are (prompts, group), and NaN where an answer is malformed."""

from collections.abc import Sequence

import numpy as np


def format_reward(scores: np.ndarray) -> np.ndarray:
    return 1.0 - np.isnan(scores)


def score_reward(scores: np.ndarray, labels: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian of each score's error, with a peak of 1."""
    return np.nan_to_num(np.exp(-((scores - labels[:, None]) ** 2) / (2 * sigma**2)))


def self_reward(scores: np.ndarray, tolerance: float) -> np.ndarray:
    """1 for the answers that most others in their group agree with, within `tolerance`."""
    votes = (np.abs(scores[:, :, None] - scores[:, None, :]) <= tolerance).sum(-1)
    return ((votes == votes.max(-1, keepdims=True)) & (votes > 1)).astype(float)


def annealed_sigma(first: float, last: float, fraction: float) -> float:
    """The paper's sigma of 3 is silent past an error of 15, so training starts wider."""
    return first * (last / first) ** fraction


def score_bands(labels: Sequence[float], count: int) -> list[np.ndarray]:
    """The indices of the labels in each of `count` equal bands of their range that has any."""
    bands = np.digitize(labels, np.linspace(min(labels), max(labels), count + 1)[1:-1])
    return [np.flatnonzero(bands == band) for band in np.unique(bands)]


def draw_evenly(bands: list[np.ndarray], count: int, random: np.random.Generator) -> list[int]:
    """As many from each band as from any other, or the self-reward would pay a constant answer."""
    order = np.resize(random.permutation(len(bands)), count)
    return [int(random.choice(bands[band])) for band in order]
