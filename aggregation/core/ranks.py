"""Rank correlations, for a sample or for many resamples of it at once.

`counts` has a row for each resample, saying how often it holds each pair of values. Values that
do not vary order nothing, so their correlation is 0.
"""

import numpy as np
from numpy.typing import ArrayLike


def srcc(x: ArrayLike, y: ArrayLike) -> float:
    return float(spearman(np.asarray(x), np.asarray(y), once(np.size(x)))[0])


def once(size: int) -> np.ndarray:
    return np.ones((1, size))


def spearman(x: np.ndarray, y: np.ndarray, counts: np.ndarray) -> np.ndarray:
    a, b = centred_ranks(x, counts), centred_ranks(y, counts)
    weighted = counts * a
    return correlation(_dot(weighted, b), _dot(weighted, a) * _dot(counts * b, b))


def kendall(x: np.ndarray, y: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Tau-b, which allows for ties."""
    x, y = _codes(x), _codes(y)
    pairs = counts.sum(axis=1) ** 2 / 2
    tied_x, tied_y, tied_both = (
        _dot(totals, totals) / 2
        for totals in (_totals(codes, counts) for codes in (x, y, _codes(x * len(y) + y)))
    )
    discordant = _inversions(y, np.lexsort((y, x)), counts)
    surplus = pairs - tied_x - tied_y + tied_both - 2 * discordant
    return correlation(surplus, (pairs - tied_x) * (pairs - tied_y))


def centred_ranks(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Ranks with mean 0, where tied values share their mean rank."""
    codes = _codes(values)
    totals = _totals(codes, counts)
    running = totals.cumsum(axis=1)
    return (running - (totals + running[:, -1:]) / 2).take(codes, axis=1)


def _codes(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]


def _totals(codes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """How often each resample holds each distinct value, in rising order."""
    return np.array([np.bincount(codes, row) for row in counts])


def _inversions(codes: np.ndarray, order: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The pairs in which the earlier in `order` has the higher code.

    Each is counted at the highest bit in which its two codes differ, so the work is n log n.
    """
    whole = counts.astype(np.int32)
    total = np.zeros(len(counts), np.int64)
    for bit in reversed(range(int(codes.max()).bit_length())):
        keys = codes[order] >> bit
        high = keys % 2 == 1
        highs_before = high.cumsum() - high
        group_start = np.searchsorted(keys // 2, keys[~high] // 2)
        running = np.zeros((len(counts), high.sum() + 1), np.int32)
        whole.take(order[high], axis=1).cumsum(axis=1, dtype=np.int32, out=running[:, 1:])
        higher = running.take(highs_before[~high], axis=1)
        higher -= running.take(highs_before[group_start], axis=1)
        higher *= whole.take(order[~high], axis=1)
        total += higher.sum(axis=1, dtype=np.int64)
        order = order[np.argsort(keys, kind="stable")]
    return total


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", a, b)


def correlation(covariance: np.ndarray, variances: np.ndarray) -> np.ndarray:
    return np.clip(covariance / np.sqrt(np.where(variances > 0, variances, np.inf)), -1, 1)
