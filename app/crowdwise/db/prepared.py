"""Statements that SQLAlchemy compiles once, and the driver then runs by itself.

A task and its answer take some twenty small statements, and SQLAlchemy's work on each execution
costs more than the database's does. Anything that runs less often has no need of this.
"""

import json
from collections import namedtuple
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, TypeVar, cast

from sqlalchemy import (
    BindParameter,
    Boolean,
    ColumnElement,
    Connection,
    Dialect,
    TypeDecorator,
    bindparam,
)
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import Text, TypeEngine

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


class Prepared(Generic[Found]):
    """A row is a named tuple. A list of ids goes in by `among`, since the SQL must not vary."""

    def __init__(self, statement: Any) -> None:
        self._statement = statement
        self._forms: dict[tuple[str, ...], _Form] = {}

    def every(self, db: Connection, /, **values: Any) -> list[Found]:
        form = self._form(db, values)
        with DriverErrors(db):
            return form.fetch(form.execute(db, values))

    def first(self, db: Connection, /, **values: Any) -> Found | None:
        return next(iter(self.every(db, **values)), None)

    def scalars(self, db: Connection, /, **values: Any) -> list[Any]:
        return [row[0] for row in cast(list[Sequence[Any]], self.every(db, **values))]

    def run(self, db: Connection, /, **values: Any) -> Any:
        """An insert or an update sets the columns that are among `values`. Gives the cursor."""
        with DriverErrors(db):
            return self._form(db, values).execute(db, values)

    def _form(self, db: Connection, values: dict[str, Any]) -> "_Form":
        key = (db.dialect.name, *values)
        if key not in self._forms:
            self._forms[key] = _Form(self._statement, db.dialect, list(values))
        return self._forms[key]


class _Form:
    """A statement for one database and one set of parameters."""

    def __init__(self, statement: Any, dialect: Dialect, given: list[str]) -> None:
        compiled = statement.compile(dialect=dialect, column_keys=given)
        self.sql: str = compiled.string
        self._positions: list[str] | None = compiled.positiontup
        binds = {name: bind for bind, name in compiled.bind_names.items()}
        self._fixed = {name: bind.value for name, bind in binds.items() if not bind.required}
        self._defaults = {column.key: column.default for column in compiled.insert_prefetch}
        self._writers = _present({name: to_driver(b.type, dialect) for name, b in binds.items()})
        self._dialect = dialect
        self._columns = list(statement.exported_columns)
        self._record: Any = namedtuple("Row", statement.exported_columns.keys(), rename=True)  # type: ignore[misc]
        self._readers: list[tuple[int, Convert]] | None = None

    def execute(self, db: Connection, values: dict[str, Any]) -> Any:
        # psycopg keeps a statement's adapters with the cursor that last ran it.
        cursors = db.info
        if (cursor := cursors.get(self)) is None:
            cursor = cursors[self] = db.connection.cursor()
        return cursor.execute(self.sql, self._parameters(values))

    def _parameters(self, given: dict[str, Any]) -> Sequence[Any] | Mapping[str, Any]:
        values = self._fixed | given
        for name, default in self._defaults.items():
            values[name] = default_value(default)
        for name, convert in self._writers:
            values[name] = convert(values[name])
        return values if self._positions is None else [values[name] for name in self._positions]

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
        found = []
        for row in map(list, cursor.fetchall()):
            for at, convert in self._readers:
                row[at] = convert(row[at])
            found.append(self._record._make(row))
        return found


def default_value(default: Any) -> Any:
    """Of a column's `default`."""
    return default.arg(None) if default.is_callable else default.arg


def _present(converters: dict[Found, Convert | None]) -> list[tuple[Found, Convert]]:
    return [(key, convert) for key, convert in converters.items() if convert]


class _AsJson(TypeDecorator[Sequence[int | str]]):
    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Sequence[int | str] | None, dialect: Dialect) -> str:
        return json.dumps(value, ensure_ascii=False)


class _Members(FunctionElement[Any]):
    """The values in a JSON list, which are of the type of the second argument."""

    inherit_cache = True


@compiles(_Members, "sqlite")
def _members_on_sqlite(element: _Members, compiler: SQLCompiler, **options: Any) -> str:
    values, _ = element.clauses
    return f"IN (SELECT value FROM json_each({compiler.process(values, **options)}))"


@compiles(_Members, "postgresql")
def _members_on_postgres(element: _Members, compiler: SQLCompiler, **options: Any) -> str:
    values, like = element.clauses
    kind = like.type.compile(compiler.dialect)
    members = f"json_array_elements_text({compiler.process(values, **options)}::json)"
    return f"= ANY(ARRAY(SELECT {members})::{kind}[])"


def among(column: Any, name: str) -> ColumnElement[bool]:
    """`column IN` the list that is the parameter `name`, with one SQL text for every length."""
    values: BindParameter[Any] = bindparam(name, type_=_AsJson())
    return cast(ColumnElement[bool], column.bool_op("")(_Members(values, column)))
