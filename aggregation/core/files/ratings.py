"""Tables of ratings: long (a row for each vote) or wide (a row for each clip, or each rater)."""

from dataclasses import replace

import numpy as np
import pandas as pd

from aggregation.core.files.layout import CONTENT, RATER, Layout, VoteFile
from common.refusal import Refusal
from common.tables import Column
from common.tables.columns import header_key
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
AVERAGES = {"mos", "dmos", "mean", "average", "avg", "median", "score"}
SUMMARIES = AVERAGES | {"std", "stdev", "stddev", "sd", "sos", "var", "ci", "ci95", "95ci"}
TOTALS = {"sum", "total", "count"}
FACTS = {
    *("", "id", "index", "no", "unnamed0", "age", "timestamp", "duration", "year", "size"),
    *("bitrate", "kbps", "width", "height", "resolution", "fps", "framerate", "qp", "crf"),
    *("psnr", "ssim", "vmaf", "bitdepth", "ref", "isreference"),
}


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
    _check_scale(table, table.find(score) or 0, votes["score"].to_numpy(), layout)
    if "stimulus" not in votes:
        votes["stimulus"] = _joined_names(votes)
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
        names = _joined_names(labels)
    else:
        key = (table.find(Column("name")) or 0) if key is None else key
        names = pd.Series(table.read(key, row_name), index=labels.index)
    others = [place for place in range(len(table.header)) if place not in {key, *taken}]
    places = [place for place in others if _holds_votes(table, place)]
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

    is_summary = np.array([header_key(name) in SUMMARIES | TOTALS for name in names])
    grid = np.column_stack([np.asarray(table.read(place, SCORE)) for place in places])
    grid[is_summary] = np.nan
    if not _agrees_with_averages(table, others, grid):
        return None
    for place, scores in zip(places, grid.T, strict=True):
        _check_scale(table, place, scores, layout)
    if not layout.scale:
        _check_alike(table, heads, grid)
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


def _holds_votes(table: Table, place: int) -> bool:
    known = header_key(table.header[place]) in SUMMARIES | TOTALS | FACTS
    return not known and table.has_numbers(place)


def _agrees_with_averages(table: Table, places: list[int], grid: np.ndarray) -> bool:
    """A file of labels also has a row for each clip, but its MOS is no average of the rest."""
    low, high = np.fmin.reduce(grid, axis=1), np.fmax.reduce(grid, axis=1)
    for place in places:
        if header_key(table.header[place]).startswith(("mos", "score", "mean")):
            average = table.read(place, SCORE) if table.has_numbers(place) else np.nan
            if np.mean((average < low) | (average > high)) > 0.2:
                return False
    return True


def _check_alike(table: Table, heads: pd.Index, grid: np.ndarray) -> None:
    """Stop at a column of bitrates or sizes among the votes."""
    low, high = np.fmin.reduce(grid), np.fmax.reduce(grid)
    usual = np.nanquantile(np.maximum(abs(low), abs(high)), 0.5, method="lower")
    if (odd := high > 4 * max(usual, 1)).any():
        raise Refusal(
            f"{table.name}, column {quoted(heads[odd.argmax()])}: {high[odd.argmax()]:g} is far "
            "above the other votes. Correct it, remove the column, or state the scale."
        )


def _check_scale(table: Table, place: int, scores: np.ndarray, layout: Layout) -> None:
    low, high = layout.scale or WIDEST_SCALE
    problem = f"is outside the scale {low:g} to {high:g}. Correct the vote or the scale"
    table.refuse_any(place, (scores < low) | (scores > high), problem)


def _joined_names(labels: pd.DataFrame) -> pd.Series:
    names = labels["content"].astype(str) + "/" + labels["condition"].astype(str)
    return names.astype("category")


def _finished(table: Table, votes: pd.DataFrame, warnings: list[str]) -> VoteFile:
    if votes.empty:
        raise Refusal(f"{table.name} holds no scores. Check that it is the right file.")
    order = ["rater", "stimulus", "score"]
    order += [c for c in ("content", "condition") if c in votes and (votes[c] != "").any()]
    return VoteFile(votes[order], warnings=warnings).with_spelling_checked()
