"""What a failed call means for its item and its model, and how both come back from it."""

from datetime import timedelta

from sqlalchemy import ColumnElement, Connection, exists, func, select, update
from sqlalchemy.orm import aliased

from crowdwise.db import rows
from crowdwise.db.tables import ANSWERS_BY_AUTHOR, Annotator, Answer, Task, now
from crowdwise.services.common import events
from crowdwise.services.selection import assessment, routing_context
from crowdwise.services.work.llm_requests import Failure, FailureKind

_LONGEST_BACKOFF_SECONDS = 60
# The model is paused when this many calls in a row have failed, and the item goes back each time.
_CALLS_IN_A_ROW: dict[FailureKind, int] = {
    "misconfigured": 1,
    "unavailable": 6,
    "broke": 6,
    "rate_limited": 20,
}
# These bar the item for this model. So many items in a row point to the set-up after all.
_ITEMS_IN_A_ROW: dict[FailureKind, int] = {
    "cut_off": 3,
    "rejected": 10,
    "unusable": 10,
    "item_refused": 50,
}


def bars_item(db: Connection, task: Task, failure: Failure, failures_before: int) -> bool:
    """Also one that keeps breaking the endpoint, so that the last try goes to another item."""
    tries = _CALLS_IN_A_ROW["broke"] - 2
    if failure.kind != "broke" or failures_before != tries:
        return failure.kind in _ITEMS_IN_A_ROW
    same = (Task.item_id == task.item_id) & (Task.annotator_id == task.annotator_id)
    return _count(db, same & (Task.state == "cancelled")) >= tries


def note(db: Connection, task: Task, failure: Failure, failures_before: int, barred: bool) -> None:
    annotator = rows.load(db, Annotator, task.annotator_id)
    if annotator.paused_by_faults:
        return
    rows.change(db, Annotator, annotator.id, fault=failure.cause)
    if failure.kind in _ITEMS_IN_A_ROW:
        rows.change(db, Annotator, annotator.id, failures=0)
        # Items that were given back and failed again must not pause it after every resumption.
        if _count(db, _barred_lately(db, annotator) & _FIRST_TRY) >= _ITEMS_IN_A_ROW[failure.kind]:
            _pause(db, annotator, failure.cause)
    elif failure.kind in _CALLS_IN_A_ROW:
        # Concurrent calls that fail count as one failure.
        failures = max(annotator.failures, min(annotator.failures, failures_before) + 1)
        backoff = 0 if barred else min(2 ** (failures - 1), _LONGEST_BACKOFF_SECONDS)
        retry_at = now() + timedelta(seconds=max(failure.retry_after, backoff))
        retry_at = max(retry_at, annotator.retry_at or retry_at)
        rows.change(db, Annotator, annotator.id, failures=failures, retry_at=retry_at)
        if failures >= _CALLS_IN_A_ROW[failure.kind]:
            _pause(db, annotator, failure.cause)


def note_end_of_work(db: Connection, annotator: Annotator) -> None:
    """A model that failed on all of a few items must not pass for one that has finished."""
    if annotator.answer_count or not annotator.fault:
        return
    if _count(db, _barred_lately(db, annotator)) > 1:
        _pause(db, annotator, annotator.fault)


def _pause(db: Connection, annotator: Annotator, cause: str) -> None:
    if not (annotator.paused or annotator.removed):
        rows.change(db, Annotator, annotator.id, paused=True, paused_by_faults=True)
        routing_context.outdate_roster(db, annotator.project_id)
        events.annotator_paused(db, annotator, "model_failed", cause)


def give_back(db: Connection, annotator: Annotator, *, everything: bool) -> None:
    """Lets it be asked about the items that it failed on: all, or those since its last answer."""
    barred = _barred(annotator) if everything else _barred_lately(db, annotator)
    freed = update(Task).where(barred).values(state="cancelled").returning(Task.item_id)
    for chunk in rows.chunks(sorted(set(db.scalars(freed)))):
        assessment.reassess(db, routing_context.reload(db, annotator.project_id), chunk)


def _barred(annotator: Annotator) -> ColumnElement[bool]:
    theirs = (Task.project_id == annotator.project_id) & (Task.annotator_id == annotator.id)
    return theirs & (Task.state == "skipped")


def _barred_lately(db: Connection, annotator: Annotator) -> ColumnElement[bool]:
    theirs = select(Answer.task_id).where(Answer.annotator_id == annotator.id, ANSWERS_BY_AUTHOR)
    last = theirs.where(Answer.task_id.is_not(None)).order_by(Answer.id.desc()).limit(1)
    return _barred(annotator) & (Task.id > (db.scalar(last) or 0))


_earlier = aliased(Task)
_FIRST_TRY = ~exists().where(
    _earlier.item_id == Task.item_id,
    _earlier.annotator_id == Task.annotator_id,
    _earlier.state == "cancelled",
)


def _count(db: Connection, tasks: ColumnElement[bool]) -> int:
    return db.scalar(select(func.count(Task.id)).where(tasks)) or 0
