"""Tables of pairwise comparisons, in Nitjury's columns or in those of pwcmp's examples."""

from dataclasses import replace

import numpy as np
import pandas as pd

from aggregation.core.files.layout import CONTENT, RATER, Layout, VoteFile
from common.tables import Column
from common.tables.columns import header_key
from common.tables.table import Table

TIE = "tie"
ONE_CONTENT = "all"

FIRST = Column("condition_a", ("condition 1", "cond a", "cond 1", "dist type 1"), "category")
SECOND = Column("condition_b", ("condition 2", "cond b", "cond 2", "dist type 2"), "category")
LEVELS = [Column(f"dist level {side}", kind="category", optional=True) for side in (1, 2)]
FIRST_CHOSEN = ("is a selected", "selected a", "a selected")
WINNER = Column(
    "winner",
    (*FIRST_CHOSEN, "selected", "selection", "choice", "chosen", "preferred"),
    "category",
)
GRADE = Column("score", kind="number")

# The first condition's share of the answer, in each way that tables spell it.
TIES = dict.fromkeys((TIE, "draw", "equal", "same", "no preference", "="), 0.5)
SIDES = {"a": 1, "b": 0, "left": 1, "right": 0, "first": 1, "second": 0} | TIES
PLACES = {"1": 1, "2": 0} | TIES
FLAGS = {"1": 1, "0": 0, "0.5": 0.5, "true": 1, "false": 0} | TIES


def columns(layout: Layout) -> list[Column]:
    usual = (RATER, replace(CONTENT, blanks=False), FIRST, SECOND, WINNER)
    return [column.headed(getattr(layout, column.name)) for column in usual]


def holds_pairs(table: Table, layout: Layout) -> bool:
    return bool(layout.winner) or None not in map(table.find, columns(layout)[2:4])


def read(table: Table, layout: Layout) -> VoteFile:
    wanted = columns(layout)
    graded = not layout.winner and table.find(WINNER) is None and table.find(GRADE) is not None
    if graded:
        wanted[-1] = GRADE
    if missing := [c for c in wanted if not c.optional and table.find(c) is None]:
        option = missing[0].name.replace("_", "-")
        table.refuse_missing(missing, f"Rename it, or give --{option}-column")
    rows = table.select([*wanted, *LEVELS])
    first, second = rows["condition_a"].astype(str), rows["condition_b"].astype(str)
    if all(level.name in rows for level in LEVELS):
        first += "_" + rows[LEVELS[0].name].astype(str)
        second += "_" + rows[LEVELS[1].name].astype(str)
    votes = pd.DataFrame(
        {
            "rater": rows["rater"],
            "content": rows.get("content", ONE_CONTENT),
            "condition_a": first,
            "condition_b": second,
        }
    )
    if graded:
        votes["score"] = rows["score"]
    else:
        share = _first_share(table, table.find(wanted[-1]) or 0, rows["winner"], first, second)
        votes["winner"] = first.where(share == 1, second).where(share != 0.5, TIE)
    warnings = []
    if (itself := first == second).any():
        warnings.append(
            f"Rows that compare a condition with itself were left out: {itself.sum():,}, "
            f"from row {itself.idxmax()}."
        )
    return VoteFile(votes[~itself], warnings=warnings).with_spelling_checked()


def _first_share(
    table: Table, place: int, answers: pd.Series, first: pd.Series, second: pd.Series
) -> np.ndarray:
    """Read the whole column in one spelling: the one that explains the most rows."""
    text = answers.astype(str)
    words = text.str.lower()
    plain = answers.map(_plain_word).astype(str)
    if header_key(table.header[place]) in map(header_key, FIRST_CHOSEN):
        readings, expected = [plain.map(FLAGS)], "is not 1, 0 or 0.5. Correct it"
    else:
        by_name = np.select(
            [
                text == first,
                text == second,
                words == first.str.lower(),
                words == second.str.lower(),
            ],
            [1, 0, 1, 0],
            words.map(TIES).astype(float),
        )
        # A column of 0 and 1 under any other header could name either side, so it is refused.
        readings = [pd.Series(by_name), words.map(SIDES), plain.map(PLACES)]
        expected = (
            "is neither of the row's conditions, nor “tie”. Correct it, or name the column "
            "is_A_selected if 1 means the first and 0 the second"
        )
    share = max(readings, key=lambda reading: reading.notna().sum()).to_numpy(dtype=float)
    table.refuse_any(place, np.isnan(share), expected)
    return share


def _plain_word(answer: str) -> str:
    try:
        return f"{float(answer.replace(',', '.')):g}"
    except ValueError:
        return answer.lower()
