"""Let the threads of a process share one SQLite commit, and so one wait for the disk."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from django.db import connection, transaction

Outcome = TypeVar("Outcome")

_waiting: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
_leading = threading.Lock()


def commit_with_others(write: Callable[[], Outcome]) -> Outcome:
    """Run a short write in a transaction, perhaps on another thread. Returns once it is on disk.

    If one write of a group raises, all are undone and all raise. So it suits only writes that
    refuse nothing, and that their sender can repeat.
    """
    if connection.in_atomic_block:
        with transaction.atomic():
            return write()
    outcome: Future[Outcome] = Future()
    _waiting.append((write, outcome))
    with _leading:
        if not outcome.done():
            _commit_waiting()
    return outcome.result()


def _commit_waiting() -> None:
    group = [_waiting.popleft()]
    try:
        with transaction.atomic():
            # Those who came during the wait for the database join in.
            group += [_waiting.popleft() for _ in range(len(_waiting))]
            results = [write() for write, _ in group]
    except BaseException as error:
        for _, outcome in [*group, *(_waiting.popleft() for _ in range(len(_waiting)))]:
            outcome.set_exception(error)
    else:
        for (_, outcome), result in zip(group, results, strict=True):
            outcome.set_result(result)
