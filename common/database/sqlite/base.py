"""SQLite, with transactions that wait their turn.

SQLite's own wait sleeps for up to 100 ms between tries, so under load the database stands idle
while some writers starve. These locks only set the order: SQLite's lock still guards the data.
"""

import threading
from contextlib import ExitStack
from typing import Any

from django.db import OperationalError
from django.db.backends.sqlite3 import base
from django.db.backends.utils import CursorWrapper

from common.locks import file_lock

_threads: dict[str, threading.Lock] = {}


class DatabaseWrapper(base.DatabaseWrapper):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._turn = ExitStack()

    def prepared_cursor(self) -> CursorWrapper:
        """Python's sqlite3 keeps its statements prepared by itself."""
        return self.cursor()

    def _start_transaction_under_autocommit(self) -> None:
        name, seconds = self.settings_dict["NAME"], self.settings_dict["OPTIONS"]["timeout"]
        threads = _threads.setdefault(str(name), threading.Lock())
        if not threads.acquire(timeout=seconds):
            raise OperationalError("database is locked")
        with ExitStack() as turn:
            turn.callback(threads.release)
            # Whoever is next holds a lock of its own, so a job's loop cannot cut in again.
            with file_lock(f"{name}-next"):
                turn.enter_context(file_lock(f"{name}-writer"))
            super()._start_transaction_under_autocommit()  # type: ignore[misc]
            self._turn = turn.pop_all()

    def _commit(self) -> None:
        with self._turn:
            super()._commit()  # type: ignore[misc]

    def _rollback(self) -> None:
        with self._turn:
            super()._rollback()  # type: ignore[misc]

    def _close(self) -> None:
        with self._turn:
            super()._close()  # type: ignore[misc]
