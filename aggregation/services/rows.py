"""Store a large table without holding up raters, whose votes wait for each SQLite transaction."""

import gc
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from django.db.models import Model

from common.database.statements import insert

if TYPE_CHECKING:
    import pandas as pd

ROWS_PER_TRANSACTION = 2000

Writing = Callable[[], AbstractContextManager[Any]]


def insert_in_steps(
    writing: Writing, model: type[Model], table: "pd.DataFrame", **shared: Any
) -> None:
    """The columns are named like the model's fields. Others can read each step once it is in."""
    for start in range(0, len(table), ROWS_PER_TRANSACTION):
        step = table.iloc[start : start + ROWS_PER_TRANSACTION].astype(object)
        records: Any = step.where(step.notna(), None).to_dict("records")
        rows = [model(**record, **shared) for record in records]
        gc.disable()  # A full collection would hold the lock five times as long as the rows do.
        try:
            with writing():
                insert(rows)
        finally:
            gc.enable()
