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
USUAL_SPAN_WEIGHT = 10.0
LEAST_SPAN = 0.01
LEAST_NOISE = 1e-4
LEAST_GAIN = 0.05
# Raters below this gain do not shape its prior, which would else widen to take in spammers.
LEAST_USUAL_GAIN = 0.25


@dataclass
class Raters:
    habits: Floats  # rows of bias, gain - 1 and bend
    centre: Floats  # the mean of the quality that each rater saw
    span: Floats  # and its variance
    usual_span: float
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
        """A run of stimuli's votes as the average rater would cast them, and the raters' gains."""
        bias, tilt, bend = (row[block.other] for row in self.habits)
        near = block.per_vote(quality[block.own])
        z = near - self.centre[block.other]
        gain = np.maximum(1 + tilt + 2 * bend * z, LEAST_GAIN)
        expected = near + bias + tilt * z + bend * (z * z - self.span[block.other])
        return near + (block.score - expected) / gain, gain


def fit_raters(votes: Votes) -> tuple[Raters, Floats]:
    """The raters, and a first estimate of each stimulus's quality."""
    blocks, rater_blocks = votes.blocks(), votes.rater_blocks()
    # A vote says something about its rater only if someone else saw the same clip.
    in_company = (votes.stimulus_n > 1).astype(float)
    shared = np.concatenate([block.sums(in_company[block.other]) for block in rater_blocks])
    raters = _first_guess(votes, blocks)
    for _ in range(MAX_ROUNDS):
        before = raters.state()
        weight = raters.weight(slice(None), np.maximum(1 + raters.habits[1], LEAST_GAIN))
        consensus = _consensus(blocks, weight, raters.habits[0])
        moments = _compare_with_others(rater_blocks, raters, weight, consensus)
        _update(raters, moments, shared)
        if np.sqrt(np.mean((raters.state() - before) ** 2)) < SETTLED:
            break
    return raters, consensus[:, 0].copy()


def _first_guess(votes: Votes, blocks: list[Block]) -> Raters:
    count = len(votes.raters)
    quality = votes.mean_by_stimulus(votes.score)
    excess, squares = np.zeros(count), 0.0
    for block in blocks:
        deviation = block.score - block.per_vote(quality[block.own])
        np.add.at(excess, block.other, deviation)
        squares += deviation @ deviation
    first_raters = votes.rater[votes.starts].astype(np.int32)
    panel = linked_groups(count, votes.rater, votes.per_vote(first_raters))
    spare = len(votes.score) - len(quality)
    noise = max((squares + USUAL_NOISE) / (spare + 1), LEAST_NOISE)
    habits = np.zeros((3, count))
    habits[0] = _biases(votes, blocks, excess, noise / USUAL_HABITS[0, 0])
    return Raters(
        habits=habits,
        centre=np.zeros(count),
        span=np.ones(count),
        usual_span=max(1 - noise, LEAST_SPAN),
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
            means = block.sums(direction[block.other]) / block.n
            np.add.at(image, block.other, block.per_vote(-means))
        step = size / (direction @ image)
        bias += step * direction
        residual -= step * image
        size, last_size = residual @ (residual / diagonal), size
        direction = residual / diagonal + size / last_size * direction
    return bias


def _consensus(blocks: list[Block], weight: Floats, bias: Floats) -> Floats:
    """Each stimulus's weighted mean and total weight, which is 0 for a lone vote.

    It is corrected for bias alone. Correcting it for gain too would let a whole panel's gain
    drift, a little in each round.
    """
    table, rows = np.column_stack([weight, bias]), []
    for block in blocks:
        weights, biases = table.take(block.other, axis=0).T
        total = block.sums(weights)
        means = block.sums(weights * (block.score - biases)) / total
        rows.append(np.column_stack([means, total * (block.n > 1)]))
    return np.concatenate(rows)


def _compare_with_others(
    rater_blocks: list[Block], raters: Raters, weight: Floats, consensus: Floats
) -> Floats:
    """Each rater's weighted sums for a regression on the others' consensus z.

    The rows are those of z^0 to z^4, then of the vote's excess times z^0 to z^2, then its square.
    """
    moments, all_squares, all_spare = np.empty((9, len(weight))), 0.0, 0
    for block in rater_blocks:
        near, total = consensus.take(block.other, axis=0).T
        own = block.per_vote(weight[block.own])
        raters.centre[block.own] = block.sums(near) / block.n
        centre = block.per_vote(raters.centre[block.own])
        error = 1 / np.maximum(np.maximum(total, own) * (1 + TASTE), 1)
        squares = block.sums((near - centre) ** 2 - error)
        span = (squares + USUAL_SPAN_WEIGHT * raters.usual_span) / (block.n - 1 + USUAL_SPAN_WEIGHT)
        span = raters.span[block.own] = np.maximum(span, LEAST_SPAN)
        all_squares, all_spare = all_squares + squares.sum(), all_spare + (block.n - 1).sum()

        others = np.maximum(total - own, 1e-9)
        unbiased = block.score - block.per_vote(raters.habits[0, block.own])
        doubt = 1 / ((1 + TASTE) * others + block.per_vote(1 / span))
        z = ((near - centre) * others + (near - unbiased) * own) * (1 + TASTE) * doubt
        excess = block.score - centre - z
        term = (total > 0) / (block.per_vote(raters.noise[block.own]) + doubt)
        with_excess = term * excess
        moments[8, block.own] = block.sums(with_excess * excess)
        for power in range(5):
            moments[power, block.own] = block.sums(term)
            term *= z
        for power in range(3):
            moments[5 + power, block.own] = block.sums(with_excess)
            with_excess *= z
    raters.usual_span = max(all_squares / max(all_spare, 1), LEAST_SPAN)
    return moments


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
    raters.usual_noise = max(float(usual), LEAST_NOISE)
    raters.noise_freedom = freedom + strength
    raters.noise = (squares + strength * raters.usual_noise) / raters.noise_freedom
