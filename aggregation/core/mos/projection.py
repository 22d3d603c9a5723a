"""SUREAL's P.910 Annex E model, by the package's alternating projection over the vote list."""

import numpy as np

from aggregation.core.mos.votes import Fit, Floats, Votes

# The package's own constants: with others the results would differ from its results.
MAX_ITERATIONS = 1000
TOLERANCE = 1e-8
VARIANCE_FLOOR = 1e-8
PACKAGE_Z95 = 1.95996

COLLAPSED = 0.02  # of the spread of all residuals


def sureal(votes: Votes) -> Fit:
    weighted_sums = _WeightedSums(votes)
    rater_mean = votes.mean_by_rater(votes.score)
    quality = votes.mean_by_stimulus(votes.score)
    bias = rater_mean - votes.mean_by_rater(np.repeat(quality, votes.stimulus_n))
    converged = False
    for _ in range(MAX_ITERATIONS):
        before, bias_before = quality, bias
        inconsistency = weighted_sums.inconsistency(quality, bias)
        quality, seen = weighted_sums.quality(bias, 1 / (inconsistency**2 + VARIANCE_FLOOR))
        bias = rater_mean - seen / votes.rater_n
        if converged := bool(np.linalg.norm(quality - before) < TOLERANCE):
            break
    residual = votes.score - before[votes.stimulus] - bias_before[votes.rater]
    centred = residual - votes.mean_by_stimulus(residual)[votes.stimulus]
    half = PACKAGE_Z95 * np.sqrt(votes.mean_by_stimulus(centred**2) / votes.stimulus_n)
    score = quality + bias.mean()
    fit = Fit(
        score, score - half, score + half, votes.stimulus_n, bias - bias.mean(), inconsistency
    )
    fit.warnings = collapse_warnings(inconsistency, float(residual.std()))
    if not converged and not fit.warnings:
        fit.warnings.append(
            f"The sureal fit had not settled after {MAX_ITERATIONS} rounds. Use the method robust."
        )
    return fit


def collapse_warnings(inconsistency: Floats, usual: float) -> list[str]:
    if not (collapsed := int((inconsistency <= COLLAPSED * usual + 1e-12).sum())):
        return []
    return [
        f"The sureal fit has degenerated: {collapsed} of {len(inconsistency)} raters have an "
        "inconsistency near zero, so their votes alone decide the clips they saw. "
        "Use the method robust."
    ]


class _WeightedSums:
    """The two passes of a round, block by block so that their work stays in the cache."""

    def __init__(self, votes: Votes) -> None:
        self.votes = votes
        self.blocks = votes.blocks()

    def inconsistency(self, quality: Floats, bias: Floats) -> Floats:
        # A rater's residuals have mean zero, because the bias was fitted to this quality.
        squares = np.zeros(len(bias))
        for block in self.blocks:
            residual = block.score - block.per_vote(quality[block.own]) - bias[block.other]
            np.add.at(squares, block.other, residual**2)
        return np.sqrt(squares / self.votes.rater_n)

    def quality(self, bias: Floats, weight: Floats) -> tuple[Floats, Floats]:
        """Each stimulus's weighted mean, and for each rater the sum of those that they saw."""
        quality, seen = np.empty(len(self.votes.stimuli)), np.zeros(len(bias))
        for block in self.blocks:
            weights = weight[block.other]
            means = block.sums(weights * (block.score - bias[block.other])) / block.sums(weights)
            quality[block.own] = means
            np.add.at(seen, block.other, block.per_vote(means))
        return quality, seen
