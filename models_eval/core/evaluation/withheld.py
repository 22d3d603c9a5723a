"""What may be said of predictions when the test labels are secret.

Every figure tells a little about the labels. Pearson's and the errors can be aimed at one clip's
score by a single wild prediction, and so can ranks when nearly all predictions are tied.
"""

import math
from typing import Any

import numpy as np

from common.refusal import Refusal

DECIMALS = 2
CLIPS_PER_SUBMISSION = 10
SHOWN = ("srcc", "krcc")


def coarse(report: dict[str, Any]) -> dict[str, Any]:
    """Rounded rank correlations over the whole test set, and nothing else."""
    shown = {key: report[key] for key in ("n", "sources", "within_source")} | rounded(report)
    if interval := report["intervals"]["srcc"]:
        low, high = (round(end * 10**DECIMALS, 6) for end in interval)
        interval = math.floor(low) / 10**DECIMALS, math.ceil(high) / 10**DECIMALS
    return shown | {"intervals": {"srcc": interval}}


def rounded(figures: dict[str, Any]) -> dict[str, float]:
    # Adding 0 turns -0.0 into 0.0, whose sign would tell a little more.
    return {name: round(figures[name], DECIMALS) + 0.0 for name in SHOWN}


def check_spread(predictions: np.ndarray, groups: list[np.ndarray]) -> None:
    """`groups` are the sets of clips that are ranked together."""
    untied = sum(
        len(rows) - np.unique(predictions[rows], return_counts=True)[1].max() for rows in groups
    )
    if untied < sum(map(len, groups)) / 3:
        raise Refusal(
            "Most of the predictions are tied, which would single out the withheld labels of the "
            "rest. Submit unrounded scores."
        )
