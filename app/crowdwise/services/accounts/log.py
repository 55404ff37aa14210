"""Who did what. The database refuses to change or delete an entry.

So an entry holds nothing that may have to be erased: annotators and items are in it by id.
"""

from contextvars import ContextVar
from typing import Any

from sqlalchemy import Connection, select

from crowdwise.db import rows
from crowdwise.db.tables import Annotator, LogEntry
from crowdwise.schemas import log as shapes
from crowdwise.schemas.common import Page

# Set for each request, which spares passing the caller through every service.
actor: ContextVar[str] = ContextVar("actor", default="the server's operator")


def record(db: Connection, project_id: int | None, action: shapes.Action, **detail: Any) -> None:
    """In the transaction that does it, so that neither happens without the other."""
    entry = {"actor": actor.get(), "action": action, "detail": detail}
    rows.create(db, LogEntry, project_id=project_id, **entry)


def page(
    db: Connection, project_id: int | None, window: rows.Window, *, newest_first: bool = False
) -> Page[shapes.LogEntry]:
    """With no project, the whole server's."""
    query = select(LogEntry)
    query = query if project_id is None else query.filter_by(project_id=project_id)
    if newest_first:
        older = query.where(LogEntry.id < window.cursor) if window.cursor else query
        found = rows.every(db, older.order_by(LogEntry.id.desc()).limit(window.limit + 1))
        last = found[window.limit - 1].id if found[window.limit :] else None
        return Page(results=[_show(db, each) for each in found[: window.limit]], next_cursor=last)
    return rows.page(db, query, LogEntry.id, window, lambda entry: _show(db, entry))


def _show(db: Connection, entry: LogEntry) -> shapes.LogEntry:
    detail = dict(entry.detail)
    if "annotator_id" in detail:
        # With the project, since SQLite gives a deleted project's ids to other annotators.
        named = {"id": detail["annotator_id"], "project_id": entry.project_id}
        detail["annotator"] = db.scalar(select(Annotator.name).filter_by(**named))
    return shapes.LogEntry.model_validate(rows.as_dict(entry) | {"detail": detail})
