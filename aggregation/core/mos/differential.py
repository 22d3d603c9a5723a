"""DMOS against hidden references, as in ITU-T P.910: score - reference + top of the scale."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from common.refusal import Refusal


def differential_scores(
    stimuli: pd.DataFrame, reference: str | Collection[str], top: float
) -> pd.DataFrame:
    is_reference = _find_references(stimuli, reference)
    own = stimuli[is_reference].set_index("content").reindex(stimuli["content"])
    own.index = stimuli.index
    dmos = stimuli["score"] - own["score"] + top
    # A high reference lowers the difference, so its upper margin joins the clip's lower one.
    below = np.hypot(stimuli["score"] - stimuli["ci_low"], own["ci_high"] - own["score"])
    above = np.hypot(stimuli["ci_high"] - stimuli["score"], own["score"] - own["ci_low"])
    return pd.DataFrame(
        {
            "dmos": dmos,
            "dmos_ci_low": dmos - np.where(is_reference, 0, below),
            "dmos_ci_high": dmos + np.where(is_reference, 0, above),
        }
    )


def _find_references(stimuli: pd.DataFrame, reference: str | Collection[str]) -> pd.Series:
    if "content" not in stimuli:
        raise Refusal("DMOS needs each clip's content, to find its reference. Add that column.")
    if not isinstance(reference, str):
        found = stimuli["stimulus"].isin(list(reference))
    elif "condition" in stimuli:
        found = stimuli["condition"].astype(str) == reference
    else:
        raise Refusal(f"The votes have no conditions, so none is {reference!r}. Add that column.")
    if (lost := found & stimuli["content"].isna()).any():
        name = str(stimuli["stimulus"][lost].iloc[0])
        raise Refusal(f"The reference {name!r} has no content. Fill it in.")
    counts = found.groupby(stimuli["content"]).sum()
    if not counts.any():
        raise Refusal("No rated clip is the named reference. Check its spelling.")
    if counts.max() > 1:
        raise Refusal(
            f"The content {str(counts.idxmax())!r} has {counts.max()} references. Name only one."
        )
    return found
