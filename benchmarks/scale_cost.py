"""What a piece of work costs: its CPU time, its queries and its longest transaction."""

import time
from contextlib import contextmanager
from functools import cache

import psutil
from django.db import connection, transaction


@cache
def database_process():
    with connection.cursor() as cursor:
        cursor.execute("SET max_parallel_workers_per_gather = 0")  # So one process does it all.
        cursor.execute("SELECT pg_backend_pid()")
        return psutil.Process(cursor.fetchone()[0])


def clock():
    """CPU seconds of this process and its database, whatever else the machine does."""
    apart = database_process().cpu_times()[:2] if connection.vendor == "postgresql" else ()
    return time.process_time() + sum(apart)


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
