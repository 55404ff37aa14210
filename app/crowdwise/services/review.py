"""Items that the crowd will not settle, for a manager or a reviewer to decide."""

from sqlalchemy import Connection, select

from crowdwise.db import rows
from crowdwise.db.tables import Item, ItemState, Task
from crowdwise.errors import ConflictError
from crowdwise.schemas.common import Page
from crowdwise.schemas.items import ReviewDecision
from crowdwise.schemas.tasks import TaskItem
from crowdwise.services import item_changes, leases, lookup, pairs, situation
from crowdwise.services.situation import Situation


def _queue(db: Connection, here: Situation) -> list[int]:
    """Skipped items with no answer, that nobody holds and nobody else could be given."""
    skipped = select(Task.item_id).where(
        Task.project_id == here.project.id, Task.state == "skipped"
    )
    unanswered = select(ItemState.id).where(
        ItemState.id.in_(skipped),
        ItemState.human_answers + ItemState.open_tasks == 0,
        ~ItemState.is_gold,
        ~ItemState.withdrawn,
    )
    return [
        item_id
        for chunk in rows.chunks(db.scalars(unanswered.order_by(ItemState.id)).all())
        for item_id, seats in zip(chunk, pairs.allowed(db, here, chunk), strict=True)
        if not (seats & here.useful).any()
    ]


def page(db: Connection, project_id: int, window: rows.Window) -> Page[TaskItem]:
    queue = _queue(db, situation.of(db, lookup.project(db, project_id)))
    upcoming = [item_id for item_id in queue if item_id > window.cursor][: window.limit + 1]
    query = select(Item).where(Item.id.in_(upcoming))
    return rows.page(db, query, Item.id, window, leases.show_content)


def decide(db: Connection, project_id: int, decision: ReviewDecision, *, queued_only: bool) -> None:
    here = leases.enter(db, project_id)
    item = lookup.item(db, project_id, decision.item_id)
    label = lookup.class_index(here.project, decision.label)
    repeated = item.reviewed and item.gold == label
    if queued_only and not repeated and item.id not in _queue(db, here):
        raise ConflictError(f"item {item.name!r} is not in the review queue")
    item_changes.set_gold(db, here.project, item, label, reviewed=True)
