"""A lease holds a task's price and one of its item's places, until it is paid or released."""

import threading
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple, cast

import numpy as np
from cachetools import LRUCache, cached
from sqlalchemy import Connection, bindparam, func, literal_column, select

from crowdwise.db import rows
from crowdwise.db.prepared import Prepared, Write
from crowdwise.db.tables import TASK_IS_OPEN, Item, ItemState, Project, Task, now
from crowdwise.errors import BusyError, NotFoundError
from crowdwise.schemas import tasks as shapes
from crowdwise.schemas.common import from_millionths, in_seconds, optional_amount
from crowdwise.services.common import lookup, media_links, pictures, sharing, staging
from crowdwise.services.money import budget, hourly
from crowdwise.services.selection import assessment, routing_context, stages
from crowdwise.services.selection.pair_scorer import Pick
from crowdwise.services.selection.routing_context import RoutingContext
from crowdwise.services.work import timing

_OPEN = select(Task).where(Task.project_id == bindparam("project_id"), TASK_IS_OPEN)
_LAPSED: Prepared[Task] = Prepared(_OPEN.where(Task.expires_at <= bindparam("now")))
_HOLDERS: Prepared[int] = Prepared(_OPEN.with_only_columns(Task.annotator_id))
_HELD_BY: Prepared[Task] = Prepared(
    select(Task).where(Task.annotator_id == bindparam("annotator_id"), TASK_IS_OPEN)
)
# Read with the lock, to save a statement. It reflects the moment before any wait for the lock.
_A_LAPSED_TASK = (
    select(Task.id)
    .where(Task.project_id == Project.id, TASK_IS_OPEN, Task.expires_at <= bindparam("now"))
    .limit(literal_column("1"))
    .scalar_subquery()
    .label("a_lapsed_task")
)
_PROJECT_OF_TASK = select(Task.project_id).where(
    Task.id == bindparam("task_id"), Task.annotator_id == bindparam("annotator_id")
)
_ID: Any = bindparam("id", type_=Project.id.type)
_UNLOCKED: Prepared[Any] = Prepared(select(Project, _A_LAPSED_TASK).where(Project.id == _ID))
_BY_ID: Prepared[Any] = Prepared(lookup.locking_query(_ID, _A_LAPSED_TASK))
_BY_TASK: Prepared[Any] = Prepared(
    lookup.locking_query(_PROJECT_OF_TASK.scalar_subquery(), _A_LAPSED_TASK)
)
_CLAIMED: Prepared[Item] = Prepared(
    select(Item)
    .join(ItemState, ItemState.id == Item.id)
    .where(
        Item.id == bindparam("id"),
        ItemState.places_taken == bindparam("places_taken"),
        ItemState.open_tasks == bindparam("open_tasks"),
    )
    .with_for_update(key_share=True, of=ItemState, skip_locked=True)
)


class TakenError(sharing.NotAloneError):
    """Another transaction has the item, or has changed it since it was picked."""


def lock_and_expire(db: Connection, project_id: int) -> RoutingContext:
    """Locks the project and frees its lapsed leases, which is why expiry needs no worker."""
    sharing.require_alone(db)
    project = _BY_ID.first(db, id=project_id, now=now())
    if project is None or project.deleted:
        raise lookup.no_project(project_id)
    return _free_lapsed(db, project)


def lock_and_expire_by_task(db: Connection, task_id: int, annotator_id: int) -> RoutingContext:
    project = _BY_TASK.first(db, task_id=task_id, annotator_id=annotator_id, now=now())
    if project is None or project.deleted:
        raise NotFoundError(f"you have no task {task_id}")
    return _free_lapsed(db, project)


def unless_any_lapsed(db: Connection, project_id: int) -> Project:
    """For a transaction that shares the lock, and so cannot free them."""
    project = _UNLOCKED.first(db, id=project_id, now=now())
    if project is None or project.deleted or project.a_lapsed_task:
        raise sharing.NotAloneError
    return cast(Project, project)


def _free_lapsed(db: Connection, project: Any) -> RoutingContext:
    context = routing_context.of(db, project)
    if project.a_lapsed_task and (lapsed := _LAPSED.every(db, project_id=project.id, now=now())):
        release(db, context, lapsed, "expired")
        return routing_context.reload(db, project.id)
    return context


def held_by(db: Connection, annotator_id: int) -> Sequence[Task]:
    return _HELD_BY.every(db, annotator_id=annotator_id)


def holders(db: Connection, project_id: int) -> Sequence[int]:
    return _HOLDERS.scalars(db, project_id=project_id)


def last_ends_at(db: Connection, project_id: int) -> datetime | None:
    return db.scalar(_OPEN.with_only_columns(func.max(Task.expires_at)), {"project_id": project_id})


def holding(context: RoutingContext, state: ItemState, purpose: str, price: int) -> list[Write]:
    """The tables' constraints refuse these if the money or the place is not there."""
    project = context.project
    money = budget.reserving(project.id, price, add={"task_count": 1})
    place = rows.changing(
        ItemState,
        state.id,
        add={"places_taken": 1, "open_tasks": 1},
        place_limit=project.max_answers_per_item,
        stage=stages.Rule(context).once_leased(state),
    )
    return [money] if purpose == "gold_check" else [money, place]


def grant(
    db: Connection, context: RoutingContext, pick: Pick, slot: int = 0, *, shown: bool = True
) -> shapes.Task:
    """`shown` is false for a task that a manager assigns, whose holder has yet to ask for it."""
    project, granted_at = context.project, now()
    annotator_id = int(context.roster.ids[pick.roster_index])
    item = _claim(db, pick)
    if is_being_undone(db, project, item):
        raise BusyError("the item is of an import that is being undone")
    terms = _terms(context, pick.roster_index)
    expires_at = granted_at + timedelta(seconds=project.lease_seconds)
    swapped = context.form.compares and _toss(context, pick)
    task_id = rows.create(
        db,
        Task,
        *sharing.without_totals(db, holding(context, pick.state, pick.why.purpose, terms.price)),
        project_id=project.id,
        item_id=pick.state.id,
        annotator_id=annotator_id,
        slot=slot,
        purpose=pick.why.purpose,
        state="open",
        swapped=swapped,
        **terms._asdict(),
        reading_milliseconds=timing.reading_time(item),
        estimated_accuracy=pick.why.annotators[0].estimated_accuracy,
        why=pick.why.model_dump(),
        instructions_version=project.instructions_version,
        created_at=granted_at,
        shown_at=granted_at if shown else None,
        expires_at=expires_at,
    )
    return _show(task_id, annotator_id, show_content(item, swapped=swapped), terms, expires_at)


def _claim(db: Connection, pick: Pick) -> Item:
    state, share = pick.state, sharing.of(db)
    if share is None or pick.why.purpose == "gold_check":
        return rows.load(db, Item, state.id)
    seen = {"id": state.id, "places_taken": state.places_taken, "open_tasks": state.open_tasks}
    if item := _CLAIMED.first(db, **seen):
        return item
    if state.id in share.taken:
        raise sharing.NotAloneError
    share.taken.add(state.id)
    raise TakenError


def is_being_undone(db: Connection, project: Project, item: Item) -> bool:
    theirs = {item.import_id, item.content_import_id}
    # An undo that fails leaves the stamp as it was, so the cache can only rule an item out.
    return bool(theirs & _undone_lately(db, project) and theirs & staging.undone(db, project.id))


@cached(LRUCache(64), key=lambda _, project: project.items_stamp, lock=threading.Lock())
def _undone_lately(db: Connection, project: Project) -> set[int]:
    return staging.undone(db, project.id)


def _toss(context: RoutingContext, pick: Pick) -> bool:
    occasion = [context.project.seed, pick.roster_index, int(pick.state.shuffle_key * 2**52)]
    return np.random.default_rng(occasion).random() < 0.5


class _Terms(NamedTuple):
    """As the task's columns. A later change of price or rate leaves them alone."""

    price: int
    hourly_rate: int | None = None
    paid_milliseconds: int | None = None


def _terms(context: RoutingContext, roster_index: int) -> _Terms:
    """A task reserves the most that it can cost."""
    if (member := context.roster.hourly.get(roster_index)) is None:
        return _Terms(int(context.roster.prices[roster_index]))
    rate, limit = member.hourly_rate or 0, hourly.time_limit(member, context.project.lease_seconds)
    price = min(hourly.pay(rate, limit), budget.free_for_answers(context.project))
    return _Terms(price, rate, hourly.time_covered(rate, limit, price))


def release(
    db: Connection, context: RoutingContext, tasks: Sequence[Task], state: shapes.TaskState
) -> None:
    """Ends open tasks unpaid."""
    for task in tasks:
        rows.change(db, Task, task.id, state=state)
        if task.purpose != "gold_check":
            rows.change(db, ItemState, task.item_id, add={"places_taken": -1, "open_tasks": -1})
    budget.release(db, context.project.id, sum(task.price for task in tasks))
    assessment.reassess(db, context, sorted({task.item_id for task in tasks}))


def show(db: Connection, task: Task) -> shapes.Task:
    """To its holder. The first time starts its clock."""
    if task.shown_at is None:
        rows.change(db, Task, task.id, shown_at=now())
    terms = _Terms(task.price, task.hourly_rate, task.paid_milliseconds)
    item = show_content(rows.load(db, Item, task.item_id), swapped=task.swapped)
    return _show(task.id, task.annotator_id, item, terms, task.expires_at)


def _show(
    task_id: int, annotator_id: int, item: shapes.TaskItem, terms: _Terms, expires_at: datetime
) -> shapes.Task:
    return shapes.Task(
        id=task_id,
        annotator_id=annotator_id,
        item=item,
        price=from_millionths(terms.price),
        expires_at=expires_at,
        hourly_rate=optional_amount(terms.hourly_rate),
        max_seconds=in_seconds(terms.paid_milliseconds),
    )


def show_content(item: Item, *, swapped: bool = False) -> shapes.TaskItem:
    """All that whoever answers or judges may see."""
    candidates = item.candidates and item.candidates[:: -1 if swapped else 1]
    plain = ("text", "features", "fields", "messages", "text_format")
    shown = {
        "id": item.name,
        "image_url": media_links.shown(pictures.url_of(item)),
        "audio_url": media_links.shown(item.audio_url),
        "candidates": candidates,
    }
    return shapes.TaskItem.model_validate(shown | {name: getattr(item, name) for name in plain})
