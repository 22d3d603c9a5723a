"""How each rater uses the scale, learned against the consensus of the other raters.

A rater's vote is quality + bias + gain x z + bend x (z^2 - its mean) + noise, where z is the
quality less the mean quality that this rater saw. Spammers' votes ignore the quality. Votes are in
standard units here, and every prior's spread is learned from all the raters.

No prior ties one rater's clips to another's. If it did, a panel that saw better clips would be
taken for a generous one.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_ndtr, ndtr

from aggregation.core.mos.shrinkage import prior_strength
from aggregation.core.mos.votes import Block, Codes, Floats, Votes, linked_groups

MAX_ROUNDS = 25
SETTLED = 5e-4
DAMPING = 0.8
# The variances of bias, gain and bend that a few raters cannot overturn.
USUAL_HABITS = np.diag([0.1, 0.015, 0.001])
USUAL_HABITS_WEIGHT = 3.0
USUAL_NOISE = 0.3  # worth one vote, so that a few votes that agree by chance do not look certain
USUAL_SPAM_SHARE, USUAL_SPAM_WEIGHT = 0.03, 20.0
# Even a perfectly steady rater has a taste of their own, which caps anyone's weight.
TASTE = 0.25
LEAST_NOISE = 1e-4
LEAST_GAIN = 0.05
# Raters below this gain do not shape its prior, which would else widen to take in spammers.
LEAST_USUAL_GAIN = 0.25


@dataclass
class Raters:
    habits: Floats  # rows of bias, gain - 1 and bend
    centre: Floats  # the mean of the quality that each rater saw
    span: Floats  # and its variance
    noise: Floats  # variances
    noise_freedom: Floats  # how many votes' worth of evidence each variance rests on
    usual_noise: float
    honest: Floats  # probabilities
    fitted: Floats  # how many of each rater's votes went into fitting the habits
    habit_prior: Floats
    panel: Codes  # raters of different panels share no clip, even through other raters

    def state(self) -> Floats:
        return np.vstack([self.habits, np.sqrt(self.noise), self.honest])

    def weight(self, rater: Codes | slice, gain: Floats) -> Floats:
        squared = gain * gain
        trust = self.honest[rater] + 1e-6
        return trust * squared / (self.noise[rater] + TASTE * self.usual_noise * squared)

    def read(self, block: Block, quality: Floats) -> tuple[Floats, Floats]:
        """Each vote as the average rater would have cast it, and its rater's gain there."""
        bias, tilt, bend = (row[block.rater] for row in self.habits)
        near = block.per_vote(quality[block.stimuli])
        z = near - self.centre[block.rater]
        gain = np.maximum(1 + tilt + 2 * bend * z, LEAST_GAIN)
        expected = near + bias + tilt * z + bend * (z * z - self.span[block.rater])
        return near + (block.score - expected) / gain, gain


def fit_raters(votes: Votes) -> tuple[Raters, Floats]:
    """The raters, and a first estimate of each stimulus's quality."""
    blocks, count = votes.blocks(), len(votes.raters)
    # A vote says something about its rater only if someone else saw the same clip.
    shared = np.zeros(count)
    for block in blocks:
        np.add.at(shared, block.rater, block.per_vote((block.n > 1).astype(float)))
    raters = _first_guess(votes, blocks)
    for _ in range(MAX_ROUNDS):
        before = raters.state()
        quality, moments = _compare_with_others(votes, blocks, raters)
        _update(raters, moments, shared)
        if np.sqrt(np.mean((raters.state() - before) ** 2)) < SETTLED:
            break
    return raters, quality


def _first_guess(votes: Votes, blocks: list[Block]) -> Raters:
    count = len(votes.raters)
    quality = votes.mean_by_stimulus(votes.score)
    excess, squares = np.zeros(count), 0.0
    for block in blocks:
        deviation = block.score - block.per_vote(quality[block.stimuli])
        np.add.at(excess, block.rater, deviation)
        squares += deviation @ deviation
    panel = linked_groups(count, votes.rater, votes.per_vote(votes.rater[votes.starts]))
    spare = len(votes.score) - len(quality)
    noise = max((squares + USUAL_NOISE) / (spare + 1), LEAST_NOISE)
    habits = np.zeros((3, count))
    habits[0] = _biases(votes, blocks, excess, noise / USUAL_HABITS[0, 0])
    return Raters(
        habits=habits,
        centre=np.zeros(count),
        span=np.ones(count),
        noise=np.full(count, noise),
        noise_freedom=np.ones(count),
        usual_noise=noise,
        honest=np.full(count, 1 - USUAL_SPAM_SHARE),
        fitted=np.zeros(count),
        habit_prior=USUAL_HABITS,
        panel=np.unique(panel, return_inverse=True)[1],
    )


def _biases(votes: Votes, blocks: list[Block], excess: Floats, ridge: float) -> Floats:
    """Ridge biases by conjugate gradients, which cross a thin link between panels in few steps."""
    diagonal = votes.rater_n + ridge
    bias, residual = np.zeros(len(excess)), excess.copy()
    direction = residual / diagonal
    size = first_size = residual @ direction
    for _ in range(100):
        if size <= 1e-8 * first_size + 1e-20:
            break
        image = diagonal * direction
        for block in blocks:
            means = block.sums(direction[block.rater]) / block.n
            np.add.at(image, block.rater, block.per_vote(-means))
        step = size / (direction @ image)
        bias += step * direction
        residual -= step * image
        size, last_size = residual @ (residual / diagonal), size
        direction = residual / diagonal + size / last_size * direction
    return bias


def _compare_with_others(
    votes: Votes, blocks: list[Block], raters: Raters
) -> tuple[Floats, Floats]:
    """New qualities, and each rater's sums for a regression on the others' consensus.

    The consensus is corrected for bias alone. Correcting it for gain too would let a whole
    panel's gain drift, a little in each round.
    """
    weight = raters.weight(slice(None), np.maximum(1 + raters.habits[1], LEAST_GAIN))
    seen = np.zeros((2, len(weight)))
    quality, totals = np.empty((2, len(votes.stimuli)))
    for block in blocks:
        weights = weight[block.rater]
        total = totals[block.stimuli] = block.sums(weights)
        means = block.sums(weights * (block.score - raters.habits[0][block.rater])) / total
        quality[block.stimuli] = means
        error = np.minimum(1 / total / (1 + TASTE), 1)
        np.add.at(seen[0], block.rater, block.per_vote(means))
        np.add.at(seen[1], block.rater, block.per_vote(means**2 - error))
    raters.centre = seen[0] / votes.rater_n
    squares = seen[1] - seen[0] * raters.centre
    usual_span = max(squares.sum() / max((votes.rater_n - 1).sum(), 1), 0.01)
    raters.span = np.maximum((squares + 10 * usual_span) / (votes.rater_n + 9), 0.01)
    moments = np.zeros((9, len(weight)))
    for block in blocks:
        rater = block.rater
        own, centre = weight[rater], raters.centre[rater]
        others = np.maximum(block.per_vote(totals[block.stimuli]) - own, 1e-9)
        near = block.per_vote(quality[block.stimuli])
        consensus = near + (near - block.score + raters.habits[0][rater]) * own / others
        others *= 1 + TASTE
        doubt = 1 / (others + 1 / raters.span[rater])
        z = (consensus - centre) * others * doubt
        excess = block.score - centre - z
        term = block.per_vote(block.n > 1) / (raters.noise[rater] + doubt)
        with_excess = term * excess
        np.add.at(moments[8], rater, with_excess * excess)
        for power in range(5):
            np.add.at(moments[power], rater, term)
            term *= z
            if power < 3:
                np.add.at(moments[5 + power], rater, with_excess)
                with_excess *= z
    return quality, moments


def _update(raters: Raters, moments: Floats, shared: Floats) -> None:
    count = len(shared)
    basis = np.tile(np.eye(3), (count, 1, 1))
    basis[:, 2, 0] = -raters.span
    gram = basis @ moments[np.add.outer(range(3), range(3))].T @ basis.mT
    pull = np.einsum("rij,jr->ri", basis, moments[5:8])
    precision = gram + np.linalg.inv(raters.habit_prior)
    covariance = np.linalg.inv(precision)
    habits = np.einsum("rij,rj->ri", covariance, pull)
    penalised = np.maximum(moments[8] - (habits * pull).sum(axis=1), 0)
    prior_share = np.einsum("ri,ij,rj->r", habits, np.linalg.inv(raters.habit_prior), habits)
    raters.fitted = np.einsum("rij,rji->r", covariance, gram)

    gain, gain_error = 1 + habits[:, 1], np.sqrt(covariance[:, 1, 1])
    _update_honesty(raters, moments, shared, penalised, precision, log_ndtr(gain / gain_error))
    _update_noise(raters, moments[0], shared, np.maximum(penalised - prior_share, 0))

    # Quality means the vote of a panel's average honest rater, so the habits average to zero.
    trust = raters.honest + 1e-9
    members = np.bincount(raters.panel, trust)
    for column in habits.T:
        column -= (np.bincount(raters.panel, trust * column) / members)[raters.panel]
    trust = trust * (shared > 0) * ndtr((gain - LEAST_USUAL_GAIN) / gain_error)
    scatter = (habits.T * trust) @ habits + np.tensordot(trust, covariance, 1)
    raters.habit_prior = (scatter + USUAL_HABITS_WEIGHT * USUAL_HABITS) / (
        trust.sum() + USUAL_HABITS_WEIGHT
    )
    raters.habits[0] += DAMPING * (habits[:, 0] - raters.habits[0])
    raters.habits[1:] = habits.T[1:]


def _update_honesty(
    raters: Raters,
    moments: Floats,
    shared: Floats,
    misfit: Floats,
    precision: Floats,
    upright: Floats,
) -> None:
    """Weigh a gain near 1 against a gain of 0, each with whatever noise suits it best.

    `upright` is the log probability of a positive gain: a reversed scale is not honest either.
    """
    level, total = moments[5] + moments[1], moments[0] + 1
    spam_misfit = np.maximum(moments[8] + 2 * moments[6] + moments[2] - level**2 / total, 0)
    cushion = 2 * raters.usual_noise / raters.noise
    evidence = (shared + 2) / 2 * np.log((spam_misfit + cushion) / (misfit + cushion))
    evidence += (np.log(total) - np.linalg.slogdet(precision @ raters.habit_prior)[1]) / 2
    evidence += upright
    share = ((1 - raters.honest).sum() + USUAL_SPAM_WEIGHT * USUAL_SPAM_SHARE) / (
        len(shared) + USUAL_SPAM_WEIGHT
    )
    raters.honest = expit(evidence - np.log(min(share / (1 - share), 1)))


def _update_noise(raters: Raters, weights: Floats, shared: Floats, misfit: Floats) -> None:
    # Part of each residual is the consensus's own error, which makes a vote worth less here.
    own_share = raters.noise * weights / np.maximum(shared, 1)
    spare = np.maximum(shared - raters.fitted, 0)
    freedom = spare * own_share
    squares = misfit * own_share * raters.noise
    strength = prior_strength(squares, freedom, raters.honest)
    usual = (raters.honest @ squares + USUAL_NOISE) / (raters.honest @ freedom + 1)
    raters.usual_noise = max(usual, LEAST_NOISE)
    raters.noise_freedom = freedom + strength
    raters.noise = (squares + strength * raters.usual_noise) / raters.noise_freedom
