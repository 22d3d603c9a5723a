"""Which clips share a content, and how their conditions resemble each other."""

import re
from dataclasses import dataclass
from itertools import islice, zip_longest

import numpy as np
import pandas as pd

from aggregation.core.mos.votes import Codes, Floats

# These keep the cost linear. Larger contents are pooled in parts, and rarer conditions as one.
MOST_CLIPS = 64
MOST_CONDITIONS = 400
MOST_FACTORS = 4
MOST_PARTS = 32

# A word, or a number and the unit that follows it.
_PARTS = re.compile(r"(\d+(?:\.\d+(?=[kM]))?|[^\W\d_]+)(?=([^\W\d_]*))")


@dataclass(frozen=True)
class Ladder:
    stacks: list[Codes]  # for each size of content, rows of the stimuli of one content
    content: Codes  # of each stimulus
    condition: Codes  # likewise
    recurs: Floats  # 1 for each condition that several clips have
    likeness: list[Floats]  # matrices over conditions, one for each way of being alike
    crossed: bool  # whether the contents share a small set of conditions, each at most once


def ladder_of(stimuli: pd.DataFrame) -> Ladder:
    content = pd.factorize(stimuli["content"], sort=True)[0]
    # A clip with no content is a content of its own.
    content = np.where(content < 0, content.max() + 1 + np.arange(len(content)), content)
    names = _condition_names(stimuli)
    common = names.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    names = names.where(names.isin(common.index[:MOST_CONDITIONS]), "")
    condition, labels = pd.factorize(names, sort=True)
    recurs = np.bincount(condition) > 1
    once = len(np.unique(content * len(labels) + condition)) == len(content)
    crossed = once and bool(recurs.all()) and len(labels) <= min(MOST_CLIPS, content.max())
    stacks = _stacks(content, condition)
    return Ladder(
        stacks, content, condition, recurs.astype(float), _likeness(list(labels)), crossed
    )


def _condition_names(stimuli: pd.DataFrame) -> pd.Series:
    """Without a column of conditions, a clip's name less its content's name stands in."""
    if "condition" in stimuli and stimuli["condition"].notna().any():
        return stimuli["condition"].astype(str).fillna("")
    pairs = zip(stimuli["stimulus"].tolist(), stimuli["content"].tolist(), strict=True)
    return pd.Series([str(name).replace(str(content), "", 1) for name, content in pairs])


def _stacks(content: Codes, condition: Codes) -> list[Codes]:
    order = np.lexsort((condition, content))
    sizes = np.bincount(content)[content[order]]
    place = np.arange(len(order)) - np.searchsorted(content[order], content[order])
    parts = -(-sizes // MOST_CLIPS)
    _, group, counts = np.unique(
        content[order] * len(order) + place * parts // sizes,
        return_inverse=True,
        return_counts=True,
    )
    return [order[counts[group] == size].reshape(-1, size) for size in np.unique(counts)]


def _likeness(names: list[str]) -> list[Floats]:
    """Read names such as 720p_3000k_hevc as settings: equal words, and numbers that lie close."""
    parts = zip_longest(*map(_PARTS.findall, names), fillvalue=("", ""))
    matrices, numbers = [], []
    seen: list[Codes] = []
    for place in islice(parts, MOST_PARTS):
        column, units = map(pd.Series, zip(*place, strict=True))
        codes = pd.factorize(column)[0]
        values = np.log1p(pd.to_numeric(column, errors="coerce").to_numpy(dtype=float))
        # 25fps is no neighbour of 25k.
        known = np.isfinite(values) & (units == units.mode()[0]).to_numpy()
        if any((codes == earlier).all() for earlier in seen):
            continue
        seen.append(codes)
        if known.mean() > 0.5 and np.ptp(values[known]):
            z = (values - values[known].mean()) / values[known].std()
            numbers.append(np.where(known, z, 6))
        if np.bincount(codes).max() < 0.85 * len(names) and codes.max() < len(names) / 2:
            matrices.append((codes[:, None] == codes).astype(float))
    distances = [(z[:, None] - z) ** 2 for z in numbers[:MOST_FACTORS]]
    smooth = [np.exp(-distance / 4) for distance in distances]
    if len(distances) > 1:
        smooth.append(np.exp(-np.mean(distances, axis=0) / 2))
    return matrices[:MOST_FACTORS] + smooth
