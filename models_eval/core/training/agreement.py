"""The quick figures of a validation curve. Boards work out the full ones, with intervals."""

from collections.abc import Sequence

import numpy as np


def agreement(
    predictions: Sequence[float | None], labels: Sequence[float | None]
) -> dict[str, float]:
    """SRCC over the answered, labelled pairs, and how many answers were malformed, if any.

    A constant answer orders nothing, so its SRCC is 0. Fewer than two labels give no SRCC.
    """
    import pandas as pd

    pairs = pd.DataFrame({"prediction": predictions, "label": labels}, dtype=float)
    malformed = int(pairs["prediction"].isna().sum())
    figures: dict[str, float] = {"malformed": malformed} if malformed else {}
    if pairs["label"].count() < 2:
        return figures
    ranks = pairs.dropna().rank()
    varies = ranks.nunique().min() > 1
    return {"srcc": float(np.corrcoef(ranks.T)[0, 1]) if varies else 0.0} | figures
