"""Typed reads and writes of plain rows.

Statements run on a connection, without the ORM's session: a request touches a handful of rows,
and tracking them would cost more than the queries. A fetched row has the attributes of its
mapped class, and is read-only.
"""

from collections import namedtuple
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from typing import Any, NamedTuple, TypeVar, cast

from sqlalchemy import Connection, Row, Select, Table, bindparam, insert, select, update
from sqlalchemy.orm import InstrumentedAttribute

from crowdwise.db import bulk
from crowdwise.db.bulk import Columns
from crowdwise.db.prepared import Prepared, Write
from crowdwise.db.tables import Base
from crowdwise.schemas.common import Page

Record = TypeVar("Record", bound=Base)
Shown = TypeVar("Shown")

# Well under both databases' limits on a statement's parameters.
IN_LIST_SIZE = 5000


class Window(NamedTuple):
    cursor: int
    limit: int


def _table(model: type[Base]) -> Table:
    return cast(Table, model.__table__)


def first(db: Connection, query: Select[Record], **values: Any) -> Record | None:
    return cast(Record | None, db.execute(query, values).first())


def every(db: Connection, query: Select[Record], **values: Any) -> Sequence[Record]:
    return cast(Sequence[Record], db.execute(query, values).all())


@cache
def _by_id(model: type[Base]) -> Prepared[Any]:
    return Prepared(select(_table(model)).where(_table(model).c.id == bindparam("id")))


def find(db: Connection, model: type[Record], row_id: int) -> Record | None:
    return _by_id(model).first(db, id=row_id)


def load(db: Connection, model: type[Record], row_id: int) -> Record:
    """A row that is known to exist."""
    [row] = _by_id(model).every(db, id=row_id)
    return cast(Record, row)


@cache
def _record(model: type[Base]) -> Any:
    return namedtuple("Row", _table(model).c.keys())


def split(row: Iterable[Any], *models: type[Base]) -> list[Any]:
    """A row of `select(*models)`, as a row of each."""
    values = iter(row)
    return [_record(model)._make(islice(values, len(_table(model).c))) for model in models]


def _parameters(model: type[Base], names: Iterable[str]) -> dict[str, Any]:
    return {name: bindparam(f"new_{name}", type_=_table(model).c[name].type) for name in names}


def _writing(statement: Prepared[None], values: Mapping[str, Any], **others: Any) -> Write:
    # SQLAlchemy keeps the columns' own names for itself.
    return Write(statement, {f"new_{name}": value for name, value in values.items()} | others)


@cache
def _insert(model: type[Base], names: tuple[str, ...], returning: bool) -> Prepared[None]:
    statement = insert(_table(model)).values(_parameters(model, names))
    return Prepared(statement.returning(*_table(model).primary_key) if returning else statement)


def _inserting(model: type[Base], values: Mapping[str, Any], *, returning: bool) -> Write:
    whole = {**bulk.defaults(model), **values}
    return _writing(_insert(model, tuple(whole), returning), whole)


def creating(model: type[Base], **values: Any) -> Write:
    return _inserting(model, values, returning=False)


def create(db: Connection, model: type[Base], *beside: Write, **values: Any) -> int:
    # SQLite has had RETURNING only since 3.35.
    returning = db.dialect.name != "sqlite"
    statement, given = _inserting(model, values, returning=returning)
    cursor = statement.run(db, *beside, **given)
    return int(cursor.fetchone()[0] if returning else cursor.lastrowid)


def create_many(db: Connection, model: type[Base], rows: Sequence[dict[str, Any]]) -> None:
    """Each dict has the same columns as the others."""
    if rows:
        bulk.insert(db, model, _by_column(rows))


@cache
def _update(model: type[Base], counters: tuple[str, ...], names: tuple[str, ...]) -> Prepared[None]:
    columns = _table(model).c
    sums = {name: columns[name] + bindparam(f"add_{name}") for name in counters}
    statement = update(_table(model)).where(columns.id == bindparam("row_id"))
    return Prepared(statement.values(_parameters(model, names) | sums))


def changing(
    model: type[Base], row_id: int, add: Mapping[str, float] | None = None, **values: Any
) -> Write:
    """Sets `values`, and adds `add` to whatever those columns hold."""
    add = add or {}
    amounts = {f"add_{name}": amount for name, amount in add.items()}
    return _writing(_update(model, tuple(add), tuple(values)), values, row_id=row_id, **amounts)


def after(row: Record, change: Write) -> Record:
    """A copy of a row, as a write from `changing` would leave it."""
    changed = {}
    for parameter, value in change.values.items():
        how, _, name = parameter.partition("_")
        if how != "row":
            changed[name] = getattr(row, name) + value if how == "add" else value
    return replaced(row, **changed)


def change(
    db: Connection,
    model: type[Base],
    row_id: int,
    add: Mapping[str, float] | None = None,
    **values: Any,
) -> None:
    if add or values:
        changing(model, row_id, add, **values).run(db)


def change_many(db: Connection, model: type[Base], ids: Sequence[int], columns: Columns) -> None:
    if len(ids) == 1:
        change(db, model, ids[0], **{name: values[0] for name, values in columns.items()})
    else:
        bulk.update(db, model, ids, columns)


def change_alike(db: Connection, model: type[Base], ids: Sequence[int], **values: Any) -> None:
    change_many(db, model, ids, {name: [value] * len(ids) for name, value in values.items()})


def _by_column(rows: Sequence[dict[str, Any]]) -> Columns:
    return {name: [row[name] for row in rows] for name in rows[0]}


def chunks(values: Sequence[Shown], size: int = IN_LIST_SIZE) -> Iterator[Sequence[Shown]]:
    """One at a time, since `values` may be kept on disk."""
    return (values[start : start + size] for start in range(0, len(values), size))


def page(
    db: Connection,
    query: Select[*tuple[Any, ...]],
    key: InstrumentedAttribute[int],
    window: Window,
    show: Callable[[Any], Shown],
) -> Page[Shown]:
    """The rows after the cursor in the order of `key`, which the query selects as `id`."""
    rows = db.execute(query.where(key > window.cursor).order_by(key).limit(window.limit + 1)).all()
    kept = rows[: window.limit]
    next_cursor = kept[-1].id if len(rows) > window.limit else None
    return Page(results=[show(row) for row in kept], next_cursor=next_cursor)


def replaced(row: Record, **values: Any) -> Record:
    """A copy of a row from `load`."""
    return cast(Record, cast(Any, row)._replace(**values))


def as_dict(row: Base) -> dict[str, Any]:
    return cast(Row[Any], row)._asdict()
