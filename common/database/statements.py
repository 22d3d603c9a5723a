"""Statements for the few queries of every vote. The ORM takes longer to build one than to run it.

Columns and conversions come from the models, so a change to a model needs none here.
"""

from collections.abc import Sequence
from functools import cache
from itertools import islice
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Model
from django.db.models.base import ModelState

from common.database.groups import commit_with_others

Row = TypeVar("Row", bound=Model)
Names = tuple[str, ...]
Statement = tuple[str, list[Any]]


def _database() -> Any:
    """One of this package's engines, which Django's own type does not describe."""
    return connections[DEFAULT_DB_ALIAS]


def fetch(model: type[Row], *related: str, only: Names = (), **keys: int) -> Row | None:
    """The row with these unique keys, as `fetch_all` gives it."""
    return next(iter(fetch_all(model, *related, only=only, **keys)), None)


def fetch_all(model: type[Row], *related: str, only: Names = (), **keys: int) -> list[Row]:
    """`model._base_manager.select_related(*related).only(*only).filter(**keys)`, in no order.

    A nested relation is named after the one that leads to it.
    """
    database = _database()
    sql, compiler, converters, parts = _select(database.vendor, model, related, only, tuple(keys))
    with database.prepared_cursor() as cursor:
        cursor.execute(sql, tuple(keys.values()))
        rows = cursor.fetchall()
    found = []
    for values in map(iter, compiler.apply_converters(rows, converters)):
        built: dict[str, Any] = {}
        for path, part, names in parts:
            row = _instance(part, dict(zip(names, islice(values, len(names)), strict=True)))
            built[path] = row
            parent, _, name = path.rpartition("__")
            if path and (holder := built[parent]):
                holder._state.fields_cache[name] = row
        found.append(built[""])
    return found


def _instance(model: Any, values: dict[str, Any]) -> Any:
    """As unpickling makes one. `from_db` sets each field singly, and sends two signals."""
    if values["id"] is None:
        return None
    row = model.__new__(model)
    row._state = ModelState()
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    row.__dict__.update(values)
    return row


@cache
def _select(vendor: str, model: Any, related: Names, only: Names, keys: Names) -> Any:
    models, parts, columns = {"": model}, [], []
    for path in related:
        parent, _, name = path.rpartition("__")
        models[path] = models[parent]._meta.get_field(name).related_model
    for path, part in models.items():
        prefix = path and f"{path}__"
        names = [
            field.attname
            for field in part._meta.concrete_fields
            if not only or field.primary_key or prefix + field.name in only + related
        ]
        parts.append((path, part, names))
        columns += [prefix + name for name in names]
    rows = model._base_manager.values_list(*columns).order_by()
    for key in keys:
        rows = rows.filter(**{key: 1})
    compiler = rows.query.get_compiler(DEFAULT_DB_ALIAS)
    sql, _ = compiler.as_sql()
    return sql, compiler, compiler.get_converters([one[0] for one in compiler.select]), parts


def update(model: type[Model], where: dict[str, Any], **changes: Any) -> int:
    """`model._base_manager.filter(**where).update(**changes)`, for plain values."""
    return _execute(*_update(model, where, changes))


def insert(rows: Sequence[Model]) -> None:
    """`bulk_create` for rows of one model, without reading back their ids."""
    if rows:
        into, marks, values = _insert(rows)
        with _database().prepared_cursor() as cursor:
            cursor.executemany(f"{into} VALUES ({marks})", values)


def update_and_insert(
    model: type[Model], where: dict[str, Any], changes: dict[str, Any], row: Model
) -> bool:
    """Insert `row` if the update finds its one row, and say whether it did. It is atomic."""
    if _database().vendor == "postgresql":
        # One statement needs no transaction around it, and so saves three round trips.
        sql, given = _update(model, where, changes)
        into, marks, [values] = _insert([row])
        both = f"WITH updated AS ({sql} RETURNING 1) {into} SELECT {marks} FROM updated"
        return bool(_execute(both, given + values))

    def write() -> bool:
        if updated := update(model, where, **changes):
            insert([row])
        return bool(updated)

    return commit_with_others(write)


def _execute(sql: str, values: list[Any]) -> int:
    with _database().prepared_cursor() as cursor:
        cursor.execute(sql, values)
        return cursor.rowcount


def _update(model: type[Model], where: dict[str, Any], changes: dict[str, Any]) -> Statement:
    database, meta = _database(), model._meta
    given: Any = [
        (meta.get_field(name), value) for name, value in (*changes.items(), *where.items())
    ]
    terms = [f'"{field.column}" = %s' for field, _ in given]
    assignments, conditions = ", ".join(terms[: len(changes)]), " AND ".join(terms[len(changes) :])
    sql = f'UPDATE "{meta.db_table}" SET {assignments} WHERE {conditions}'
    return sql, [field.get_db_prep_save(value, database) for field, value in given]


def _insert(rows: Sequence[Model]) -> tuple[str, str, list[list[Any]]]:
    database, meta = _database(), rows[0]._meta
    fields = [field for field in meta.concrete_fields if not field.primary_key]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    values = [[f.get_db_prep_save(f.pre_save(row, True), database) for f in fields] for row in rows]
    return f'INSERT INTO "{meta.db_table}" ({columns})', ", ".join(["%s"] * len(fields)), values
