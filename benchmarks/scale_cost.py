"""What a piece of work costs: its time, its queries and its longest transaction."""

import time
from contextlib import contextmanager

from django.db import connection, transaction

# SQLite works in this process, so CPU time counts all of it, whatever else the machine does.
clock = time.process_time if connection.vendor == "sqlite" else time.perf_counter


@contextmanager
def counted():
    cost, began = {"queries": 0, "write_ms": 0}, []

    def ended():
        cost["write_ms"] = max(cost["write_ms"], 1000 * (clock() - began.pop()))

    def count(execute, *query):
        cost["queries"] += 1
        if connection.in_atomic_block and not began:
            began.append(clock())
            transaction.on_commit(ended)
        return execute(*query)

    start = clock()
    with connection.execute_wrapper(count):
        yield cost
    cost["ms"] = 1000 * (clock() - start)
