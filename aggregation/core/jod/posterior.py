"""Every content's posterior under a normal prior whose spread is learned from all of them.

Expectation propagation gives the posterior's mean. Its mode, which a Newton solver finds, lies too
close to zero when many pairs are nearly unanimous, and the learned spread would shrink with it.
"""

from dataclasses import dataclass

import numpy as np

from aggregation.core.jod.answers import Answers
from aggregation.core.jod.thurstone import SIGMA, mills
from aggregation.core.mos.votes import Codes, Floats, sum_by

# Before any answer, the spread is taken as known from this many conditions.
FIRST_SPREAD = 1.5
FIRST_SPREAD_WEIGHT = 2.0
DAMPING = 0.8


@dataclass(frozen=True)
class Posterior:
    mean: Floats  # of each item
    covariances: list[Floats]  # of each content, about its mean
    prior_variance: float
    reliability: Floats  # of each content: the share of the prior variance that answers explain


class _Matrices:
    """A square matrix for each content, in one flat array with those of a size side by side."""

    def __init__(self, answers: Answers) -> None:
        sizes, content = answers.sizes, answers.content_of_item
        order = np.argsort(sizes, kind="stable")
        self.offsets = np.empty_like(sizes)
        self.offsets[order] = np.cumsum(sizes[order] ** 2) - sizes[order] ** 2
        self.cells = int((sizes**2).sum())
        self.column = np.arange(len(content)) - answers.edges[content]
        self.row = self.offsets[content] + self.column * sizes[content]
        self.diagonal = self.row + self.column
        self.stacks = []
        for size in np.unique(sizes):
            members = np.flatnonzero(sizes == size)
            start = self.offsets[members[0]]
            items = answers.edges[members, None] + np.arange(size)
            self.stacks.append((slice(start, start + len(members) * size**2), items))

    def at(self, row: Codes, column: Codes) -> Codes:
        return self.row[row] + self.column[column]

    def solve(self, precision: Floats, pull: Floats) -> tuple[Floats, Floats]:
        mean, covariance = np.empty(len(pull)), np.empty(self.cells)
        for cells, items in self.stacks:
            inverse = np.linalg.inv(precision[cells].reshape(*items.shape, -1))
            mean[items] = (inverse @ pull[items][..., None])[..., 0]
            covariance[cells] = inverse.ravel()
        return mean, covariance


def posterior(answers: Answers, tolerance: float = 1e-6) -> Posterior:
    winner, loser, count = _wins(answers)
    matrices, items, sizes = _Matrices(answers), len(answers.items), answers.sizes
    upper, lower = matrices.at(winner, loser), matrices.at(loser, winner)
    # Equal answers share one normal stand-in for their likelihood, and start from its form at zero.
    site_precision = np.full(len(count), 2 / np.pi / SIGMA**2)
    site_pull = np.full(len(count), np.sqrt(2 / np.pi) / SIGMA)
    one = np.minimum(count, 1)
    prior_variance, mean = FIRST_SPREAD**2, np.full(items, np.inf)
    for _ in range(300):
        weight, pull = count * site_precision, count * site_pull
        precision = -sum_by(upper, weight, matrices.cells)
        precision[lower] -= weight
        precision[matrices.diagonal] = (
            sum_by(winner, weight, items) + sum_by(loser, weight, items) + 1 / prior_variance
        )
        before, used_variance = mean, prior_variance
        mean, covariance = matrices.solve(
            precision, sum_by(winner, pull, items) - sum_by(loser, pull, items)
        )
        variance = covariance[matrices.diagonal]
        determined = sizes - sum_by(answers.content_of_item, variance, len(sizes)) / used_variance
        if np.abs(mean - before).max() < tolerance:
            break
        prior_variance = (mean @ mean + FIRST_SPREAD_WEIGHT * FIRST_SPREAD**2) / (
            determined.sum() + FIRST_SPREAD_WEIGHT
        )
        pair_variance = variance[winner] + variance[loser] - 2 * covariance[upper]
        other_variance = 1 / (1 / pair_variance - one * site_precision)
        other_mean = other_variance * (
            (mean[winner] - mean[loser]) / pair_variance - one * site_pull
        )
        new_precision, new_pull = _site(other_mean, other_variance)
        site_precision += DAMPING * (new_precision - site_precision)
        site_pull += DAMPING * (new_pull - site_pull)
    covariances = [
        covariance[offset : offset + size**2].reshape(size, size) - used_variance / size
        for offset, size in zip(matrices.offsets, sizes, strict=True)
    ]
    return Posterior(mean, covariances, used_variance, determined / np.maximum(sizes - 1, 1))


def _wins(answers: Answers) -> tuple[Codes, Codes, Floats]:
    """Who beat whom how often. A tie is half a win for each side."""
    items = len(answers.items)
    forward, back = answers.first * items + answers.second, answers.second * items + answers.first
    keys, pair = np.unique(np.concatenate([forward, back]), return_inverse=True)
    count = sum_by(pair, np.concatenate([1 + answers.lead, 1 - answers.lead]) / 2, len(keys))
    winner, loser = np.divmod(keys[count > 0], items)
    return winner, loser, count[count > 0]


def _site(mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """The normal factor that moves a difference's mean and variance as one more win would."""
    total = np.sqrt(SIGMA**2 + variance)
    ratio = mills(mean / total)
    slope, curvature = ratio / total, ratio * (ratio + mean / total) / total**2
    left = 1 - curvature * variance
    return curvature / left, (slope + mean * curvature) / left
