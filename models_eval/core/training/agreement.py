"""The quick figures of a validation curve. Boards work out the full ones, with intervals."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from models_eval.core.evaluation.labels import is_relative
from models_eval.core.evaluation.metrics import srcc
from models_eval.core.training.data import Dataset, Example


def agreement_on(
    data: Dataset, examples: Sequence[Example], predictions: Sequence[float | None]
) -> dict[str, float]:
    """`agreement` with the examples' scores, and for relative units its mean over sources."""
    figures = agreement(predictions, [example.score for example in examples])
    if is_relative({"task": data.task, "unit": data.unit}):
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
    pairs = np.array([predictions, labels], float)
    answered, labelled = np.isfinite(pairs)
    figures: dict[str, float] = {} if answered.all() else {"malformed": int((~answered).sum())}
    if labelled.sum() < 2:
        return figures
    both = answered & labelled
    return {"srcc": srcc(*pairs[:, both]) if both.sum() > 1 else 0.0} | figures
