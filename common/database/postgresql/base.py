"""PostgreSQL, with less planning and fewer round trips for each vote."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db.backends.postgresql import base
from django.db.backends.utils import CursorWrapper

# A restart takes longer than this, so requests fail only while the server is away, as they must.
TRUSTED_SECONDS = 0.5


class DatabaseWrapper(base.DatabaseWrapper):
    _checked_at = float("-inf")

    def close_if_health_check_failed(self) -> None:
        """Django would ask before every request, and so double the queries of a short one."""
        if not self.health_check_done and time.monotonic() - self._checked_at > TRUSTED_SECONDS:
            super().close_if_health_check_failed()
            self._checked_at = time.monotonic()
        self.health_check_done = True

    @contextmanager
    def prepared_cursor(self) -> Iterator[CursorWrapper]:
        """The server plans each of its statements once. The ORM's queries are not affected."""
        self.close_if_health_check_failed()
        self.ensure_connection()
        connection = self.connection
        usual = connection.cursor_factory, connection.prepare_threshold
        connection.cursor_factory, connection.prepare_threshold = base.ServerBindingCursor, 0
        try:
            with self.cursor() as cursor:
                yield cursor
        finally:
            connection.cursor_factory, connection.prepare_threshold = usual
