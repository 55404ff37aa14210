"""Statements that SQLAlchemy compiles once, and the driver then runs by itself.

A task and its answer take some twenty small steps, and SQLAlchemy's work on each execution
costs more than the database's does. Anything that runs less often has no need of this.
"""

import re
from collections import namedtuple
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import accumulate
from typing import Any, Generic, NamedTuple, TypeVar, cast

from sqlalchemy import BindParameter, Boolean, Connection, Dialect, exc
from sqlalchemy.dialects import sqlite
from sqlalchemy.sql import visitors
from sqlalchemy.types import TypeEngine

Found = TypeVar("Found")
Convert = Callable[[Any], Any]

# Each driver has these classes too, under the same names (PEP 249).
_ERRORS = (
    *(exc.IntegrityError, exc.OperationalError, exc.DataError, exc.ProgrammingError),
    *(exc.InternalError, exc.NotSupportedError, exc.InterfaceError, exc.DatabaseError),
)
_PLACEHOLDER = re.compile(r"%\((\w+)\)s")


class DriverErrors:
    """Makes the driver's errors in this block leave as SQLAlchemy's."""

    def __init__(self, db: Connection) -> None:
        self._db = db

    def __enter__(self) -> None:
        # Ending the transaction is also how SQLAlchemy learns of a lost connection.
        if not self._db.in_transaction():
            self._db.begin()

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if error is None:
            return
        for kind in _ERRORS:
            if isinstance(error, getattr(self._db.dialect.loaded_dbapi, kind.__name__)):
                raise kind(None, None, error) from error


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
        self._forms: dict[str, _Form] = {}

    def changes(self, model: Any) -> bool:
        return bool(self._statement.is_update and self._statement.table is model.__table__)

    def every(self, db: Connection, /, *beside: Write, **values: Any) -> list[Found]:
        with DriverErrors(db):
            return self._form(db).fetch(self._execute(db, values, beside))

    def first(self, db: Connection, /, *beside: Write, **values: Any) -> Found | None:
        return next(iter(self.every(db, *beside, **values)), None)

    def scalars(self, db: Connection, /, **values: Any) -> list[Any]:
        return [row[0] for row in cast(list[Sequence[Any]], self.every(db, **values))]

    def run(self, db: Connection, /, *beside: Write, **values: Any) -> Any:
        """Gives the cursor."""
        with DriverErrors(db):
            return self._execute(db, values, beside)

    def _form(self, db: Connection) -> "_Form":
        if (form := self._forms.get(db.dialect.name)) is None:
            form = self._forms[db.dialect.name] = _Form(self._statement, db.dialect)
        return form

    def _execute(self, db: Connection, values: dict[str, Any], beside: Sequence[Write]) -> Any:
        forms, parameters = [], []
        steps: list[tuple[Prepared[Any], dict[str, Any]]] = [*beside, (self, values)]
        for statement, given in steps:
            forms.append(form := statement._form(db))
            parameters.append(form.parameters(given))
        sql = _as_one(*forms)
        if db.dialect.name == "sqlite":
            cursor = db.connection.cursor()
            for form, its in zip(forms, parameters, strict=True):
                cursor.execute(form.with_marks, its)
            return cursor
        # psycopg keeps a statement's adapters with the cursor that last ran it.
        if (raw := db.info.get(sql)) is None:
            raw = db.info[sql] = db.dialect.loaded_dbapi.RawCursor(db.connection.driver_connection)
        return raw.execute(sql, [value for its in parameters for value in its], binary=True)


class _Form:
    """A statement for one database."""

    def __init__(self, statement: Any, dialect: Dialect) -> None:
        on_sqlite = dialect.name == "sqlite"
        speaker = sqlite.dialect(paramstyle="pyformat") if on_sqlite else dialect
        compiled = statement.compile(dialect=speaker)
        self._template = str(compiled)
        used = _PLACEHOLDER.findall(self._template)
        self.names: list[str] = used if on_sqlite else list(dict.fromkeys(used))
        self.with_marks = self._template % dict.fromkeys(used, "?")
        self.writes_to: str | None = statement.table.name if statement.is_dml else None
        binds = [each for each in visitors.iterate(statement) if isinstance(each, BindParameter)]
        required = {bind.key: to_driver(bind.type, dialect) for bind in binds if bind.required}
        self._fixed = {name: v for name, v in compiled.params.items() if name not in required}
        self._writers = _present(required)
        self._dialect = dialect
        self._columns = list(statement.exported_columns)
        record = namedtuple("Row", statement.exported_columns.keys(), rename=True)  # type: ignore[misc]
        self._record = partial(tuple.__new__, record)
        self._readers: list[tuple[int, Convert]] | None = None

    def numbered(self, after: int) -> str:
        """With PostgreSQL's own placeholders, which spare psycopg rewriting it at each call."""
        return self._template % {name: f"${at}" for at, name in enumerate(self.names, after + 1)}

    def parameters(self, given: dict[str, Any]) -> list[Any]:
        values = self._fixed | given
        for name, convert in self._writers:
            values[name] = convert(values[name])
        return [values[name] for name in self.names]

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
        found = cursor.fetchall()
        if self._readers:
            found = list(map(list, found))
        for at, convert in self._readers:
            for row in found:
                if row[at] is not None:
                    row[at] = convert(row[at])
        return list(map(self._record, found))


@cache
def _as_one(*forms: _Form) -> str:
    """For PostgreSQL: the last statement, with the others in its WITH clause."""
    tables = [form.writes_to for form in forms]
    if len(set(tables)) < len(tables):
        # Of two changes to one row, PostgreSQL would make one and say nothing.
        raise ValueError(f"one statement may write to a table only once: {tables}")
    starts = accumulate((len(form.names) for form in forms), initial=0)
    *writes, last = map(_Form.numbered, forms, starts)
    clauses = ", ".join(f"write_{number} AS ({sql})" for number, sql in enumerate(writes))
    return f"WITH {clauses} {last}" if writes else last


def _present(converters: dict[Found, Convert | None]) -> list[tuple[Found, Convert]]:
    return [(key, convert) for key, convert in converters.items() if convert]
