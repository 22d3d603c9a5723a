"""Tables of ratings: long (a row for each vote) or wide (a row for each clip, or each rater)."""

from dataclasses import replace

import numpy as np
import pandas as pd

from aggregation.core.files.headers import are_summaries, is_average, is_fact
from aggregation.core.files.layout import CONTENT, RATER, Layout, VoteFile
from common.refusal import Refusal
from common.tables import Column
from common.tables.table import Table, quoted

STIMULUS = Column(
    "stimulus",
    tuple(
        f"{word}{ending}"
        for word in ("stimulus", "video", "clip", "pvs", "file", "image", "item")
        for ending in ("", " name", " id")
    ),
    "category",
)
SCORE = Column("score", ("rating", "vote", "opinion score", "os", "mos"), "number", blanks=True)
CONDITION = Column("condition", ("hrc",), "category", optional=True, blanks=True)

WIDEST_SCALE = (-1e12, 1e12)
# A vote is no vote if it lies beyond the others by this many times their range.
STRAY_GAP = 4
FEWEST_TO_JUDGE = 20


def columns(layout: Layout) -> list[Column]:
    usual = (RATER, STIMULUS, SCORE, CONTENT, CONDITION)
    return [column.headed(getattr(layout, column.name)) for column in usual]


def read(table: Table, layout: Layout) -> VoteFile:
    wanted = columns(layout)
    found = {column.name for column in wanted if table.find(column) is not None}
    names_clips = "stimulus" in found or {"content", "condition"} <= found
    if layout.score or len(table.header) < 3 or ("rater" in found and names_clips):
        return _long(table, wanted, layout)
    return _wide(table, wanted, layout) or _long(table, wanted, layout)


def _long(table: Table, wanted: list[Column], layout: Layout) -> VoteFile:
    rater, stimulus, score, content, condition = wanted
    if not layout.stimulus and None not in (table.find(content), table.find(condition)):
        stimulus = replace(stimulus, optional=True)
    if missing := [c for c in (rater, stimulus, score) if not c.optional and table.find(c) is None]:
        table.refuse_missing(missing, f"Rename it, or give --{missing[0].name}-column")
    votes = table.select([rater, stimulus, score, content, condition])
    _check_scale(table, [table.find(score) or 0], votes[["score"]].to_numpy(), layout)
    if "stimulus" not in votes:
        votes["stimulus"] = _joined_names(table, content, condition)
    warnings = []
    if (blank := votes["score"].isna()).any():
        warnings.append(
            f"Rows without a score were left out: {blank.sum():,}, from row {blank.idxmax()}."
        )
        votes = votes[~blank]
    return _finished(table, votes, warnings)


def _wide(table: Table, wanted: list[Column], layout: Layout) -> VoteFile | None:
    rater, stimulus, _, content, condition = wanted
    by_rater = table.find(rater) is not None
    row_name, column_name = (rater, stimulus) if by_rater else (stimulus, rater)
    labels = table.select([content, condition])
    taken = {table.find(content), table.find(condition)}
    if (key := table.find(row_name)) is None and layout.stimulus:
        return None
    if key is None and labels.shape[1] == 2:
        names = _joined_names(table, content, condition)
    else:
        key = (table.find(Column("name")) or 0) if key is None else key
        names = pd.Series(table.read(key, row_name), index=labels.index)
    others = [place for place in range(len(table.header)) if place not in {key, *taken}]
    places = _vote_columns(table, others, by_rater)
    if len(places) < 2 or names.duplicated().mean() > 0.3:
        return None
    if key is not None and table.find(row_name) is None:
        _check_corner(table, key, places)
    if names.duplicated().any():
        row = names.index[names.duplicated()][0]
        raise Refusal(
            f"{table.name}, row {row}: {quoted(names[row])} has a row already. Merge the two, or "
            "use a table with a row for each vote."
        )
    heads = pd.Index([table.header[place] for place in places])
    if heads.has_duplicates:
        twin = quoted(heads[heads.duplicated()][0])
        raise Refusal(f"{table.name} has several columns named {twin}. Rename all but one.")

    is_summary = np.array(are_summaries(names.tolist()))
    grid = np.column_stack([np.asarray(table.read(place, SCORE)) for place in places])
    grid[is_summary] = np.nan
    if not _agrees_with_averages(table, others, grid):
        return None
    if not layout.scale:
        _check_alike(table, heads, grid)
    _check_scale(table, places, grid, layout)
    rows, spots = np.nonzero(~np.isnan(grid))
    votes = labels.iloc[rows].assign(
        **{
            row_name.name: names.array.take(rows),
            column_name.name: pd.Categorical.from_codes(spots, categories=heads),
        },
        score=grid[rows, spots],
    )
    skipped = [table.header[p] for p in sorted({*others} - {*places})] + list(names[is_summary])
    shape = f"a row for each {row_name.name} and a column for each {column_name.name}"
    left_out = f" Not read as votes: {', '.join(map(quoted, skipped[:20]))}." if skipped else ""
    return _finished(table, votes, [f"Read as {shape}.{left_out}"])


def _check_corner(table: Table, key: int, places: list[int]) -> None:
    """With no known header on the names, the first row or column may really hold votes."""
    corner, heads = table.header[key], [table.header[place] for place in places]
    digits = "0123456789.,-"
    all_numbers = not any(head.strip(digits) for head in heads)
    one_of_the_raters = corner.rstrip(digits) == heads[0].rstrip(digits) and table.has_numbers(key)
    if corner and (all_numbers or one_of_the_raters):
        raise Refusal(
            f"{table.name} may lack a header row or a column of names: {quoted(corner)} is not a "
            "known header. Head the column of clips' names “stimulus”."
        )


def _vote_columns(table: Table, places: list[int], by_rater: bool) -> list[int]:
    heads = [table.header[place] for place in places]
    return [
        place
        for place, head, is_summary in zip(places, heads, are_summaries(heads), strict=True)
        if not is_summary and not is_fact(head, not by_rater) and table.has_numbers(place)
    ]


def _agrees_with_averages(table: Table, places: list[int], grid: np.ndarray) -> bool:
    """A file of labels also has a row for each clip, but its MOS is no average of the rest."""
    low, high = np.fmin.reduce(grid, axis=1), np.fmax.reduce(grid, axis=1)
    for place in places:
        if is_average(table.header[place]):
            average = table.read(place, SCORE) if table.has_numbers(place) else np.nan
            if np.mean((average < low) | (average > high)) > 0.2:
                return False
    return True


def _check_alike(table: Table, heads: pd.Index, grid: np.ndarray) -> None:
    """Stop at a column of bitrates, sizes or averages among the votes."""
    low, high = np.fmin.reduce(grid), np.fmax.reduce(grid)
    usual = np.nanquantile(np.maximum(abs(low), abs(high)), 0.5, method="lower")
    if (odd := high > 4 * max(usual, 1)).any():
        raise Refusal(
            f"{table.name}, column {quoted(heads[odd.argmax()])}: {high[odd.argmax()]:g} is far "
            "above the other votes. Correct it, remove the column, or state the scale."
        )
    fractional = (grid % 1 > 0).sum(axis=0) > np.isfinite(grid).sum(axis=0) / 2
    if 0 < fractional.sum() <= (grid % 1 > 0).any(axis=0).sum() <= len(heads) / 5:
        raise Refusal(
            f"{table.name}, column {quoted(heads[fractional.argmax()])}: it has fractions, and the "
            "votes are whole numbers. Remove the column or, if it holds votes, state the scale."
        )


def _check_scale(table: Table, places: list[int], grid: np.ndarray, layout: Layout) -> None:
    low, high = layout.scale or WIDEST_SCALE
    checks = {
        f"is outside the scale {low:g} to {high:g}. Correct the vote or the scale": (low, high)
    }
    if not layout.scale:
        stray = (
            "is far from the other votes. Correct it, empty the cell if it marks a missing vote, "
            "or state the scale"
        )
        checks[stray] = _range_without_strays(grid)
    for problem, (low, high) in checks.items():
        for place, scores in zip(places, grid.T, strict=True):
            table.refuse_any(place, (scores < low) | (scores > high), problem)


def _range_without_strays(grid: np.ndarray) -> tuple[float, float]:
    """Strays are slips, such as 55 on a scale of 5, and codes for no vote, such as -9999."""
    counts = pd.Series(grid.ravel(), copy=False).value_counts().sort_index()

    def highest(values: np.ndarray, times: np.ndarray) -> float:
        within = times.cumsum()[2:-1]
        # Strays are rare, or all one value. Else they may be the votes on far better clips.
        judged = (within >= 0.9 * times.sum()) | (values[3:] == values[-1:])
        judged &= within >= FEWEST_TO_JUDGE
        last = judged & (np.diff(values[2:]) > STRAY_GAP * (values[2:-1] - values[:1]))
        return float(values[2 + last.argmax()]) if last.any() else np.inf

    values, times = counts.index.to_numpy(), counts.to_numpy()
    return -highest(-values[::-1], times[::-1]), highest(values, times)


def _joined_names(table: Table, content: Column, condition: Column) -> pd.Series:
    """An empty cell, such as a merged one leaves, would make one clip of several."""
    labels = table.select([replace(column, blanks=False) for column in (content, condition)])
    names = labels["content"].astype(str) + "/" + labels["condition"].astype(str)
    return names.astype("category")


def _finished(table: Table, votes: pd.DataFrame, warnings: list[str]) -> VoteFile:
    if votes.empty:
        raise Refusal(f"{table.name} holds no scores. Check that it is the right file.")
    order = ["rater", "stimulus", "score"]
    order += [c for c in ("content", "condition") if c in votes and (votes[c] != "").any()]
    return VoteFile(votes[order], warnings=warnings).with_spelling_checked()
