"""SUREAL's P.910 Annex E model, by the package's alternating projection over the vote list."""

import numpy as np

from aggregation.core.mos.votes import Block, Fit, Floats, Votes

# The package's own constants: with others the results would differ from its results.
MAX_ITERATIONS = 1000
TOLERANCE = 1e-8
VARIANCE_FLOOR = 1e-8
PACKAGE_Z95 = 1.95996

COLLAPSED = 0.02  # of the spread of all residuals


def sureal(votes: Votes) -> Fit:
    blocks, raters = votes.blocks(), len(votes.raters)
    quality, bias, spread = _sweep(votes, blocks, np.zeros(raters), np.ones(raters))
    converged = False
    for _ in range(MAX_ITERATIONS):
        before, bias_before, inconsistency = quality, bias, spread
        quality, bias, spread = _sweep(votes, blocks, bias, 1 / (spread**2 + VARIANCE_FLOOR))
        if converged := bool(np.linalg.norm(quality - before) < TOLERANCE):
            break
    half = np.empty(len(quality))
    for block in blocks:
        residual = block.score - block.per_vote(before[block.own]) - bias_before[block.other]
        residual -= block.per_vote(block.sums(residual) / block.n)
        half[block.own] = PACKAGE_Z95 * np.sqrt(block.sums(residual**2)) / block.n
    score = quality + bias.mean()
    fit = Fit(
        score, score - half, score + half, votes.stimulus_n, bias - bias.mean(), inconsistency
    )
    usual = np.sqrt(np.average(inconsistency**2, weights=votes.rater_n))
    fit.warnings = collapse_warnings(inconsistency, float(usual))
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


def _sweep(
    votes: Votes, blocks: list[Block], bias: Floats, weight: Floats
) -> tuple[Floats, Floats, Floats]:
    """A round in one pass over the votes: the qualities, then each rater's bias and spread."""
    quality, (sums, squares) = np.empty(len(votes.stimuli)), np.zeros((2, len(bias)))
    for block in blocks:
        weights, residual = weight[block.other], block.score - bias[block.other]
        means = quality[block.own] = block.sums(weights * residual) / block.sums(weights)
        residual -= block.per_vote(means)
        np.add.at(sums, block.other, residual)
        np.add.at(squares, block.other, residual**2)
    shift = sums / votes.rater_n
    return quality, bias + shift, np.sqrt(np.maximum(squares / votes.rater_n - shift**2, 0))
