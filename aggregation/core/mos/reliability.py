"""How well two halves of the raters agree."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from aggregation.core import ranks
from aggregation.core.mos.votes import encode


@dataclass(frozen=True)
class SplitHalf:
    """The median SRCC over the splits, and the range that holds 95% of them."""

    srcc: float
    low: float
    high: float
    splits: int


def split_half(votes: pd.DataFrame, splits: int = 25, seed: int = 0) -> SplitHalf | None:
    """SRCC between the plain means of two random halves of the raters, if it can be had."""
    coded = encode(votes)
    raters, blocks, random = len(coded.raters), coded.blocks(), np.random.default_rng(seed)
    totals = coded.sum_by_stimulus(coded.score)
    # Raters are ordered by what they voted, so that their names cannot move the result.
    marks = random.random(len(totals))[coded.stimulus]
    order = np.argsort(coded.sum_by_rater(marks * (coded.score + np.pi)))
    found = []
    for _ in range(splits):
        in_first = np.zeros(raters)
        in_first[order[random.permutation(raters)[: raters // 2]]] = 1
        sums, counts = np.empty((2, len(totals)))
        for block in blocks:
            taken = in_first[block.other]
            counts[block.own] = block.sums(taken)
            sums[block.own] = block.sums(taken * block.score)
        both = (counts > 0) & (counts < coded.stimulus_n)
        means = [
            sums[both] / counts[both],
            (totals - sums)[both] / (coded.stimulus_n - counts)[both],
        ]
        halves = np.round(means, 9)
        if both.sum() > 2 and np.ptp(halves, axis=1).all():
            found.append(ranks.srcc(*halves))
    if not found:
        return None
    srcc, low, high = np.percentile(found, [50, 2.5, 97.5]).tolist()
    return SplitHalf(srcc, low, high, len(found))
