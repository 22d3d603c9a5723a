"""The quick figures of a validation curve. Boards work out the full ones, with intervals."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from models_eval.core.training.data import Dataset, Example

# Scores in these units compare only the versions of one source.
RELATIVE_UNITS = ("JOD", "CMOS")


def agreement_on(
    data: Dataset, examples: Sequence[Example], predictions: Sequence[float | None]
) -> dict[str, float]:
    """`agreement` with the examples' scores, and for relative units its mean over sources."""
    figures = agreement(predictions, [example.score for example in examples])
    if data.unit in RELATIVE_UNITS:
        sources = defaultdict(list)
        for example, prediction in zip(examples, predictions, strict=True):
            sources[example.content].append((prediction, example.score))
        each = [agreement(*zip(*pairs, strict=True)) for pairs in sources.values()]
        if within := [one["srcc"] for one in each if "srcc" in one]:
            figures["srcc_within_sources"] = float(np.mean(within))
    return figures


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
