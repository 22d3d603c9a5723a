"""Empirical Bayes steps that the robust and pooled methods share."""

import numpy as np
from scipy.special import digamma, polygamma

from aggregation.core.mos.votes import Floats

# Before the data speak, a group's variance is worth about this many observations of each member.
USUAL_PRIOR_FREEDOM = 10.0
USUAL_WEIGHT = 10.0


def prior_strength(squares: Floats, freedom: Floats, weight: Floats) -> float:
    """How many observations of a member the mean variance of its group is worth.

    That comes from how much more the members' log variances scatter than chance explains.
    """
    mean = float((weight @ squares + 1e-6) / (weight @ freedom + 1e-6))
    half = np.maximum(freedom, 1) / 2
    # Category votes can agree exactly, and the logarithm of zero would decide the scatter alone.
    logs = np.log(np.maximum(squares / (2 * half) / mean, np.minimum(0.1, half**2 / 100)))
    logs += np.log(half) - digamma(half)
    chance = polygamma(1, half)
    weight = weight * (freedom >= 1) / (1 + chance / 0.2) ** 2
    centre = weight @ logs / (weight.sum() + 1e-9)
    excess = max(weight @ ((logs - centre) ** 2 - chance), 0)
    scatter = (excess + USUAL_WEIGHT * 2 / USUAL_PRIOR_FREEDOM) / (weight.sum() + USUAL_WEIGHT)
    return float(2 / scatter + 1)


def mixture_weights(likelihood: Floats, pseudo_counts: Floats) -> Floats:
    """The shares of a mixture's parts, by EM, from each observation's likelihood under each."""
    shares = pseudo_counts / pseudo_counts.sum()
    for _ in range(50):
        shares = shares * ((1 / (likelihood @ shares)) @ likelihood) + pseudo_counts
        shares /= shares.sum()
    return shares


def normal_likelihood(deviation: Floats, variance: Floats) -> Floats:
    """Normal densities, each row scaled so that it cannot underflow."""
    logs = -0.5 * (deviation**2 / variance + np.log(variance))
    return np.exp(logs - logs.max(axis=1, keepdims=True))


def mixture_moments(weights: Floats, means: Floats, variances: Floats) -> tuple[Floats, Floats]:
    weights = weights / weights.sum(axis=1, keepdims=True)
    mean = (weights * means).sum(axis=1)
    return mean, (weights * (variances + (means - mean[:, None]) ** 2)).sum(axis=1)
