"""How well each rater's answers fit the common scale."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from aggregation.core.jod.answers import Answers
from aggregation.core.jod.thurstone import SIGMA
from aggregation.core.mos.votes import Floats, sum_by

OUTLIER_MISFIT = 3.0
SLIP = 0.01  # anyone presses the wrong key now and then, and one slip makes no outlier


def choice_misfit(answers: Answers, scale: Floats) -> Floats:
    """By how many standard deviations each rater's log-likelihood falls short of its mean."""
    difference = scale[answers.first] - scale[answers.second]
    chance = SLIP + (1 - 2 * SLIP) * ndtr(difference / SIGMA)
    odds = np.log(chance / (1 - chance))
    # A tie says nothing against a rater.
    odds[answers.lead == 0] = 0
    shortfall = (chance - (1 + answers.lead) / 2) * odds
    return _standardised(answers, shortfall, chance * (1 - chance) * odds**2)


def grade_misfit(answers: Answers, scale: Floats) -> Floats:
    """By how many standard deviations each rater's errors exceed everyone's."""
    error = np.abs(answers.lead - scale[answers.first] + scale[answers.second])
    return _standardised(answers, error - error.mean(), np.full(len(error), error.var()))


def _standardised(answers: Answers, excess: Floats, variance: Floats) -> Floats:
    raters = len(answers.raters)
    spread = np.sqrt(sum_by(answers.rater, variance, raters))
    return sum_by(answers.rater, excess, raters) / np.maximum(spread, 1e-6)


def rater_table(answers: Answers, scale: Floats, misfit: Floats, exclude: bool) -> pd.DataFrame:
    raters = len(answers.raters)
    # Honest raters differ too, so an outlier must also stand apart from the others.
    low, high = np.percentile(misfit, [25, 75])
    outlier = misfit > max(OUTLIER_MISFIT, high + 1.5 * (high - low))
    sides = np.sign(answers.lead * np.round(scale[answers.first] - scale[answers.second], 6))
    n = np.bincount(answers.rater, minlength=raters)
    return pd.DataFrame(
        {
            "rater": answers.raters,
            "n": n,
            "agreement": 0.5 + sum_by(answers.rater, sides, raters) / np.maximum(2 * n, 1),
            "misfit": misfit,
            "outlier": outlier,
            "excluded": outlier & exclude,
            "reason": np.where(outlier, "Answers fit the common scale far worse than others'.", ""),
        }
    )
