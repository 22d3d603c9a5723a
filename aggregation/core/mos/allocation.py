"""Which clips to rate next."""

import numpy as np
import pandas as pd

from aggregation.core.mos.votes import Codes, Floats
from common.refusal import Refusal


def next_votes(
    stimuli: pd.DataFrame,
    width: float,
    min_votes: int = 5,
    max_votes: int = 100,
    budget: int | None = None,
) -> pd.DataFrame:
    """The next round of votes toward intervals `width` wide from end to end: stimulus, votes.

    `stimuli` has stimulus, ci_low, ci_high and n, as in a `MosResult`; a clip with no votes yet has
    an empty n or 0. The least certain clips come first, and a `budget` for the round goes to them.
    No rows means that every clip has reached the width or `max_votes`.

    A round asks for half of what a clip seems to lack, since its interval is itself uncertain.
    """
    if not width > 0:
        raise Refusal(f"The interval width must be above 0, not {width:g}.")
    if not 1 <= min_votes <= max_votes:
        raise Refusal("The fewest votes a clip must be at least 1, and no more than the most.")
    n = stimuli["n"].fillna(0).to_numpy(dtype=np.intp)
    now = (stimuli["ci_high"] - stimuli["ci_low"]).to_numpy(dtype=float, na_value=np.nan)
    now = np.where((n < min_votes) | np.isnan(now), np.inf, now)
    lacking = np.maximum(n, 1) * ((now / width) ** 2 - 1)
    wanted = np.where(n < min_votes, min_votes - n, np.ceil(np.minimum(lacking / 2, n)))
    wanted = np.minimum(wanted, max_votes - n).clip(0).astype(np.intp)
    if budget is not None and budget < wanted.sum():
        wanted = _ration(wanted, n, now, max(budget, 0))
    order = np.lexsort((n, -now))
    order = order[wanted[order] > 0]
    return pd.DataFrame({"stimulus": stimuli["stimulus"].array[order], "votes": wanted[order]})


def _ration(wanted: Codes, n: Codes, now: Floats, budget: int) -> Codes:
    """Give each vote to the clip whose interval would by then be the widest."""
    clip = np.repeat(np.arange(len(n)), wanted)
    held = n[clip] + np.arange(len(clip)) - np.repeat(np.cumsum(wanted) - wanted, wanted)
    by_then = now[clip] * np.sqrt(np.maximum(n[clip], 1) / np.maximum(held, 1))
    return np.bincount(clip[np.lexsort((held, -by_then))[:budget]], minlength=len(n))
