"""A rater's liking for one content, which shows in all their votes on its clips."""

import numpy as np

from aggregation.core.mos.robust import Measurement
from aggregation.core.mos.votes import Codes, Floats

ROUNDS = 4
# So many imagined pairs of votes show no taste, and outweigh a few that agree by chance.
PLAIN_PAIRS = 50
MOST_CORRELATION = 0.6


def without_tastes(measured: Measurement, content: Codes) -> Floats:
    """The qualities as if the same raters had seen all of a content's clips."""
    votes = measured.votes
    rows, cell = _repeats(votes.per_vote(content * len(votes.raters)) + votes.rater)
    if not len(rows):
        return measured.quality
    residual, weight = measured.residuals()
    total = votes.sum_by_stimulus(weight)
    clip, root = votes.stimulus[rows], np.sqrt(weight[rows])
    error, size = residual[rows] * root, np.bincount(cell)

    products = (np.bincount(cell, error) ** 2).sum() - error @ error
    correlation = products / (size @ (size - 1) + PLAIN_PAIRS) / (error.var() + 1e-12)
    # Fitting a rater's bias has taken this much from the correlation of any two of their votes.
    correlation = np.clip(correlation + 1 / votes.rater_n.mean(), 0, MOST_CORRELATION)
    kept = correlation / (1 + (size - 1) * correlation)
    move = np.zeros(len(total))
    for _ in range(ROUNDS):
        taste = kept * np.bincount(cell, error - root * move[clip])
        move = -np.bincount(clip, root * taste[cell], len(total)) / total
    return measured.quality + move


def _repeats(key: Codes) -> tuple[Codes, Codes]:
    """The rows that share their key with another, and a number for each such key."""
    order = np.argsort(key)
    first = np.diff(key[order], prepend=-1) != 0
    repeated = ~(first & np.append(first[1:], True))
    return order[repeated], np.cumsum(first[repeated]) - 1
