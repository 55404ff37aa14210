"""Deleting a project. It is out of reach at once, and a job then removes its rows.

A project computes one job at a time, so no retrain or import is still writing by then. A model's
call may be under way, but finds no project to write to.
"""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, Table, bindparam, delete, select

from crowdwise.db import rows
from crowdwise.db.lists import among
from crowdwise.db.tables import Annotator, Base, Job, Project, Seat, Token
from crowdwise.errors import ConflictError
from crowdwise.schemas.common import format_money
from crowdwise.services.accounts import log, persons, tokens
from crowdwise.services.common import jobs, lookup
from crowdwise.services.money import budget, payouts

KIND = jobs.DELETION


def request(
    db: Connection, project_id: int, most_owed: Decimal | None, manager_id: int | None = None
) -> int:
    """The id of the job."""
    lookup.project(db, project_id, lock=True)
    owed = payouts.owed(db, project_id).total
    if most_owed is not None and owed > most_owed:
        raise ConflictError(f"annotators are owed {format_money(owed)}, so nothing was deleted")
    rows.change(db, Project, project_id, deleted=True, idempotency_key=None)
    team = select(Annotator.id).where(Annotator.project_id == project_id)
    tokens.revoke_where(db, Token.annotator_id.in_(team))
    persons.unseat(db, Seat.project_id == project_id)
    for job in rows.every(
        db, select(Job).where(Job.state == "queued", Job.project_id == project_id)
    ):
        jobs.fail(db, job, "the project was deleted")
    log.record(db, project_id, "project.deleted", owed=format_money(owed))
    job_id = jobs.enqueue(db, project_id, KIND)
    jobs.belongs_to(db, job_id, manager_id)
    return job_id


def stored(project_id: int, job_id: int) -> Iterator[tuple[Table, Select[*tuple[Any, ...]]]]:
    """Each table, and the keys of the project's rows there, in an order in which they can go.

    Only the project's emptied row and this job stay, so that neither's id is used again.
    """
    for table in reversed(Base.metadata.sorted_tables):
        if (theirs := _of_project(table, project_id)) is not None:
            keys = select(*table.primary_key).where(theirs)
            keys = keys.where(Job.id != job_id) if table is Job.__table__ else keys
            refers_to_itself = any(key.column.table is table for key in table.foreign_keys)
            yield table, keys.order_by(table.c.id.desc()) if refers_to_itself else keys


def remove(table: Table, db: Connection, keys: Sequence[Sequence[Any]]) -> None:
    first, *others = columns = list(table.primary_key)
    if others:
        named = [dict(zip(table.primary_key.columns.keys(), key, strict=True)) for key in keys]
        db.execute(delete(table).where(*(each == bindparam(each.key) for each in columns)), named)
    else:
        db.execute(delete(table).where(among(first, "keys")), {"keys": [key for [key] in keys]})


def blank(db: Connection, project_id: int) -> None:
    budget.close(db, project_id)
    empty: dict[str, Any] = dict.fromkeys(("name", "instructions", "currency"), "")
    empty |= {name: [] for name in ("questions", "feature_names", "extra_names")}
    rows.change(
        db, Project, project_id, calibration=None, class_descriptions={}, former_classes={}, **empty
    )


def _of_project(table: Table, project_id: int) -> ColumnElement[bool] | None:
    """Read from the foreign keys, so that a new table cannot be forgotten."""
    keys = sorted(table.foreign_keys, key=lambda key: (key.parent.nullable, key.parent.name))
    for key in keys:
        if key.column.table is Project.__table__:
            return key.parent == project_id
    for key in keys:
        if (owners := _of_project(key.column.table, project_id)) is not None:
            return key.parent.in_(select(key.column).where(owners))
    return None
