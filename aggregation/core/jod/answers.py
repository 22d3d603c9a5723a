"""The table of comparisons as integer codes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from aggregation.core.mos.votes import Codes, Flags, Floats, encode_names
from common.refusal import Refusal

TIE = "tie"
MAX_CONDITIONS = 2000


@dataclass(frozen=True)
class Answers:
    """One entry for each answer. `first` and `second` are rows of `items`, and first < second."""

    items: pd.DataFrame  # content and condition, sorted
    edges: Codes  # content c has the items from edges[c] up to edges[c + 1]
    raters: pd.Index
    rater: Codes
    first: Codes
    second: Codes
    lead: Floats  # of first over second: 1, 0 for a tie or -1; or the grade

    def where(self, kept: Flags | Codes) -> "Answers":
        return replace(
            self,
            rater=self.rater[kept],
            first=self.first[kept],
            second=self.second[kept],
            lead=self.lead[kept],
        )

    @cached_property
    def sizes(self) -> Codes:
        return np.diff(self.edges)

    @cached_property
    def content_of_item(self) -> Codes:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def rows_by_content(self) -> list[Codes]:
        order = np.argsort(self.first, kind="stable")
        return np.split(order, np.searchsorted(self.first[order], self.edges[1:-1]))


def winners_lead(table: pd.DataFrame) -> Floats:
    """1 where condition_a won, -1 where condition_b won and 0 for a tie."""
    winner, a, b = (_text(table[name]) for name in ("winner", "condition_a", "condition_b"))
    lead = np.select([winner == a, winner == b, winner == TIE], [1.0, -1.0, 0.0], np.nan)
    if np.isnan(lead).any():
        row = int(np.argmax(np.isnan(lead)))
        raise Refusal(
            f"Answer {row + 1} has the winner {winner[row]!r}. "
            f"Make it {a[row]!r}, {b[row]!r} or {TIE!r}."
        )
    return lead


def _text(column: pd.Series) -> np.ndarray:
    codes, names = pd.factorize(column, use_na_sentinel=False)
    return np.array([str(name) for name in names], dtype=object)[codes]


def encode(table: pd.DataFrame, lead: Floats, more_items: pd.DataFrame | None = None) -> Answers:
    """Code the answers, leaving out those that compare a condition with itself."""
    sides = [table[["content", side]] for side in ("condition_a", "condition_b")]
    for side in sides:
        if side.isna().to_numpy().any():
            row = int(np.argmax(side.isna().any(axis=1))) + 1
            raise Refusal(f"Answer {row} lacks a content or a condition. Fill it in or remove it.")
    named = [side.set_axis(["content", "condition"], axis=1) for side in sides]
    listed = pd.concat([part for part in (*named, more_items) if part is not None and len(part)])
    content, contents = encode_names(listed["content"])
    condition, conditions = encode_names(listed["condition"])
    item, keys = pd.factorize(content * len(conditions) + condition, sort=True)
    content, condition = np.divmod(keys, len(conditions))
    sizes = np.bincount(content)
    if sizes.max() > MAX_CONDITIONS:
        largest = str(contents[int(sizes.argmax())])
        raise Refusal(
            f"The content {largest!r} has {sizes.max()} conditions, over "
            f"the limit of {MAX_CONDITIONS}. Give each source a content name of its own."
        )
    a, b = item[: len(table)], item[len(table) : 2 * len(table)]
    rater, raters = encode_names(table["rater"])
    return Answers(
        items=pd.DataFrame({"content": contents[content], "condition": conditions[condition]}),
        edges=np.concatenate([[0], np.cumsum(sizes)]),
        raters=raters,
        rater=rater,
        first=np.minimum(a, b),
        second=np.maximum(a, b),
        lead=np.where(a < b, lead, -lead),
    ).where(a != b)
