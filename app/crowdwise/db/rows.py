"""Typed reads and writes of plain rows.

Statements run on a connection, without the ORM's session: a request touches a handful of rows,
and tracking them would cost more than the queries. A fetched row has the attributes of its
mapped class, and is read-only.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar, cast

from sqlalchemy import (
    Connection,
    Insert,
    Row,
    Select,
    Table,
    Update,
    bindparam,
    insert,
    select,
    update,
)
from sqlalchemy.orm import InstrumentedAttribute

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
def _select_by_id(model: type[Base]) -> Select[Any]:
    return select(_table(model)).where(_table(model).c.id == bindparam("id"))


def find(db: Connection, model: type[Record], row_id: int) -> Record | None:
    return cast(Record | None, db.execute(_select_by_id(model), {"id": row_id}).first())


def load(db: Connection, model: type[Record], row_id: int) -> Record:
    """A row that is known to exist."""
    return cast(Record, db.execute(_select_by_id(model), {"id": row_id}).one())


@cache
def _insert(model: type[Base]) -> Insert:
    return insert(_table(model))


def create(db: Connection, model: type[Base], **values: Any) -> int:
    key = db.execute(_insert(model), values).inserted_primary_key
    return int(cast(tuple[int], key)[0])


def create_many(db: Connection, model: type[Base], rows: Sequence[dict[str, Any]]) -> None:
    if rows:
        db.execute(_insert(model), rows)


@cache
def _update(model: type[Base], counters: tuple[str, ...]) -> Update:
    columns = _table(model).c
    sums = {name: columns[name] + bindparam(f"add_{name}") for name in counters}
    statement = update(_table(model)).where(columns.id == bindparam("row_id"))
    return statement.values(sums) if sums else statement


def change(
    db: Connection,
    model: type[Base],
    row_id: int,
    add: Mapping[str, float] | None = None,
    **values: Any,
) -> None:
    """Sets `values`, and adds `add` to whatever those columns hold."""
    add = add or {}
    amounts = {f"add_{name}": amount for name, amount in add.items()}
    if add or values:
        db.execute(_update(model, tuple(add)), {"row_id": row_id, **amounts, **values})


def change_many(db: Connection, model: type[Base], rows: Sequence[dict[str, Any]]) -> None:
    """Each dict has a `row_id` and the same columns as the others."""
    if rows:
        db.execute(_update(model, ()), rows)


def chunks(values: Sequence[Shown], size: int = IN_LIST_SIZE) -> list[Sequence[Shown]]:
    return [values[start : start + size] for start in range(0, len(values), size)]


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


def as_dict(row: Base) -> dict[str, Any]:
    return cast(Row[Any], row)._asdict()
