"""Judge sessions against each other: does one look more like this crowd, or like guessing?

A fixed least correlation would throw out honest raters wherever the clips differ little. Here the
crowd sets the standard, so that when nobody agrees nobody is excluded.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from annotation.core.screening import LEAST_ANSWERS, Measures

Floats = NDArray[np.float64]
Codes = NDArray[np.int64]

LEAST_SESSIONS = 5
PRIOR_GUESSING = 0.12
ROUNDS = 3
# Honest sessions scatter with heavy tails: Student's t with these degrees of freedom and peak.
T_FREEDOM, T_PEAK = 8, 0.3867
# How many votes a fallback (the condition's mean, the clips' strengths) is worth.
FALLBACK_VOTES = 2
# The mean error of a guess, as a share of the scale.
GUESS_ERROR = {"choice": 0.5, "rating": 0.38}
LEAST_HONEST_ERROR = {"golden": 0.1, "repeat": 0.1, "trap": 0.04}


@dataclass(frozen=True)
class Votes:
    """Parallel arrays. Sessions count from 0; other ids are any whole numbers from 0 up."""

    session: Codes
    rater: Codes
    stimulus: Codes
    condition: Codes
    score: Floats
    # In a pair study: the other clip, against which `score` is -1, 0 or 1.
    other: Codes | None = None
    other_condition: Codes | None = None

    @property
    def item(self) -> Codes:
        if self.other is None:
            return self.stimulus
        return self.stimulus * (self.other.max(initial=0) + 1) + self.other


class OthersMean:
    """For each vote, the mean of what other raters gave in its group, shrunk to a fallback."""

    def __init__(self, group: Codes, rater: Codes, score: Floats) -> None:
        self.group, self.score = _codes(group), score
        self.own = _codes(self.group * (rater.max() + 1) + rater)

    def __call__(self, weight: Floats, fallback: Floats | float) -> Floats:
        total = self._others(weight * self.score) + FALLBACK_VOTES * fallback
        return total / (self._others(weight) + FALLBACK_VOTES)

    def _others(self, values: Floats) -> Floats:
        everyone: Floats = np.asarray(np.bincount(self.group, values), dtype=float)
        return everyone[self.group] - np.bincount(self.own, values)[self.own]


class Consensus:
    """What the other raters' votes lead one to expect of each vote."""

    def __init__(self, votes: Votes) -> None:
        self.votes, self.item = votes, OthersMean(votes.item, votes.rater, votes.score)
        if votes.other is None or votes.other_condition is None:
            self.condition = OthersMean(votes.condition, votes.rater, votes.score)
            return
        # A choice is a win for one clip and a loss for the other.
        raters, wins = np.tile(votes.rater, 2), np.r_[votes.score, -votes.score]
        self.condition = OthersMean(np.r_[votes.condition, votes.other_condition], raters, wins)
        self.clip = OthersMean(np.r_[votes.stimulus, votes.other], raters, wins)

    def __call__(self, weight: Floats) -> Floats:
        if self.votes.other is None:
            return self.item(weight, self.condition(weight, float(self.votes.score.mean())))
        both = np.tile(weight, 2)
        one, other = np.split(self.clip(both, self.condition(both, 0)), 2)
        return self.item(weight, np.tanh(one - other))


def agreement(
    votes: Votes, measures: Sequence[Measures], trusted: Sequence[bool]
) -> tuple[Floats, Floats]:
    """Each session's correlation with the others, and the probability that it is guesswork.

    Only `trusted` sessions shape the consensus. Both are NaN where there is too little to go on.
    """
    count = len(measures)
    answers = np.bincount(votes.session, minlength=count)
    judged = answers >= LEAST_ANSWERS
    weight, typical = np.array(trusted, dtype=float), judged & np.array(trusted)
    if typical.sum() < LEAST_SESSIONS:
        return np.full(count, np.nan), np.full(count, np.nan)

    def mean(values: Floats) -> Floats:
        return np.bincount(votes.session, values, count) / np.maximum(answers, 1)

    def centred(values: Floats) -> Floats:
        return values - mean(values)[votes.session] if votes.other is None else values

    consensus, own = Consensus(votes), centred(votes.score)
    chance = 1 / np.sqrt(np.maximum(answers - 3, 1))
    guess_error = GUESS_ERROR["rating" if votes.other is None else "choice"]
    for _ in range(ROUNDS):
        others = centred(consensus(weight[votes.session]))
        spread = np.sqrt(mean(others**2))
        r = mean(own * others) / np.maximum(spread * np.sqrt(mean(own**2)), 1e-12)
        odds = np.log(PRIOR_GUESSING / (1 - PRIOR_GUESSING))
        odds += _agreement_evidence(np.arctanh(r.clip(-0.999, 0.999)), chance, spread, typical)
        odds += _check_evidence(measures, "golden", guess_error, weight)
        odds += _check_evidence(measures, "repeat", guess_error, weight)
        # A guesser may well watch for traps, so passing them proves nothing.
        odds += _check_evidence(measures, "trap", GUESS_ERROR["choice"], weight).clip(0)
        guessing = 1 / (1 + np.exp(-odds.clip(-30, 30)))
        weight = np.where(trusted, 1 - guessing, 0)
    return np.where(judged, r, np.nan), np.where(judged, guessing, np.nan)


def _agreement_evidence(
    z: Floats, chance: Floats, spread: Floats, typical: NDArray[np.bool_]
) -> Floats:
    """The log likelihood ratio of guessing to honest work, from Fisher's z of the correlation."""
    # A session whose clips differ more, in the eyes of others, should correlate more.
    slope = np.median((np.sinh(z) / np.maximum(spread, 1e-9))[typical])
    expected = np.arcsinh(max(slope, 0) * spread)
    width = np.maximum(1.4826 * np.median(np.abs(z - expected)[typical]), chance)
    shortfall = np.maximum(expected - z, 0) / width
    honest = np.log(T_PEAK / width) - (T_FREEDOM + 1) / 2 * np.log1p(shortfall**2 / T_FREEDOM)
    guess = -np.log(np.sqrt(2 * np.pi) * chance) - (np.maximum(z, 0) / chance) ** 2 / 2
    # Where honest work is itself near chance, a low correlation says nothing.
    return (guess - honest) * np.minimum(expected / (2 * chance), 1) ** 2


def _check_evidence(
    measures: Sequence[Measures], check: str, guess_error: float, weight: Floats
) -> Floats:
    trials = np.array([one.get(f"{check}_trials", 0) for one in measures], dtype=float)
    error = np.array([one.get(f"{check}_error", 0) for one in measures], dtype=float)
    crowd = (weight * trials) @ error / max(weight @ trials, 1e-9)
    honest = np.clip(crowd, LEAST_HONEST_ERROR[check], guess_error)
    wrong, right = np.log(guess_error / honest), np.log((1 - guess_error) / (1 - honest))
    return trials * (error * wrong + (1 - error) * right)


def reliability(item: Codes, score: Floats) -> float | None:
    """The share of the variance of the items' mean scores that is not sampling noise."""
    item = _codes(item)
    votes = np.bincount(item)
    if len(votes) < 3 or len(score) - len(votes) < LEAST_ANSWERS:
        return None
    means = np.bincount(item, score) / votes
    noise = ((score - means[item]) ** 2).sum() / (len(score) - len(votes))
    return max(0.0, float(1 - noise * np.mean(1 / votes) / max(means.var(ddof=1), 1e-12)))


def _codes(values: Codes) -> Codes:
    return np.unique(values, return_inverse=True)[1]
