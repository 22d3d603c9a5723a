"""The database as one SQLite file, whichever engine it lives in."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from django.apps import apps
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS as LIVE
from django.db import connection, connections, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model

from common.refusal import Refusal

SNAPSHOT = "snapshot"
BATCH = 5000


def take_snapshot(path: Path) -> None:
    """Copy one instant of the database, while others go on writing to it."""
    if connection.vendor == "sqlite":
        connection.cursor().execute("VACUUM INTO %s", [str(path)])
        return
    with _opened(path), transaction.atomic():
        connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        _replace_rows(source=LIVE, target=SNAPSHOT)


def load_snapshot(path: Path) -> None:
    """Replace every row with the snapshot's. The file is first migrated in place."""
    with _opened(path):
        _replace_rows(source=SNAPSHOT, target=LIVE)


@contextmanager
def _opened(path: Path) -> Iterator[None]:
    sqlite = {"ENGINE": "django.db.backends.sqlite3", "NAME": str(path)}
    connections.settings[SNAPSHOT] = connections.configure_settings({LIVE: sqlite})[LIVE]
    try:
        loader = MigrationLoader(connections[SNAPSHOT])
        if set(loader.applied_migrations) - set(loader.disk_migrations):
            raise Refusal("A later version of Nitjury made this backup. Upgrade, then restore it.")
        call_command("migrate", database=SNAPSHOT, verbosity=0, skip_checks=True)
        yield
    finally:
        connections[SNAPSHOT].close()
        del connections[SNAPSHOT], connections.settings[SNAPSHOT]


def _replace_rows(*, source: str, target: str) -> None:
    models = [m for m in apps.get_models(include_auto_created=True) if not m._meta.proxy]
    operations = connections[target].ops
    # Both engines check foreign keys at the commit, so the order of the tables does not matter.
    with transaction.atomic(target), connections[target].cursor() as cursor:
        for statement in operations.sql_flush(no_style(), [m._meta.db_table for m in models]):
            cursor.execute(statement)
        for model in models:
            _copy_table(model, source, target)
        for statement in operations.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)


def _copy_table(model: type[Model], source: str, target: str) -> None:
    """Insert plainly: saving instances would stamp them with the present time."""
    into, fields = connections[target], model._meta.concrete_fields
    quoted = into.ops.quote_name
    insert = (
        f"INSERT INTO {quoted(model._meta.db_table)} "
        f"({', '.join(quoted(str(field.column)) for field in fields)}) "
        f"VALUES ({', '.join(['%s'] * len(fields))})"
    )
    stored = model._base_manager.using(source).order_by()
    rows = stored.values_list(*(field.attname for field in fields)).iterator(BATCH)
    with into.cursor() as cursor:
        while batch := list(islice(rows, BATCH)):
            values = [
                [
                    field.get_db_prep_save(value, into)
                    for field, value in zip(fields, row, strict=True)
                ]
                for row in batch
            ]
            cursor.executemany(insert, values)
