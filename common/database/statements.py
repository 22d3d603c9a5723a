"""Statements for the few queries of every vote. The ORM takes longer to build one than to run it.

Columns and conversions come from the models, so a change to a model needs none here.
"""

from collections.abc import Sequence
from functools import cache
from itertools import islice
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Model

Row = TypeVar("Row", bound=Model)


def _database() -> Any:
    """One of this package's engines, which Django's own type does not describe."""
    return connections[DEFAULT_DB_ALIAS]


def fetch(model: type[Row], *related: str, **keys: int) -> Row | None:
    """`model._base_manager.select_related(*related).filter(**keys).first()`, for a unique row."""
    database = _database()
    sql, compiler, converters, parts = _select(database.vendor, model, related, tuple(keys))
    with database.prepared_cursor() as cursor:
        cursor.execute(sql, tuple(keys.values()))
        if not (rows := cursor.fetchall()):
            return None
    values = iter(next(compiler.apply_converters(rows, converters)))
    row, *others = (
        part.from_db(DEFAULT_DB_ALIAS, names, list(islice(values, len(names))))
        for part, names in parts
    )
    for name, other in zip(related, others, strict=True):
        row._state.fields_cache[name] = other if other.pk is not None else None
    return row


@cache
def _select(vendor: str, model: Any, related: tuple[str, ...], keys: tuple[str, ...]) -> Any:
    models = {"": model} | {f"{n}__": model._meta.get_field(n).related_model for n in related}
    parts = [(one, [f.attname for f in one._meta.concrete_fields]) for one in models.values()]
    paths = [path + name for path, (_, names) in zip(models, parts, strict=True) for name in names]
    rows = model._base_manager.values_list(*paths)
    for key in keys:
        rows = rows.filter(**{key: 1})
    compiler = rows.query.get_compiler(DEFAULT_DB_ALIAS)
    sql, _ = compiler.as_sql()
    return sql, compiler, compiler.get_converters([one[0] for one in compiler.select]), parts


def update(model: type[Model], where: dict[str, Any], **changes: Any) -> int:
    """`model._base_manager.filter(**where).update(**changes)`, for plain values."""
    database, meta = _database(), model._meta
    given: Any = [
        (meta.get_field(name), value) for name, value in (*changes.items(), *where.items())
    ]
    terms = [f'"{field.column}" = %s' for field, _ in given]
    assignments, conditions = ", ".join(terms[: len(changes)]), " AND ".join(terms[len(changes) :])
    with database.prepared_cursor() as cursor:
        cursor.execute(
            f'UPDATE "{meta.db_table}" SET {assignments} WHERE {conditions}',
            [field.get_db_prep_save(value, database) for field, value in given],
        )
        return cursor.rowcount


def insert(rows: Sequence[Model]) -> None:
    """`bulk_create` for rows of one model, without reading back their ids."""
    if not rows:
        return
    database, meta = _database(), rows[0]._meta
    fields = [field for field in meta.concrete_fields if not field.primary_key]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    sql = f'INSERT INTO "{meta.db_table}" ({columns}) VALUES ({", ".join(["%s"] * len(fields))})'
    values = [[f.get_db_prep_save(f.pre_save(row, True), database) for f in fields] for row in rows]
    with database.prepared_cursor() as cursor:
        if len(values) == 1:  # psycopg's pipeline costs more than one row does.
            cursor.execute(sql, values[0])
        else:
            cursor.executemany(sql, values)
