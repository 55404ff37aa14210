"""Writes of many rows, given by column, in the quickest way that each database has."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, cast

from sqlalchemy import JSON, Connection, Double, Table

from crowdwise.db.prepared import DriverErrors, to_driver
from crowdwise.db.tables import Base

Columns = Mapping[str, Sequence[Any]]

# For fewer rows, a statement of their own would cost SQLite more than it saves.
_FEW = 20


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
    """The rows are numbered in this order.

    Most columns of new rows are alike in all. Such a value is handed over once, not for each row.
    """
    table, (first, *_) = cast(Table, model.__table__), columns
    if not (count := len(columns[first])):
        return
    usual = {name: [value] * count for name, value in defaults(model).items()}
    columns = usual | dict(columns)
    alike = {
        name: values[:1]
        for name, values in columns.items()
        if name != first and _is_alike(table, name, values)
    }
    own = {name: values for name, values in columns.items() if name not in alike}
    start = f"INSERT INTO {table.name} ({', '.join(_quoted(db, alike | own))})"
    shared = [value for [value] in _for_driver(db, table, alike)]
    with DriverErrors(db):
        cursor: Any = db.connection.cursor()
        if db.dialect.name == "sqlite":
            literals = [cursor.execute("SELECT quote(?)", [x]).fetchone()[0] for x in shared]
            values = ", ".join([*literals, *"?" * len(own)])
            cursor.executemany(
                f"{start} VALUES ({values})", zip(*_for_driver(db, table, own), strict=True)
            )
            return
        values = ", ".join([*(f"%b::{kind}" for kind in _kinds(db, table, alike)), "*"])
        cursor.execute(
            f"{start} SELECT {values} FROM {_unnested(db, table, own)}",
            [*shared, *_arrays(db, table, own)],
        )


def _is_alike(table: Table, name: str, values: Sequence[Any]) -> bool:
    # In JSON, Python's equal values 1 and True differ.
    worth_it = len(values) > _FEW and not isinstance(table.c[name].type, JSON)
    return (worth_it or values[0] is None) and values.count(values[0]) == len(values)


def _arrays(db: Connection, table: Table, columns: Columns) -> Iterator[list[Any]]:
    for name, values in zip(columns, _for_driver(db, table, columns), strict=True):
        # psycopg refuses a list that mixes whole numbers with others.
        is_real = isinstance(table.c[name].type, Double)
        yield [x if x is None else float(x) for x in values] if is_real else list(values)


def _kinds(db: Connection, table: Table, names: Iterable[str]) -> list[str]:
    return [table.c[name].type.compile(db.dialect) for name in names]


def _unnested(db: Connection, table: Table, names: Iterable[str]) -> str:
    return f"unnest({', '.join(f'%b::{kind}[]' for kind in _kinds(db, table, names))})"


def update(db: Connection, model: type[Base], ids: Sequence[int], columns: Columns) -> None:
    table, names = cast(Table, model.__table__), _quoted(db, columns)
    if not ids:
        return
    with DriverErrors(db):
        cursor: Any = db.connection.cursor()
        if db.dialect.name == "sqlite":
            changes = ", ".join(f"{name} = ?" for name in names)
            changed = zip(*_for_driver(db, table, columns), ids, strict=True)
            cursor.executemany(f"UPDATE {table.name} SET {changes} WHERE id = ?", changed)
            return
        changes = ", ".join(f"{name} = new.{name}" for name in names)
        cursor.execute(
            f"UPDATE {table.name} SET {changes} FROM {_unnested(db, table, [*columns, 'id'])} "
            f"AS new ({', '.join(names)}, id) WHERE {table.name}.id = new.id",
            [*_arrays(db, table, columns), list(ids)],
        )
