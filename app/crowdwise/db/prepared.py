"""Statements that SQLAlchemy compiles once, and the driver then runs by itself.

A task and its answer take some twenty small steps, and SQLAlchemy's work on each execution
costs more than the database's does. Anything that runs less often has no need of this.
"""

import re
from collections import namedtuple
from collections.abc import Callable, Sequence
from functools import cache
from itertools import accumulate
from typing import Any, Generic, NamedTuple, TypeVar, cast

from sqlalchemy import (
    Boolean,
    Connection,
    Dialect,
)
from sqlalchemy.exc import DBAPIError
from sqlalchemy.types import TypeEngine

Found = TypeVar("Found")
Convert = Callable[[Any], Any]


class DriverErrors:
    """Makes the driver's errors in this block leave as SQLAlchemy's."""

    def __init__(self, db: Connection) -> None:
        self._db = db

    def __enter__(self) -> None:
        # Ending the transaction is also how SQLAlchemy learns of a lost connection.
        if not self._db.in_transaction():
            self._db.begin()

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        dialect = self._db.dialect
        if error and isinstance(error, base := dialect.loaded_dbapi.Error):
            raise DBAPIError.instance(None, None, error, base, dialect=dialect) from error


def to_driver(kind: TypeEngine[Any], dialect: Dialect) -> Convert | None:
    # Both drivers take Python's own booleans.
    return None if isinstance(kind, Boolean) else kind.dialect_impl(dialect).bind_processor(dialect)


class Write(NamedTuple):
    """An insert or an update that is yet to be run."""

    statement: "Prepared[None]"
    values: dict[str, Any]

    def run(self, db: Connection) -> None:
        self.statement.run(db, **self.values)


class Prepared(Generic[Found]):
    """A row is a named tuple. A list of ids goes in by `among`, since the SQL must not vary.

    Writes given `beside` a statement share its round trip to PostgreSQL, where they become one
    statement. So none may depend on another's effect, and each must be to a table of its own.
    """

    def __init__(self, statement: Any) -> None:
        self._statement = statement
        self._forms: dict[tuple[str, ...], _Form] = {}

    def every(self, db: Connection, /, *beside: Write, **values: Any) -> list[Found]:
        form = self._form(db, values)
        with DriverErrors(db):
            return form.fetch(self._execute(db, form, values, beside))

    def first(self, db: Connection, /, *beside: Write, **values: Any) -> Found | None:
        return next(iter(self.every(db, *beside, **values)), None)

    def scalars(self, db: Connection, /, **values: Any) -> list[Any]:
        return [row[0] for row in cast(list[Sequence[Any]], self.every(db, **values))]

    def run(self, db: Connection, /, *beside: Write, **values: Any) -> Any:
        """An insert or an update sets the columns that are among `values`. Gives the cursor."""
        with DriverErrors(db):
            return self._execute(db, self._form(db, values), values, beside)

    def _form(self, db: Connection, values: dict[str, Any]) -> "_Form":
        key = (db.dialect.name, *values)
        if key not in self._forms:
            self._forms[key] = _Form(self._statement, db.dialect, list(values))
        return self._forms[key]

    @staticmethod
    def _execute(
        db: Connection, form: "_Form", values: dict[str, Any], beside: Sequence[Write]
    ) -> Any:
        steps = [*((w.statement._form(db, w.values), w.values) for w in beside), (form, values)]
        tables = [each.writes_to for each, _ in steps]
        if len(set(tables)) < len(tables):
            # Of two changes to one row, PostgreSQL would make one and say nothing.
            raise ValueError(f"one statement may write to a table only once: {tables}")
        if db.dialect.name == "sqlite":
            cursor = db.connection.cursor()
            for each, given in steps:
                cursor.execute(each.sql, each.parameters(given))
            return cursor
        sql = _as_one(*(each for each, _ in steps))
        # psycopg keeps a statement's adapters with the cursor that last ran it.
        if (raw := db.info.get(sql)) is None:
            raw = db.info[sql] = db.dialect.loaded_dbapi.RawCursor(db.connection.driver_connection)
        parameters = [value for each, given in steps for value in each.parameters(given)]
        return raw.execute(sql, parameters, binary=True)


class _Form:
    """A statement for one database and one set of parameters."""

    def __init__(self, statement: Any, dialect: Dialect, given: list[str]) -> None:
        # PostgreSQL's own placeholders spare psycopg rewriting the SQL at each call.
        speaker = dialect if dialect.positional else type(dialect)(paramstyle="numeric_dollar")  # type: ignore[call-arg]
        compiled = statement.compile(dialect=speaker, column_keys=given)
        self.sql: str = compiled.string
        self.positions: list[str] = compiled.positiontup
        self.writes_to: str | None = statement.table.name if statement.is_dml else None
        binds = {name: bind for bind, name in compiled.bind_names.items()}
        self._fixed = {name: bind.value for name, bind in binds.items() if not bind.required}
        self._defaults = {column.key: column.default for column in compiled.insert_prefetch}
        self._writers = _present({name: to_driver(b.type, dialect) for name, b in binds.items()})
        self._dialect = dialect
        self._columns = list(statement.exported_columns)
        self._record: Any = namedtuple("Row", statement.exported_columns.keys(), rename=True)  # type: ignore[misc]
        self._readers: list[tuple[int, Convert]] | None = None

    def parameters(self, given: dict[str, Any]) -> list[Any]:
        values = self._fixed | given
        for name, default in self._defaults.items():
            values[name] = default_value(default)
        for name, convert in self._writers:
            values[name] = convert(values[name])
        return [values[name] for name in self.positions]

    def fetch(self, cursor: Any) -> list[Any]:
        if self._readers is None:
            # How a value is read can depend on the type that the database says it has.
            self._readers = _present(
                {
                    at: column.type.dialect_impl(self._dialect).result_processor(
                        self._dialect, cursor.description[at][1]
                    )
                    for at, column in enumerate(self._columns)
                }
            )
        if not self._readers:
            return list(map(self._record._make, cursor.fetchall()))
        found = []
        for row in map(list, cursor.fetchall()):
            for at, convert in self._readers:
                row[at] = convert(row[at])
            found.append(self._record._make(row))
        return found


@cache
def _as_one(*forms: _Form) -> str:
    """For PostgreSQL: the last statement, with the others in its WITH clause."""
    starts = accumulate((len(form.positions) for form in forms), initial=0)
    *writes, last = map(_renumbered, (form.sql for form in forms), starts)
    clauses = ", ".join(f"write_{number} AS ({sql})" for number, sql in enumerate(writes))
    return f"WITH {clauses} {last}" if writes else last


def _renumbered(sql: str, start: int) -> str:
    return re.sub(r"\$(\d+)", lambda mark: f"${start + int(mark[1])}", sql)


def default_value(default: Any) -> Any:
    """Of a column's `default`."""
    return default.arg(None) if default.is_callable else default.arg


def _present(converters: dict[Found, Convert | None]) -> list[tuple[Found, Convert]]:
    return [(key, convert) for key, convert in converters.items() if convert]
