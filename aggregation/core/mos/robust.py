"""SUREAL's model with priors on each rater's bias and inconsistency."""

import numpy as np

from aggregation.core.mos.votes import Z95, Fit, Votes


def robust(votes: Votes) -> Fit:
    bias, variance = np.zeros(len(votes.raters)), np.ones(len(votes.raters))
    for _ in range(15):
        weight = 1 / variance[votes.rater]
        precision = votes.sum_by_stimulus(weight)
        score = votes.sum_by_stimulus(weight * (votes.score - bias[votes.rater])) / precision
        residual = votes.score - score[votes.stimulus]
        bias = votes.sum_by_rater(residual) / (votes.rater_n + 4)
        squares = (residual - bias[votes.rater]) ** 2 + 1 / precision[votes.stimulus]
        variance = (votes.sum_by_rater(squares) + 8 * squares.mean()) / (votes.rater_n + 8)
    half = Z95 / np.sqrt(precision)
    score, low, high = np.clip(
        [score, score - half, score + half], votes.score.min(), votes.score.max()
    )
    return Fit(score, low, high, votes.stimulus_n, bias, np.sqrt(variance))
