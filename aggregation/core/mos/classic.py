"""The averages of the ITU recommendations: plain, z-scored, screened and free of bias."""

import numpy as np
from scipy.special import stdtrit

from aggregation.core.mos.votes import Fit, Flags, Floats, Votes

# BT.500 rejects a rater whose votes are often outlying, about as often high as low.
OUTLYING_SHARE = 0.05
ONE_SIDEDNESS = 0.3


def mean(votes: Votes) -> Fit:
    return _average(votes, votes.score)


def zscore(votes: Votes) -> Fit:
    centred = votes.score - votes.mean_by_rater(votes.score)[votes.rater]
    spread = np.sqrt(votes.sum_by_rater(centred**2) / np.maximum(votes.rater_n - 1, 1))
    flat = spread <= _rounding(votes)
    reasons = np.where(flat, "Votes that never vary have no z-score.", "")
    return _average(votes, centred / np.where(flat, 1, spread)[votes.rater], reasons)


def bt500(votes: Votes) -> Fit:
    return _average(votes, votes.score, _screen(votes, votes.score))


def p913(votes: Votes) -> Fit:
    unbiased = votes.score - votes.mean_by_rater(_deviations(votes, votes.score))[votes.rater]
    return _average(votes, unbiased, _screen(votes, unbiased))


def _deviations(votes: Votes, values: Floats) -> Floats:
    return values - votes.mean_by_stimulus(values)[votes.stimulus]


def _rounding(votes: Votes) -> float:
    return 1e-9 * float(np.abs(votes.score).max())


def _screen(votes: Votes, values: Floats) -> np.ndarray:
    """BT.500's screening, over each rater's own votes. A unanimous stimulus has no outliers."""
    deviation = _deviations(votes, values)
    squares = deviation**2
    variance = votes.mean_by_stimulus(squares)
    varies = np.sqrt(variance) > _rounding(votes)
    # Category votes land exactly on these limits, where rounding must not decide.
    kurtosis = np.round(votes.mean_by_stimulus(squares**2) / np.where(varies, variance, 1) ** 2, 9)
    limit = np.sqrt(np.where((kurtosis >= 2) & (kurtosis <= 4), 4, 20) * variance) * (1 - 1e-9)
    limit = np.where(varies, limit, np.inf)[votes.stimulus]
    high, low = votes.sum_by_rater(deviation >= limit), votes.sum_by_rater(deviation <= -limit)
    rejected: Flags = (high + low > OUTLYING_SHARE * votes.rater_n) & (
        np.abs(high - low) < ONE_SIDEDNESS * (high + low)
    )
    if rejected.all():
        rejected[:] = False
    return np.where(rejected, "BT.500 screening: over 5% of votes are outliers, on both sides.", "")


def _average(votes: Votes, values: Floats, reasons: np.ndarray | None = None) -> Fit:
    """Means of the kept raters' values, with Student's t intervals."""
    kept = np.ones(len(values), bool) if reasons is None else (reasons == "")[votes.rater]
    n = votes.sum_by_stimulus(kept).astype(np.intp)
    with np.errstate(invalid="ignore", divide="ignore"):
        score = votes.sum_by_stimulus(values * kept) / n
        squares = votes.sum_by_stimulus((values - score[votes.stimulus]) ** 2 * kept)
        half = stdtrit(n - 1, 0.975) * np.sqrt(squares / (n - 1) / n)
    deviation = _deviations(votes, votes.score)
    warnings = []
    if few := int((n < 2).sum()):
        warnings.append(
            f"{few} of {len(n)} stimuli have under two usable votes, and so no interval. "
            "The method robust gives them one."
        )
    return Fit(
        score,
        score - half,
        score + half,
        n,
        bias=votes.mean_by_rater(deviation),
        inconsistency=votes.spread_by_rater(deviation),
        reasons=reasons,
        warnings=warnings,
    )
