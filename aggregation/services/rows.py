"""Store a large table as rows of a model."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from django.db.models import Model

from common.database.steps import Writing, insert_in_steps

if TYPE_CHECKING:
    import pandas as pd

ROWS_PER_TRANSACTION = 2000


def insert_table(
    writing: Writing, model: type[Model], table: "pd.DataFrame", **shared: Any
) -> None:
    """The columns are named like the model's fields."""
    rows = (model(**record, **shared) for record in _records(table))
    insert_in_steps(writing, rows, ROWS_PER_TRANSACTION)


def _records(table: "pd.DataFrame") -> Iterator[Any]:
    for start in range(0, len(table), ROWS_PER_TRANSACTION):
        part = table.iloc[start : start + ROWS_PER_TRANSACTION].astype(object)
        yield from part.where(part.notna(), None).to_dict("records")
