"""Sharing strength across a source's conditions.

A clip's quality is its condition's mean plus its content's own departure from those means. Both
have normal priors, built from a few patterns whose sizes are learned by marginal likelihood. A
pattern that the study lacks gets a size near zero, and then nothing is borrowed through it.

All this is on a logistic scale, because the ends of a rating scale squeeze the same patterns.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from aggregation.core.mos.ladder import Ladder, ladder_of
from aggregation.core.mos.robust import measure, toward_the_crowd
from aggregation.core.mos.shrinkage import mixture_moments, mixture_weights, normal_likelihood
from aggregation.core.mos.tastes import without_tastes
from aggregation.core.mos.votes import Fit, Floats, Votes, sum_by

FEWEST_CLIPS = 12
ROUNDS = 30
# A full covariance over k conditions outweighs the patterns only past this many times k contents.
PATTERN_WEIGHT = 5
# Some clips depart from their ladder by far more than the rest, and must keep their own score.
DEPARTURES = np.array([1.0, 3.0, 10.0, 100.0])
USUAL_DEPARTURES = np.array([8.0, 1.5, 0.4, 0.1])
# The logistic curve levels off this share of the scores' range beyond the best and the worst.
HEADROOM = 0.04


def pooled(votes: Votes) -> Fit:
    measured = measure(votes)
    quality, variance = measured.quality, measured.variance
    alone = toward_the_crowd(quality, variance)
    if "content" not in votes.stimuli or len(votes.stimuli) < FEWEST_CLIPS:
        fit = measured.fit(*alone)
        fit.warnings.append(
            f"Pooling needs each clip's content and at least {FEWEST_CLIPS} clips, "
            "so these are the scores of the method robust."
        )
    else:
        ladder = ladder_of(votes.stimuli)
        quality = without_tastes(measured, ladder.content)
        near = toward_the_crowd(quality, variance)
        expected, doubt = _through_the_link(ladder, quality, variance, near[0])
        together = _combine(quality, variance, expected, doubt)
        fit = measured.fit(*_safest_blend(quality, near, together))
    fit.stimulus_columns["unpooled_score"] = measured.fit(*alone).score
    return fit


def _through_the_link(
    ladder: Ladder, quality: Floats, variance: Floats, near: Floats
) -> tuple[Floats, Floats]:
    """What the other clips predict, with each measurement's curve straightened at `near`."""
    margin = HEADROOM * np.ptp(near) + np.sqrt(np.median(variance)) / 100
    low, span = near.min() - margin, np.ptp(near) + 2 * margin
    share = (near - low) / span
    slope = span * share * (1 - share)
    mean, doubt = _from_other_clips(
        ladder, logit(share) + (quality - near) / slope, variance / slope**2
    )
    nodes, weights = np.polynomial.hermite_e.hermegauss(9)
    points = low + span * expit(mean[:, None] + np.sqrt(doubt)[:, None] * nodes)
    return mixture_moments(weights[None], points, np.array(1e-6 * span**2))


@dataclass(frozen=True)
class _Solution:
    """With P the inverse covariance of all the measurements, and y the measurements."""

    means: Floats  # of the conditions
    surprise: Floats  # P y
    precision: Floats  # the diagonal of P
    within: tuple[Floats, Floats]  # y'P and P, summed over the pairs of clips of each content
    across: tuple[Floats, Floats]  # the same over all pairs; both as matrices over conditions


def _solve(
    ladder: Ladder, quality: Floats, variance: Floats, across: Floats, within: Floats
) -> _Solution:
    count = len(across)
    gram, pull, inverses = np.zeros(count**2), np.zeros(count), []
    for clips in ladder.stacks:
        condition = ladder.condition[clips]
        cells = condition[:, :, None] * count + condition[:, None, :]
        covariance = within.ravel()[cells]
        covariance[:, *np.diag_indices(clips.shape[1])] += variance[clips]
        inverse = np.linalg.inv(covariance)
        gram += sum_by(cells.ravel(), inverse.ravel(), count**2)
        pull += sum_by(condition.ravel(), (inverse @ quality[clips][..., None]).ravel(), count)
        inverses.append((clips, cells, inverse))
    square = gram.reshape(count, count)
    doubt = np.linalg.solve(np.eye(count) + across @ square, across)
    means = doubt @ pull
    residual = quality - means[ladder.condition]
    surprise, precision = np.empty((2, len(quality)))
    seen, expected = np.zeros((2, count**2))
    for clips, cells, inverse in inverses:
        own = surprise[clips] = (inverse @ residual[clips][..., None])[..., 0]
        block = inverse - inverse @ doubt.ravel()[cells] @ inverse
        precision[clips] = block.diagonal(axis1=1, axis2=2)
        seen += sum_by(cells.ravel(), (own[:, :, None] * own[:, None, :]).ravel(), count**2)
        expected += sum_by(cells.ravel(), block.ravel(), count**2)
    total = sum_by(ladder.condition, surprise, count)
    return _Solution(
        means,
        surprise,
        precision,
        (seen.reshape(count, count), expected.reshape(count, count)),
        (np.outer(total, total), square - square @ doubt @ square),
    )


def _content_patterns(ladder: Ladder, means: Floats, room: Floats) -> Floats:
    """A content shifts, stretches and bends its ladder, most where the scale leaves room."""
    distance, both = (means[:, None] - means) ** 2, np.outer(room, room)
    shapes = [np.ones_like(both), np.outer(means, means), np.exp(-distance / 2)]
    details = [np.exp(-3 * distance), *ladder.likeness]
    return np.array(shapes + [both * pattern for pattern in shapes + details])


def _resized(sizes: Floats, seen: Floats, expected: Floats) -> Floats:
    """MacKay's update of variances, with a slight prior so that none is lost for good."""
    return (sizes**2 * seen.clip(0) + 0.001) / (sizes * expected.clip(0) + 0.1)


def _from_other_clips(ladder: Ladder, quality: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """The mean and variance that all the other clips predict for each clip."""
    centre, unit = quality.mean(), np.sqrt(quality.var() + np.median(variance) / 10)
    quality, variance = (quality - centre) / unit, variance / unit**2
    low, high = quality.min() - 0.1, quality.max() + 0.1
    shared = np.array([np.diag(ladder.recurs), *ladder.likeness])
    means, room = np.zeros(len(ladder.recurs)), np.ones(len(ladder.recurs))
    shared_sizes, clip_sizes = np.full(len(shared), 0.5 / len(shared)), np.full(2, 0.05)
    content_sizes = np.full(len(_content_patterns(ladder, means, room)), 0.03)
    for _ in range(ROUNDS):
        patterns = _content_patterns(ladder, means, room)
        clip_patterns = np.array([np.ones(len(quality)), room[ladder.condition] ** 2])
        across = np.tensordot(shared_sizes, shared, 1) + 1
        within, own = np.tensordot(content_sizes, patterns, 1), clip_sizes @ clip_patterns
        found = _solve(ladder, quality, variance + own, across, within)
        shared_sizes = _resized(shared_sizes, *(np.tensordot(shared, m) for m in found.across))
        content_sizes = _resized(content_sizes, *(np.tensordot(patterns, m) for m in found.within))
        clip_sizes = _resized(
            clip_sizes, clip_patterns @ found.surprise**2, clip_patterns @ found.precision
        )
        means = found.means
        room = np.maximum(4 * (means - low) * (high - means) / (high - low) ** 2, 0.1)
    if ladder.crossed:
        own_by_condition = sum_by(ladder.condition, own, len(means)) / np.bincount(ladder.condition)
        found = _with_full_covariance(
            ladder, quality, variance, across, within + np.diag(own_by_condition)
        )
    expected = quality - found.surprise / found.precision
    return centre + unit * expected, unit**2 * np.maximum(1 / found.precision - variance, 1e-6)


def _with_full_covariance(
    ladder: Ladder, quality: Floats, variance: Floats, across: Floats, patterned: Floats
) -> _Solution:
    """Many contents show their covariance in more detail than the patterns can: EM from there."""
    contents, weight = sum(map(len, ladder.stacks)), PATTERN_WEIGHT * len(patterned)
    within = patterned
    for _ in range(ROUNDS // 2):
        found = _solve(ladder, quality, variance, across, within)
        scatter = contents * within + within @ (found.within[0] - found.within[1]) @ within
        within = ((scatter + scatter.T) / 2 + weight * patterned) / (contents + weight)
    return found


def _combine(
    quality: Floats, variance: Floats, expected: Floats, doubt: Floats
) -> tuple[Floats, Floats]:
    prior = doubt[:, None] * DEPARTURES
    departure, total = (quality - expected)[:, None], prior + variance[:, None]
    likelihood = normal_likelihood(departure, total)
    shares = mixture_weights(likelihood, USUAL_DEPARTURES)
    kept = prior / total
    return mixture_moments(
        likelihood * shares, expected[:, None] + kept * departure, kept * variance[:, None]
    )


def _safest_blend(
    quality: Floats, alone: tuple[Floats, Floats], together: tuple[Floats, Floats]
) -> tuple[Floats, Floats]:
    """Pool only as far as lowers Stein's unbiased estimate of the squared error."""
    move, variance_change = together[0] - alone[0], together[1] - alone[1]
    gain = move @ (quality - alone[0]) - variance_change.sum()
    share = np.clip(gain / (move @ move + 1e-12), 0, 1)
    return alone[0] + share * move, alone[1] + share * variance_change
