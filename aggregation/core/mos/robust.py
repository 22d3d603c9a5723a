"""The default method: each vote is corrected for its rater's habits and weighted by their noise."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from aggregation.core.mos.raters import Raters, fit_raters
from aggregation.core.mos.shrinkage import (
    USUAL_PRIOR_FREEDOM,
    mixture_moments,
    mixture_weights,
    normal_likelihood,
    prior_strength,
)
from aggregation.core.mos.votes import Fit, Floats, Votes

SPAMMER = 0.95  # the probability past which a rater is reported as excluded
SPAM_VARIANCE = 2.0  # of a spammer's vote about the quality, in standard units
# The learned distribution of quality has no detail finer than this many standard errors. So it
# pulls in scores that chance threw past all the others, and leaves the spread nearly whole.
SMOOTHNESS = 2.5
# Noise has the slightly heavy tails of Student's t with so many degrees of freedom.
TAIL_FREEDOM = 20
LONGEST_CATEGORY_SCALE = 11
GRID = 32
SAMPLE = 4000


@dataclass(frozen=True)
class Measurement:
    """What each stimulus's own votes say, in standard units."""

    votes: Votes
    raters: Raters
    quality: Floats
    variance: Floats
    panel_variance: Floats  # from who happened to be on the panel, which no pooling removes
    freedom: Floats

    def residuals(self) -> tuple[Floats, Floats]:
        """Each corrected vote's departure from its stimulus's quality, and its weight."""
        standard, parts = _standardised(self.votes), []
        for block in standard.blocks():
            readings, gain = self.raters.read(block, self.quality)
            residual = readings - block.per_vote(self.quality[block.own])
            parts.append([residual, self.raters.weight(block.other, gain)])
        residual, weight = np.concatenate(parts, axis=1)
        return residual, weight

    def fit(self, quality: Floats, variance: Floats) -> Fit:
        """Report qualities on the votes' own scale. Scores stay inside the votes' range."""
        votes, raters = self.votes, self.raters
        centre, unit = votes.standard_units
        # Student's t has more variance than its scale squared.
        scale = np.sqrt((variance + self.panel_variance) * self.freedom / (self.freedom + 2))
        half = stdtrit(self.freedom, 0.975) * scale
        bounds = centre + unit * np.array([quality, quality - half, quality + half])
        span = votes.score.min(), votes.score.max()
        score, (low, high) = bounds[0].clip(*span), bounds[1:].clip(*votes.scale or _ends(*span))
        low, high = np.minimum(low, score), np.maximum(high, score)
        reason = "Likely a spammer: the votes do not follow other raters' votes."
        warnings = []
        if votes.stimulus_n.max() < 2 or not unit:
            score = votes.mean_by_stimulus(votes.score)
            low = high = np.full(len(score), np.nan)
            warnings.append("There are no intervals until some clips have votes that differ.")
        return Fit(
            score,
            low,
            high,
            votes.stimulus_n,
            bias=unit * raters.habits[0],
            inconsistency=unit * np.sqrt(raters.noise),
            reasons=np.where(1 - raters.honest > SPAMMER, reason, ""),
            rater_columns={"gain": 1 + raters.habits[1], "spam_probability": 1 - raters.honest},
            warnings=warnings,
        )


def robust(votes: Votes) -> Fit:
    measured = measure(votes)
    return measured.fit(*toward_the_crowd(measured.quality, measured.variance))


def _ends(lowest: float, highest: float) -> tuple[float, float]:
    """The ends of a scale that is not stated. A few votes need not reach them."""
    if lowest >= 1 and highest <= 5:
        return 1, 5
    return (
        (0, 100) if lowest >= 0 and LONGEST_CATEGORY_SCALE < highest <= 100 else (lowest, highest)
    )


def _standardised(votes: Votes) -> Votes:
    centre, unit = votes.standard_units
    score = votes.score - centre
    score /= unit or 1
    return replace(votes, score=score)


def measure(votes: Votes) -> Measurement:
    standard = _standardised(votes)
    raters, quality = fit_raters(standard)
    # Habits fitted to a vote leave it a smaller residual, and the score a larger error.
    unfitted = np.maximum(1 - raters.fitted / votes.rater_n, 0.05)
    spread = raters.noise + (1 - raters.honest) * SPAM_VARIANCE
    # A rater who seemed steady by chance gets more weight than is due.
    luck = 1 + 2 / raters.noise_freedom
    variance, squares, freedom = np.empty((3, len(quality)))
    tails = np.ones(4)
    for block in standard.blocks():
        for _ in range(2):
            readings, gain = raters.read(block, quality)
            weight = raters.weight(block.other, gain)
            share = weight / block.per_vote(block.sums(weight))
            quality[block.own] = block.sums(share * readings)
        own, left = spread[block.other] / gain**2, unfitted[block.other]
        variance[block.own] = block.sums(share**2 * own / left * luck[block.other])
        honest = raters.honest[block.other]
        residual = readings - block.per_vote(quality[block.own])
        expected = (1 - 2 * share) * own + block.per_vote(block.sums(share**2 * own))
        squares[block.own] = block.sums(honest * residual**2 / own)
        freedom[block.own] = block.sums(honest * left * expected / own).clip(0)
        # A vote is far out only by the standard of its own clip, on which all may disagree.
        disagreement = (squares[block.own] + USUAL_PRIOR_FREEDOM) / (
            freedom[block.own] + USUAL_PRIOR_FREEDOM
        )
        far = residual**2 / (expected.clip(1e-9) * block.per_vote(disagreement))
        kept = 1 / (1 + far / (TAIL_FREEDOM - 2))
        quality[block.own] = block.sums(kept * weight * readings) / block.sums(kept * weight)
        tails += np.array([far * kept**2, far, kept * (2 * kept - 1), np.ones_like(far)]) @ honest
    # The sandwich formula, for how much of a weighted mean's variance the tails' weights leave.
    variance *= tails[0] / tails[1] * (tails[3] / tails[2]) ** 2
    ambiguity, freedom = _ambiguity(quality, squares, freedom)
    panel_variance = _panel_variance(votes, raters, quality)
    return Measurement(votes, raters, quality, variance * ambiguity, panel_variance, freedom)


def _ambiguity(quality: Floats, squares: Floats, freedom: Floats) -> tuple[Floats, Floats]:
    """How much more than usual the raters disagree on each clip, and its degrees of freedom.

    Disagreement is lowest at the ends of a scale, so each clip is shrunk toward a parabola.
    """
    powers = np.vander(quality, 3)
    ridge = np.diag([30, 30, 5])
    gram, pull = (powers.T * freedom) @ powers + ridge, powers.T @ (squares - freedom)
    usual = np.maximum(1 + powers @ np.linalg.solve(gram, pull), 0.25)
    strength = prior_strength(squares / usual, freedom, np.ones(len(quality)))
    known = 1 / (1 / (freedom + strength) + 1 / (freedom.sum() + 1))
    strength = max(strength - 2, 1)
    return (squares + strength * usual) / (freedom + strength), known + 1


def _panel_variance(votes: Votes, raters: Raters, quality: Floats) -> Floats:
    panel = raters.panel[votes.rater[votes.starts]]
    # Raters with few votes hardly move the average rater of their panel.
    known = (
        raters.honest * votes.rater_n / (votes.rater_n + raters.noise / raters.habit_prior[0, 0])
    )
    size = np.maximum(np.bincount(raters.panel, known), 1)
    clips = np.bincount(panel)
    z = quality - (np.bincount(panel, quality) / clips)[panel]
    basis = np.array([np.ones(len(z)), z, z * z - (np.bincount(panel, z * z) / clips)[panel]])
    return (basis * (raters.habit_prior @ basis)).sum(axis=0) / size[panel]


def toward_the_crowd(quality: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """Posterior means and variances under a smooth distribution learned from all the clips."""
    grid = np.linspace(quality.min(), quality.max(), GRID)
    width = max(SMOOTHNESS**2 * float(np.median(variance)), (grid[1] - grid[0]) ** 2)
    mean, spread = np.empty((2, len(quality)))
    likelihood = np.empty((len(quality), GRID))
    chunks = [slice(start, start + 1000) for start in range(0, len(quality), 1000)]
    for rows in chunks:
        likelihood[rows] = normal_likelihood(
            quality[rows, None] - grid, variance[rows, None] + width
        )
    sample = np.argsort(quality)[:: 1 + len(quality) // SAMPLE]
    shares = mixture_weights(likelihood[sample], np.full(GRID, 2 / GRID))
    for rows in chunks:
        kept = width / (variance[rows, None] + width)
        means = grid + kept * (quality[rows, None] - grid)
        mean[rows], spread[rows] = mixture_moments(
            likelihood[rows] * shares, means, kept * variance[rows, None]
        )
    return mean, spread
