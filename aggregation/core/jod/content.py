"""One content's scale and its uncertainty, by a bootstrap over its raters."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from aggregation.core.jod.answers import Answers
from aggregation.core.jod.thurstone import Design, Likelihood, choices, grades
from aggregation.core.mos.votes import Z95, Codes, Floats, sum_by

# Without a prior, a resample that is unanimous or unlinked is held near the estimate by this.
RESAMPLE_PRECISION = 1 / 3.0**2
# Newton's error is about the square of its last step, far below the resamples' own spread.
RESAMPLE_TOLERANCE = 0.2
CHUNK_CELLS = 40_000
FEWEST_RATERS = 3


@dataclass(frozen=True)
class Estimate:
    scale: Floats
    model_covariance: Floats
    resampled_covariance: Floats

    def errors(self) -> tuple[Floats, Floats]:
        """The standard errors of the conditions, and of the difference of every two.

        Raters who all agree give a bootstrap no spread, so the model's own error is the floor.
        """
        both = np.stack([self.model_covariance, self.resampled_covariance])
        own = both.diagonal(axis1=1, axis2=2)
        between = own[:, :, None] + own[:, None, :] - 2 * both
        return np.sqrt(own.max(axis=0).clip(0)), np.sqrt(between.max(axis=0).clip(0))


class Content:
    def __init__(
        self, answers: Answers, start: int, size: int, bootstrap: int, random: np.random.Generator
    ) -> None:
        keys = (answers.first - start) * size + answers.second - start
        pairs, self.pair = np.unique(keys, return_inverse=True)
        self.design = Design(size, *np.divmod(pairs, size))
        self.answers, self.bootstrap, self.random = answers, bootstrap, random
        self.lead = sum_by(self.pair, answers.lead, len(pairs))[None]
        self.count = sum_by(self.pair, np.ones(len(keys)), len(pairs))[None]

    def with_prior(
        self, mean: Floats, covariance: Floats, prior_variance: float, reliability: float
    ) -> Estimate:
        """Undo the prior's average shrinkage, so that 1 JOD stays a 75% preference."""
        precision = 1 / prior_variance
        (mode,) = self.design.most_likely(choices, self.lead, self.count, mean, precision, 0, 1e-3)
        resampled = self._resampled(choices, mode, precision, 0.0)
        return Estimate(mean / reliability, covariance / reliability, resampled / reliability**2)

    def without_prior(self) -> Estimate:
        scale, covariance = self._fit(choices)
        resampled = self._resampled(choices, scale, RESAMPLE_PRECISION, scale)
        return Estimate(scale, covariance, resampled)

    def graded(self) -> Estimate:
        scale, covariance = self._fit(grades)
        fitted = (scale[self.design.first] - scale[self.design.second])[self.pair]
        spare = len(fitted) - len(scale) + 1
        noise = ((self.answers.lead - fitted) ** 2).sum() / spare if spare else np.nan
        return Estimate(scale, covariance * noise, self._resampled(grades, scale, 1e-3, scale))

    def _fit(self, likelihood: Likelihood) -> tuple[Floats, Floats]:
        design, lead = self.design, self.lead
        (scale,) = design.most_likely(likelihood, lead, self.count, np.zeros(design.size))
        _, curvature = likelihood(scale[design.first] - scale[design.second], lead, self.count)
        return scale, np.linalg.inv(design.precision(curvature, 0)[0]) - 1 / design.size

    def is_unbounded(self) -> bool:
        """Whether some group never lost to the rest, which likelihood puts infinitely far up."""
        first, second = self.design.first, self.design.second
        beats = np.eye(self.design.size, dtype=np.float32)
        beats[first, second] = (self.lead > -self.count)[0]
        beats[second, first] = (self.lead < self.count)[0]
        for _ in range(self.design.size.bit_length()):
            beats = np.minimum(beats @ beats, 1)
        return not beats.all()

    def _resampled(
        self, likelihood: Likelihood, start: Floats, precision: float, centre: Floats | float
    ) -> Floats:
        size, rater = self.design.size, self._raters_by_answers()
        raters = int(rater.max()) + 1
        if self.bootstrap < 2 or raters < FEWEST_RATERS:
            return np.zeros((size, size))
        tally = _Tally(rater, self.pair, self.answers.lead)
        chunk = max(1, CHUNK_CELLS // max(size**2, raters))
        scales = []
        for done in range(0, self.bootstrap, chunk):
            draws = self.random.integers(raters, size=(min(chunk, self.bootstrap - done), raters))
            draws += np.arange(len(draws))[:, None] * raters
            times = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape)
            lead, count = tally(times.astype(float))
            scales.append(
                self.design.most_likely(
                    likelihood, lead, count, start, precision, centre, RESAMPLE_TOLERANCE
                )
            )
        # Few raters give a bootstrap too little spread, and an uncertain one.
        widening = raters / (raters - 1) * (stdtrit(raters - 1, 0.975) / Z95) ** 2
        return np.cov(np.concatenate(scales).T) * widening

    def _raters_by_answers(self) -> Codes:
        """Number the raters by what they answered, so that their names cannot move an interval."""
        _, rater = np.unique(self.answers.rater, return_inverse=True)
        _, kind = np.unique(self.pair + 1j * self.answers.lead, return_inverse=True)
        marks = self.random.integers(2**30, size=kind.max() + 1)
        signature = sum_by(rater, marks[kind], rater.max() + 1)
        return np.argsort(np.argsort(signature))[rater]


class _Tally:
    """Each pair's lead and count when each rater is taken a given number of times."""

    DENSE_CELLS = 2_000_000

    def __init__(self, rater: Codes, pair: Codes, lead: Floats) -> None:
        raters, pairs = int(rater.max()) + 1, int(pair.max()) + 1
        cell = rater * pairs + pair
        if raters * pairs <= self.DENSE_CELLS:
            self.tables = [
                sum_by(cell, values, raters * pairs).reshape(raters, pairs)
                for values in (lead, np.ones(len(lead)))
            ]
        else:
            from scipy.sparse import csr_array

            self.tables = [
                csr_array((values, (rater, pair))) for values in (lead, np.ones(len(lead)))
            ]

    def __call__(self, times: Floats) -> list[Floats]:
        return [times @ table for table in self.tables]
