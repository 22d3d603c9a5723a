"""Split-half agreement, for ratings and for comparisons."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from aggregation.core.mos import split_half
from aggregation.core.ranks import srcc
from aggregation.core.scaling import Recipe, scale_votes
from common.refusal import Refusal

PAIRED_SPLITS = 5


def split_half_srcc(votes: pd.DataFrame, recipe: Recipe) -> tuple[float, int] | None:
    """The median SRCC between random halves of the raters, and the number of splits."""
    if not recipe.paired:
        rated = split_half(votes)
        return (rated.srcc, rated.splits) if rated else None
    # An anchor has the same score in both halves, which would flatter their agreement.
    plain = replace(recipe, bootstrap=0, anchor=None, exclude_outliers=False)
    raters, names = pd.factorize(votes["rater"])
    random, found = np.random.default_rng(0), []
    for _ in range(PAIRED_SPLITS if len(names) > 1 else 0):
        side = (random.permutation(len(names)) % 2)[raters]
        with suppress(Refusal):  # Half of the answers may link no source's conditions.
            halves = [scale_votes(votes[side == half], plain).stimuli for half in (0, 1)]
            both = halves[0].merge(halves[1], on="stimulus")[["score_x", "score_y"]].dropna()
            if len(both) > 2 and (both.nunique() > 1).all():
                found.append(srcc(both["score_x"], both["score_y"]))
    return (float(np.median(found)), len(found)) if found else None
