"""What an annotator does with a task: answer it or skip it."""

from typing import Any

from sqlalchemy import Connection, bindparam, select

from crowdwise.db import rows
from crowdwise.db.prepared import Prepared
from crowdwise.db.tables import Annotator, Answer, Item, ItemState, Task
from crowdwise.errors import ConflictError, UnauthenticatedError
from crowdwise.questions.form import Filled, Given
from crowdwise.schemas import answers as answer_shapes
from crowdwise.schemas.common import Page, from_millionths, in_seconds
from crowdwise.schemas.tasks import Skipped, TaskRecord
from crowdwise.services.accounts import tokens
from crowdwise.services.common import lapses, lookup, sharing
from crowdwise.services.money import budget, hourly, ledger, quotas
from crowdwise.services.selection import assessment, retrains, routing_context
from crowdwise.services.selection.routing_context import RoutingContext
from crowdwise.services.work import answers, leases, timing

_TASK_IN_FULL: Prepared[Any] = Prepared(
    select(Task, Annotator, ItemState)
    .join(Annotator, Annotator.id == Task.annotator_id)
    .join(ItemState, ItemState.id == Task.item_id)
    .where(Task.id == bindparam("id"), Task.annotator_id == bindparam("annotator_id"))
    .with_for_update(key_share=True, of=ItemState, skip_locked=True)
)


def _lock_and_load(
    db: Connection, task_id: int, annotator_id: int
) -> tuple[RoutingContext, Task, Annotator, ItemState]:
    context = routing_context.shared(db) or leases.lock_and_expire_by_task(
        db, task_id, annotator_id
    )
    # Read after locking: a duplicate request or a removal may have committed during the wait.
    if not (found := _TASK_IN_FULL.every(db, id=task_id, annotator_id=annotator_id)):
        sharing.require_alone(db)
    task, annotator, state = rows.split(found[0], Task, Annotator, ItemState)
    if annotator.removed:
        raise UnauthenticatedError(tokens.REVOKED)
    return context, task, annotator, state


def answer(
    db: Connection,
    task_id: int,
    annotator_id: int,
    given: Given,
    cost: int | None = None,
    probability: float | None = None,
) -> answer_shapes.Answer:
    """A pair's value is in the order shown.

    `cost` is for a caller who knows what it came to. No more than was reserved is charged.
    """
    context, task, annotator, state = _lock_and_load(db, task_id, annotator_id)
    project = context.project
    filled = context.form.answer(given)
    filled = context.form.mirrored(filled) if task.swapped else filled
    if task.state == "answered":
        return _repeat(db, context, task, filled)
    took = timing.stop(task, annotator)
    cost = min(took.cost if cost is None else cost, task.price)
    if task.state == "expired":
        sharing.require_alone(db)
        # Its cost is known by now, so it need reserve no more than that.
        task = rows.replaced(task, price=cost)
        _renew(db, context, task, annotator)
        state = rows.load(db, ItemState, task.item_id)
    elif task.state != "open":
        raise ConflictError(f"task {task_id} was {task.state}, so it cannot be answered")

    times: dict[str, Any] = {"milliseconds": took.elapsed, "paid_milliseconds": took.paid}
    next_price = hourly.price_after(annotator, took.counted)
    paid = ledger.payment(project, task, annotator, cost, add=took.totals(), next_price=next_price)
    answer_id = rows.create(
        db,
        Answer,
        rows.changing(Task, task_id, state="answered", price=cost, **times),
        *sharing.without_totals(db, paid),
        project_id=project.id,
        item_id=task.item_id,
        annotator_id=annotator_id,
        **filled._asdict(),
        swapped=task.swapped,
        probability=probability,
        source="annotator",
        task_id=task_id,
    )
    if share := sharing.of(db):
        share.answered.append(state.id)
    else:
        budget.announce_spending(db, project, cost)
    retrains.after_answer(db, project)
    closed_tasks = int(task.purpose != "gold_check")
    assessed = assessment.after_answer(db, context, state, closed_tasks=closed_tasks)
    return answers.get(db, project, answer_id, assessed)


def _repeat(
    db: Connection, context: RoutingContext, task: Task, filled: Filled
) -> answer_shapes.Answer:
    given = select(Answer).where(Answer.item_id == task.item_id, Answer.task_id == task.id)
    original = rows.every(db, given.order_by(Answer.id))[0]
    if (before := answers.filled(original)) != filled:
        before = context.form.mirrored(before) if task.swapped else before
        raise ConflictError(
            f"task {task.id} was already answered {context.form.words(before)}; "
            f"to change that, send a correction of answer {original.id}"
        )
    return answers.get(db, context.project, original.id)


def _renew(db: Connection, context: RoutingContext, task: Task, annotator: Annotator) -> None:
    """Takes a lapsed lease again for a late answer, if its money and its place are still free."""
    held = leases.held_by(db, annotator.id)
    if again := [each for each in held if each.item_id == task.item_id]:
        leases.release(db, context, again, "cancelled")
        context = routing_context.reload(db, task.project_id)
    project = context.project
    late = f"the lease on task {task.id} ended at {task.expires_at:%Y-%m-%d %H:%M:%S} UTC, and"
    if annotator.rejected:
        raise ConflictError(f"{late} your answers are no longer accepted")
    earlier = answers.live_one(db, task.item_id, annotator.id)
    if earlier and earlier.source != "knowledge_base":
        raise ConflictError(f"{late} you have answered its item since")
    if task.price > budget.free(project):
        raise ConflictError(f"{late} the budget can no longer pay for it")
    state = rows.load(db, ItemState, task.item_id)
    places_taken = state.places_taken
    places = min(project.max_answers_per_item, context.strategy.overlap or places_taken + 1)
    if task.purpose != "gold_check" and places_taken >= max(places, project.min_human_answers):
        raise ConflictError(f"{late} its place has gone to someone else")
    if quotas.reached(annotator, held=len(held) - len(again)):
        raise ConflictError(f"{late} your quota has no room left for it")
    if earlier:
        rows.change(db, Answer, earlier.id, live=False)
    for write in leases.holding(context, state, task.purpose, task.price):
        write.run(db)


def skip(db: Connection, task_id: int, annotator_id: int) -> Skipped:
    context, task, *_ = _lock_and_load(db, task_id, annotator_id)
    if task.state == "answered":
        raise ConflictError(f"task {task_id} was already answered, so it cannot be skipped")
    if task.state != "skipped":
        rows.change(db, Task, task_id, state="skipped")
        # A lapsed task's item may have come back to them under a new lease.
        held = [task] if task.state == "open" else leases.held_by(db, annotator_id)
        if same := [each for each in held if each.item_id == task.item_id]:
            leases.release(db, context, same, "skipped")
    return Skipped(task_id=task_id, state="skipped")


def page(
    db: Connection, project_id: int, window: rows.Window, item_name: str | None = None
) -> Page[TaskRecord]:
    lookup.project(db, project_id)
    query = select(Task, Item.name, lapses.HAS_LAPSED.label("has_lapsed")).join(Item)
    query = query.where(lookup.rows_of(db, Task, project_id, item_name))
    return rows.page(db, query, Task.id, window, _show)


def _show(row: Any) -> TaskRecord:
    shown = {"item_id": row.name, "price": from_millionths(row.price)}
    shown |= {"seconds": in_seconds(row.milliseconds)}
    shown |= {"state": "expired" if row.has_lapsed else row.state}
    return TaskRecord.model_validate(row._asdict() | shown)
