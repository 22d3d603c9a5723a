"""HDR-VLM's rewards. Scores are (versions, group), and NaN where an answer is malformed."""

import math

import numpy as np

from models_eval.core.evaluation.metrics import srcc

# Below anything that a well-formed answer can earn.
MALFORMED = -1.5
SIGN_REWARD = 0.5


def tiers(labels: np.ndarray, most: int, penalty: float) -> np.ndarray:
    """Each label's tier, from 0 for the worst, by exact K-means in one dimension.

    The number of tiers minimises the unexplained share of the variance plus `penalty` a tier.
    """
    values = np.sort(labels)
    count = len(values)

    def scatter(start: int, stop: int) -> float:
        return float(values[start:stop].var() * (stop - start))

    # For each first `stop` values: the least scatter in the present number of tiers, and the cuts.
    best = {stop: (scatter(0, stop), list[int]()) for stop in range(1, count + 1)}
    steps = [cut for cut in range(1, count) if values[cut] > values[cut - 1]]
    total, options = best[count][0], []
    for number in range(2, min(most, len(steps) + 1) + 1):
        best = {
            stop: min(splits)
            for stop in range(number, count + 1)
            if (
                splits := [
                    (best[cut][0] + scatter(cut, stop), [*best[cut][1], cut])
                    for cut in steps
                    if cut < stop and cut in best
                ]
            )
        }
        options.append((best[count][0] / total + penalty * number, best[count][1]))
    return np.searchsorted(values[min(options)[1] if options else []], labels, side="right")


def order_agreement(values: np.ndarray) -> float:
    """Spearman's correlation of a list with the order worst to best. A constant list gives 0."""
    return srcc(values, np.arange(len(values))) if len(values) > 1 else 0.0


def rank_reward(scores: np.ndarray, tier: np.ndarray, others: np.ndarray) -> np.ndarray:
    """How well the tiers are ordered with a score in its own tier's slot.

    The other slots hold their tiers' means of `others`: the scores themselves for the endogenous
    reward, and the labels for the exogenous one. A tier with no score at all is left out.
    """
    means = np.full(tier.max() + 1, np.nan)
    for level in np.unique(tier):
        if not np.isnan(others[tier == level]).all():
            means[level] = np.nanmean(others[tier == level])
    rewards = np.zeros(scores.shape)
    for (version, answer), score in np.ndenumerate(scores):
        slots = means.copy()
        slots[tier[version]] = score
        rewards[version, answer] = order_agreement(slots[~np.isnan(slots)])
    return rewards


def sign_reward(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For being on the right side of the SDR anchor."""
    return SIGN_REWARD * (np.sign(scores) == np.sign(labels)[:, None])


def distance_reward(scores: np.ndarray, labels: np.ndarray, reach: float) -> np.ndarray:
    return np.maximum(0, 1 - np.abs(scores - labels[:, None]) / reach)


def penalise_malformed(rewards: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(scores), MALFORMED, rewards)


def kl_weight(first: float, peak: float, warm_up: float, fraction: float) -> float:
    """Linear from `first` to `peak` over the first `warm_up` of training, then a cosine to 0."""
    if warm_up and fraction <= warm_up:
        return first + (peak - first) * fraction / warm_up
    return peak * (1 + math.cos(math.pi * (fraction - warm_up) / (1 - warm_up))) / 2
