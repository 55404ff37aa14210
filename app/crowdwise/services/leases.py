"""A lease holds a task's price and one of its item's places, until it is paid or released."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import Connection, bindparam, select

from crowdwise.db import rows
from crowdwise.db.prepared import Prepared
from crowdwise.db.tables import TASK_IS_OPEN, Item, ItemState, Project, Task, now
from crowdwise.schemas import tasks as shapes
from crowdwise.schemas.common import from_millionths
from crowdwise.services import assessment, lookup, pictures, situation
from crowdwise.services.choice import Pick
from crowdwise.services.situation import Situation

_OPEN = select(Task).where(Task.project_id == bindparam("project_id"), TASK_IS_OPEN)
_LAPSED: Prepared[Task] = Prepared(_OPEN.where(Task.expires_at <= bindparam("now")))
_HOLDERS: Prepared[int] = Prepared(_OPEN.with_only_columns(Task.annotator_id))
_HELD_BY: Prepared[Task] = Prepared(
    select(Task).where(Task.annotator_id == bindparam("annotator_id"), TASK_IS_OPEN)
)


def enter(db: Connection, project_id: int) -> Situation:
    """Locks the project and frees its lapsed leases, which is why expiry needs no worker."""
    project = lookup.project(db, project_id, lock=True)
    lapsed = _LAPSED.every(db, project_id=project_id, now=now())
    if not lapsed:
        return situation.of(db, project)
    release(db, situation.of(db, project), lapsed, "expired")
    return situation.reload(db, project_id)


def held_by(db: Connection, annotator_id: int) -> Sequence[Task]:
    return _HELD_BY.every(db, annotator_id=annotator_id)


def holders(db: Connection, project_id: int) -> Sequence[int]:
    return _HOLDERS.scalars(db, project_id=project_id)


def hold(db: Connection, project: Project, item_id: int, purpose: str, price: int) -> None:
    """The tables' constraints refuse this if the money or the place is not there."""
    rows.change(db, Project, project.id, add={"reserved": price, "task_count": 1})
    if purpose != "gold_check":
        place = {"places_taken": 1, "open_tasks": 1}
        rows.change(db, ItemState, item_id, add=place, place_limit=project.max_answers_per_item)


def grant(db: Connection, here: Situation, pick: Pick, slot: int = 0) -> shapes.Task:
    project, granted_at = here.project, now()
    annotator_id, price = int(here.roster.ids[pick.seat]), int(here.roster.prices[pick.seat])
    hold(db, project, pick.item_id, pick.why.purpose, price)
    assessment.restage(db, here, [pick.item_id])
    task_id = rows.create(
        db,
        Task,
        project_id=project.id,
        item_id=pick.item_id,
        annotator_id=annotator_id,
        slot=slot,
        purpose=pick.why.purpose,
        state="open",
        price=price,
        estimated_accuracy=pick.why.annotators[0].estimated_accuracy,
        why=pick.why.model_dump(),
        created_at=granted_at,
        expires_at=granted_at + timedelta(seconds=project.lease_seconds),
    )
    return show(db, rows.load(db, Task, task_id))


def release(
    db: Connection, here: Situation, tasks: Sequence[Task], state: shapes.TaskState
) -> None:
    """Ends open tasks unpaid."""
    for task in tasks:
        rows.change(db, Task, task.id, state=state)
        if task.purpose != "gold_check":
            rows.change(db, ItemState, task.item_id, add={"places_taken": -1, "open_tasks": -1})
    rows.change(db, Project, here.project.id, add={"reserved": -sum(task.price for task in tasks)})
    assessment.reassess(db, here, sorted({task.item_id for task in tasks}))


def show(db: Connection, task: Task) -> shapes.Task:
    return shapes.Task(
        id=task.id,
        annotator_id=task.annotator_id,
        item=show_content(rows.load(db, Item, task.item_id)),
        price=from_millionths(task.price),
        expires_at=task.expires_at,
    )


def show_content(item: Item) -> shapes.TaskItem:
    return shapes.TaskItem(
        id=item.name, text=item.text, features=item.features, image_url=pictures.url_of(item)
    )
