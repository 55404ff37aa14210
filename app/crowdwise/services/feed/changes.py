"""The labels that changed since a cursor, found by comparing at the time of asking.

Nothing that changes a label knows of the feed, so the order in which writers commit cannot matter.
For each consumer and item, either the entry is after the cursor, or it is the digest of what the
consumer was last given.
"""

import re
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, select

from crowdwise.db import rows
from crowdwise.db.database import Database
from crowdwise.db.tables import FeedRound, Project
from crowdwise.errors import ConflictError, InvalidError
from crowdwise.schemas.items import Item
from crowdwise.schemas.label_changes import LabelChange, LabelChanges
from crowdwise.services.common import lookup
from crowdwise.services.feed import digests, entries
from crowdwise.services.projects import labels

# On SQLite, answers wait while entries are written.
_WRITTEN_AT_ONCE = 2000
_CURSOR = re.compile(r"(\d{1,18})-(\d{1,18})-(\d{1,18})-([0-9a-f]{16})", re.ASCII)
_START_OVER = "ask without a cursor, and replace your copy of the labels"


def since(database: Database, project_id: int, cursor: str | None, limit: int) -> LabelChanges:
    with database.read() as db:
        lookup.project(db, project_id)
        position = 0 if cursor is None else _position(db, project_id, cursor)
        fills_page = len(entries.after(db, project_id, position, limit + 1)) > limit
    if not fills_page:
        _catch_up(database, project_id)
    with database.snapshot() as db:
        found = entries.after(db, project_id, position, limit + 1)
        page, latest = found[:limit], entries.latest_round(db, project_id)
        results, moved_on = _as_they_are(db, lookup.project(db, project_id), page)
    if moved_on or latest is None:
        # Should such a label change back, no comparison would show that it had been given out.
        with database.write() as db:
            _, latest = entries.record(db, project_id, moved_on)
    position = page[-1].position if page else position
    return LabelChanges(
        results=results,
        cursor=f"{project_id}-{position}-{latest.last_position}-{latest.stamp}",
        has_more=len(found) > limit,
    )


def _position(db: Connection, project_id: int, cursor: str) -> int:
    parts = _CURSOR.fullmatch(cursor)
    if parts is None or int(parts[2]) > int(parts[3]):
        raise InvalidError("cursor: this is not one that was given; leave it out to get all labels")
    if int(parts[1]) != project_id:
        raise ConflictError(
            "the cursor is from another project, or from the one that this was restored from; "
            + _START_OVER
        )
    its_round = {"project_id": project_id, "last_position": int(parts[3]), "stamp": parts[4]}
    if not db.scalar(select(FeedRound.id).filter_by(**its_round)):
        raise ConflictError(
            "the cursor is from before a backup was restored, or from another server; "
            + _START_OVER
        )
    return int(parts[2])


def _catch_up(database: Database, project_id: int) -> None:
    with database.snapshot() as db:
        project, seen = lookup.project(db, project_id), entries.latest_round(db, project_id)
        checksum = digests.checksum(db, project)
        if seen and seen.checksum == checksum:
            return
        changed = _differences(db, project)
    undisturbed = True
    parts = list(rows.chunks(changed, _WRITTEN_AT_ONCE)) or [[]]
    for some in parts:
        with database.write() as db:
            before, after = entries.record(db, project_id, dict(some))
            # What another request wrote meanwhile is of another moment than the checksum.
            undisturbed &= (before and before.stamp) == (seen and seen.stamp)
            if undisturbed and some is parts[-1]:
                rows.change(db, FeedRound, after.id, checksum=checksum)
        seen = after


def _differences(db: Connection, project: Project) -> list[tuple[str, str]]:
    told = entries.all_digests(db, project.id)
    changed = [
        (name, digest)
        for name, digest in digests.of_items(db, project)
        if digest != told.pop(name, digests.UNLABELLED)
    ]
    return changed + [(name, digests.REMOVED) for name in told if told[name] != digests.REMOVED]


def _as_they_are(
    db: Connection, project: Project, page: Sequence[Any]
) -> tuple[list[LabelChange], dict[str, str]]:
    """These entries' labels, and the digests of those that have changed again."""
    item_ids = list(lookup.known_item_ids(db, project.id, [entry.name for entry in page]).values())
    shown = {item.id: item for item in labels.of_items(db, project, item_ids)}
    current = dict.fromkeys((entry.name for entry in page), digests.REMOVED)
    current |= digests.of_items(db, project, item_ids)
    moved_on = {e.name: current[e.name] for e in page if current[e.name] != e.digest}
    return [_show(name, shown.get(name)) for name in current], moved_on


def _show(name: str, item: Item | None) -> LabelChange:
    if item is None:
        return LabelChange(id=name, status="removed")
    if item.withdrawn or item.confidence is None:
        return LabelChange(id=name, status="withdrawn" if item.withdrawn else "unlabelled")
    return LabelChange(
        id=name,
        status="labelled",
        label=item.label,
        labels=item.labels,
        confidence=item.confidence,
        source=item.source,
    )
