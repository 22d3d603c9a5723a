"""Choose golden clips from a pilot's scores: those that raters agree on, across the scale."""

import numpy as np
import pandas as pd

from common.refusal import Refusal

LEAST_VOTES = 5


def choose_golden(scores: pd.DataFrame, count: int, *, pairs: bool = False) -> dict[str, float]:
    """From rows of stimulus, content, score, ci_low, ci_high and n."""
    known = scores.dropna(subset=["score", "ci_low", "ci_high"]).query("n >= @LEAST_VOTES")
    chosen = _clear_pairs(known, count) if pairs else _across_the_scale(known, count)
    if chosen.empty:
        raise Refusal(
            f"The pilot has no clips of this study with {LEAST_VOTES} votes or more"
            f"{' that clearly differ' * pairs}. Collect more votes in the pilot."
        )
    return dict(zip(chosen["stimulus"], chosen["score"].astype(float), strict=True))


def _across_the_scale(known: pd.DataFrame, count: int) -> pd.DataFrame:
    """The narrowest interval in each of `count` bands, which hold equal numbers of clips."""
    ranked = known.sort_values(["score", "stimulus"], ignore_index=True)
    bands = np.arange(len(ranked)) * count // max(len(ranked), 1)
    return ranked.loc[(ranked["ci_high"] - ranked["ci_low"]).groupby(bands).idxmin()]


def _clear_pairs(known: pd.DataFrame, count: int) -> pd.DataFrame:
    """The best and the worst version of the sources whose intervals lie furthest apart."""
    sources = known.groupby("content")["score"]
    worst, best = (
        known.loc[ends].set_index("content") for ends in (sources.idxmin(), sources.idxmax())
    )
    gaps = best["ci_low"] - worst["ci_high"]
    clearest = gaps[gaps > 0].nlargest(max(count // 2, 1)).index
    return pd.concat([worst.loc[clearest], best.loc[clearest]])
