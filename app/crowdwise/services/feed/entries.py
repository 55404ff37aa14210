"""The stored digests, each at a position that is later than every cursor given before."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, delete, literal_column, select

from crowdwise.db import bulk, rows
from crowdwise.db.lists import among
from crowdwise.db.tables import FeedEntry, FeedRound
from crowdwise.services.common import lookup

_NAMED = (FeedEntry.project_id == bindparam("project")) & among(FeedEntry.name, "names")
_IN_ORDER = FeedEntry.position != literal_column("0")


def latest_round(db: Connection, project_id: int) -> FeedRound | None:
    query = select(FeedRound).where(FeedRound.project_id == project_id)
    return rows.first(db, query.order_by(FeedRound.last_position.desc()).limit(1))


def all_digests(db: Connection, project_id: int) -> dict[str, str]:
    query = select(FeedEntry.name, FeedEntry.digest).where(FeedEntry.project_id == project_id)
    return dict(db.execute(query.where(_IN_ORDER)).all())


def after(db: Connection, project_id: int, position: int, limit: int) -> Sequence[Any]:
    query = select(FeedEntry).where(
        FeedEntry.project_id == project_id, FeedEntry.position > position, _IN_ORDER
    )
    return db.execute(query.order_by(FeedEntry.position).limit(limit)).all()


def record(
    db: Connection, project_id: int, digests: Mapping[str, str]
) -> tuple[FeedRound | None, FeedRound]:
    """Moves the entries that differ to the end. Gives the latest round before, and after.

    The digests may be out of date by now. That repeats a change, and cannot hide one.
    """
    lookup.lock_feed(db, project_id)
    lookup.project(db, project_id)
    before = latest_round(db, project_id)
    query = select(FeedEntry.name, FeedEntry.digest).where(_NAMED)
    stored = dict(db.execute(query, {"project": project_id, "names": list(digests)}).all())
    names = [name for name, digest in digests.items() if stored.get(name) != digest]
    if before and not names:
        return before, before
    last = before.last_position if before else 0
    db.execute(delete(FeedEntry).where(_NAMED), {"project": project_id, "names": names})
    columns: bulk.Columns = {
        "project_id": [project_id] * len(names),
        "name": names,
        "digest": [digests[name] for name in names],
        "position": range(last + 1, last + len(names) + 1),
    }
    bulk.insert(db, FeedEntry, columns)
    new = {"last_position": last + len(names), "stamp": lookup.new_stamp()}
    return before, rows.load(
        db, FeedRound, rows.create(db, FeedRound, project_id=project_id, **new)
    )
