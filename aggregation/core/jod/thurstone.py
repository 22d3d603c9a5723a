"""Thurstone's case V in JOD units, and a Newton solver for many tables of one design at once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import erfcx, ndtr

from aggregation.core.mos.votes import Codes, Floats

SIGMA = 1.4826  # a difference of 1 JOD is then a 75% preference
LONGEST_STEP = 2.0

# From a pair's difference, summed lead and answer count: the log-likelihood's slope and curvature.
Likelihood = Callable[[Floats, Floats, Floats], tuple[Floats, Floats]]


def mills(z: Floats) -> Floats:
    """The normal density over its distribution function, exact far into the tails."""
    return np.sqrt(2 / np.pi) / erfcx(-z / np.sqrt(2))


def choices(difference: Floats, lead: Floats, count: Floats) -> tuple[Floats, Floats]:
    signed = difference / SIGMA
    z, sign = np.minimum(np.abs(signed), 30), np.copysign(1, signed)
    density, tail = np.exp(-0.5 * z * z) / np.sqrt(2 * np.pi), ndtr(-z)
    likely, unlikely = density / (1 - tail), density / tail
    agreeing = (count + sign * lead) / 2
    pull, push = agreeing * likely, (count - agreeing) * unlikely
    return sign * (pull - push) / SIGMA, (pull * (likely + z) + push * (unlikely - z)) / SIGMA**2


def grades(difference: Floats, lead: Floats, count: Floats) -> tuple[Floats, Floats]:
    return lead - count * difference, count


@dataclass(frozen=True)
class Design:
    """The pairs that were compared within one content."""

    size: int
    first: Codes
    second: Codes

    def precision(self, curvature: Floats, prior_precision: float) -> Floats:
        """Adding a constant makes the matrix invertible, and leaves a mean of zero at zero."""
        matrix = np.zeros((len(curvature), self.size, self.size))
        matrix[:, self.first, self.second] = matrix[:, self.second, self.first] = -curvature
        diagonal = np.arange(self.size)
        matrix[:, diagonal, diagonal] = prior_precision - matrix @ np.ones(self.size)
        matrix += 1 / self.size
        return matrix

    def net(self, values: Floats) -> Floats:
        """For each table and condition, the sum over its pairs, counted against the second."""
        rows, cells = np.arange(len(values))[:, None] * self.size, len(values) * self.size
        gained = np.bincount((rows + self.first).ravel(), values.ravel(), cells)
        lost = np.bincount((rows + self.second).ravel(), values.ravel(), cells)
        return (gained - lost).reshape(len(values), self.size).astype(float, copy=False)

    def most_likely(
        self,
        likelihood: Likelihood,
        lead: Floats,
        count: Floats,
        start: Floats,
        prior_precision: float = 0.0,
        prior_mean: Floats | float = 0.0,
        tolerance: float = 1e-9,
    ) -> Floats:
        """The best scale, with mean zero, for each row of `lead` and `count`."""
        scale = np.tile(start, (len(lead), 1))
        moving = np.arange(len(lead))
        for _ in range(500):
            now = scale[moving]
            difference = now[:, self.first] - now[:, self.second]
            slope, curvature = likelihood(difference, lead[moving], count[moving])
            gradient = self.net(slope) - prior_precision * (now - prior_mean)
            matrix = self.precision(curvature, prior_precision)
            step = np.linalg.solve(matrix, gradient[..., None])[..., 0]
            length = np.abs(step).max(axis=1)
            scale[moving] = now + step / np.maximum(length / LONGEST_STEP, 1)[:, None]
            moving = moving[length > tolerance]
            if not len(moving):
                break
        return scale
