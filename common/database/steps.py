"""Write much without holding up raters, whose votes wait for each SQLite transaction."""

import gc
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from itertools import islice
from typing import Any

from django.db.models import Model

from common.database.statements import insert

# Opens one transaction: `transaction.atomic`, or a job's `run.writing`.
Writing = Callable[[], AbstractContextManager[Any]]


def insert_in_steps(writing: Writing, rows: Iterable[Model], at_once: int) -> None:
    """Each step is built outside its transaction, and others can read it once it is in."""
    waiting = iter(rows)
    while step := list(islice(waiting, at_once)):
        gc.disable()  # A full collection would hold the lock five times as long as the rows do.
        try:
            with writing():
                insert(step)
        finally:
            gc.enable()
