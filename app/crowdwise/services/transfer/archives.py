"""A project's whole archive, as of one moment."""

from collections.abc import Generator, Iterator, Mapping
from functools import partial
from typing import Any

from sqlalchemy import Connection, Select, null, select

from crowdwise.db import tables
from crowdwise.db.database import Database
from crowdwise.db.tables import (
    ALL_ITEMS_IN_ORDER,
    Annotator,
    Answer,
    Item,
    ItemState,
    Picture,
    Project,
)
from crowdwise.formats.archive import layout, writer
from crowdwise.services.common import jobs, lookup, pictures

TABLES: dict[type[layout.Record], Any] = {
    layout.Project: Project,
    layout.PastInstructions: tables.PastInstructions,
    layout.Import: tables.Import,
    layout.Picture: Picture,
    layout.Item: Item,
    layout.Tag: tables.ItemTag,
    layout.Prediction: tables.ImportedPrediction,
    layout.JoinLink: tables.JoinLink,
    layout.Annotator: Annotator,
    layout.Eligibility: tables.Eligibility,
    layout.Task: tables.Task,
    layout.Answer: tables.Answer,
    layout.LedgerEntry: tables.LedgerEntry,
    layout.Payout: tables.Payout,
    layout.PayoutLine: tables.PayoutLine,
    layout.Flag: tables.ItemFlag,
    layout.Checkpoint: tables.Checkpoint,
    layout.Audit: tables.Audit,
    layout.AuditItem: tables.AuditItem,
    layout.Certificate: tables.Certificate,
    layout.CertificateJudge: tables.CertificateJudge,
    layout.CertificateItem: tables.CertificateItem,
}
# Tables with no project of their own belong to it through these.
_OWNERS = {
    layout.Tag: Item,
    layout.Eligibility: Annotator,
    layout.PayoutLine: tables.Payout,
    layout.AuditItem: tables.Audit,
    layout.CertificateJudge: tables.Certificate,
    layout.CertificateItem: tables.Certificate,
}
_FROM_ELSEWHERE: dict[str, Any] = {
    "priority": ItemState.priority,
    "shuffle_key": ItemState.shuffle_key,
    "least_places": ItemState.least_places,
    "label": Answer.codes,
    "classes": null(),
    "trained": (Project.trained_at.is_not(None) | (Project.requested_revision > 0)),
}


def archive(database: Database, project_id: int) -> Generator[bytes, None, None]:
    with database.snapshot() as db:
        lookup.project(db, project_id)
        jobs.require_whole(db, project_id)
        yield from writer.pack(partial(_records, db, project_id), _pictures(db, project_id))


def in_order(kind: type[layout.Record], project_id: int, *columns: Any) -> Select[*tuple[Any, ...]]:
    """These columns of the project's rows of one kind, oldest first."""
    table = TABLES[kind]
    query = select(*columns).select_from(table)
    if table is Project:
        return query.where(Project.id == project_id)
    owner: Any = _OWNERS.get(kind, table)
    query = query if owner is table else query.join(owner)
    query = query.where(ALL_ITEMS_IN_ORDER) if owner is Item else query
    query = query.where(pictures.IS_SHOWN) if table is Picture else query
    order = getattr(table, "id", owner.id)
    return query.where(owner.project_id == project_id).order_by(order)


def _records(
    db: Connection, project_id: int, kind: type[layout.Record]
) -> Iterator[Mapping[str, Any]]:
    sources = _FROM_ELSEWHERE | dict(TABLES[kind].__table__.columns.items())
    query = in_order(kind, project_id, *(sources[name].label(name) for name in kind.model_fields))
    if kind in (layout.Item, layout.Tag):
        query = query.join(ItemState, ItemState.id == Item.id)
    with db.execute(query.execution_options(yield_per=500)) as found:
        yield from ({k: _as_written(value) for k, value in row._asdict().items()} for row in found)


def _as_written(value: Any) -> Any:
    """A lone question's code stands by itself."""
    return value[0] if type(value) is tuple and len(value) == 1 else value


def _pictures(db: Connection, project_id: int) -> Iterator[tuple[str, bytes]]:
    query = in_order(layout.Picture, project_id, Picture.digest, Picture.content)
    with db.execute(query.execution_options(yield_per=4)) as found:
        yield from ((digest, content) for digest, content in found)
