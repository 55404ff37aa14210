"""Writes of many rows, given by column, in the quickest way that each database has."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, cast

from sqlalchemy import Connection, Table

from crowdwise.db.prepared import DriverErrors, to_driver
from crowdwise.db.tables import Base

Columns = Mapping[str, Sequence[Any]]


@cache
def _makers(model: type[Base]) -> dict[str, Any]:
    return {c.key: c.default.arg for c in model.__table__.c if c.default is not None}


def defaults(model: type[Base]) -> dict[str, Any]:
    """Those that the database does not fill in by itself."""
    return {name: each(None) if callable(each) else each for name, each in _makers(model).items()}


def _for_driver(db: Connection, table: Table, columns: Columns) -> Iterator[Sequence[Any]]:
    for name, values in columns.items():
        convert = to_driver(table.c[name].type, db.dialect)
        yield list(map(convert, values)) if convert else values


def _quoted(db: Connection, columns: Columns) -> list[str]:
    return [db.dialect.identifier_preparer.quote(name) for name in columns]


def insert(db: Connection, model: type[Base], columns: Columns) -> None:
    """The rows are numbered in this order."""
    table, count = cast(Table, model.__table__), len(next(iter(columns.values())))
    if not count:
        return
    usual = {name: [value] for name, value in defaults(model).items() if name not in columns}
    names = ", ".join(_quoted(db, {**columns, **usual}))
    repeated = [list(value) * count for value in _for_driver(db, table, usual)]
    new_rows = zip(*_for_driver(db, table, columns), *repeated, strict=True)
    with DriverErrors(db):
        cursor: Any = db.connection.cursor()
        if db.dialect.name == "sqlite":
            marks = ", ".join("?" * (len(columns) + len(usual)))
            cursor.executemany(f"INSERT INTO {table.name} ({names}) VALUES ({marks})", new_rows)
            return
        with cursor.copy(f"COPY {table.name} ({names}) FROM STDIN") as copy:
            for row in new_rows:
                copy.write_row(row)


def update(db: Connection, model: type[Base], ids: Sequence[int], columns: Columns) -> None:
    table, names = cast(Table, model.__table__), _quoted(db, columns)
    if not ids:
        return
    values = list(_for_driver(db, table, columns))
    with DriverErrors(db):
        cursor: Any = db.connection.cursor()
        if db.dialect.name == "sqlite":
            changes = ", ".join(f"{name} = ?" for name in names)
            changed = zip(*values, ids, strict=True)
            cursor.executemany(f"UPDATE {table.name} SET {changes} WHERE id = ?", changed)
            return
        changes = ", ".join(f"{name} = new.{name}" for name in names)
        kinds = [table.c[name].type.compile(db.dialect) for name in [*columns, "id"]]
        arrays = ", ".join(f"%b::{kind}[]" for kind in kinds)
        cursor.execute(
            f"UPDATE {table.name} SET {changes} FROM unnest({arrays}) "
            f"AS new ({', '.join(names)}, id) WHERE {table.name}.id = new.id",
            [*map(list, values), list(ids)],
        )
