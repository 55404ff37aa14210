"""The record of charges. It only grows, and sums to `spent` and to each annotator's earnings."""

from sqlalchemy import Connection, select

from crowdwise.db import rows
from crowdwise.db.tables import Annotator, LedgerEntry, Project, Task, now
from crowdwise.schemas import projects as shapes
from crowdwise.schemas.common import Page, from_millionths
from crowdwise.services import lookup, quotas


def pay(db: Connection, task: Task, annotator: Annotator) -> None:
    """Turns the task's reserved price into spending, and counts the bought answer."""
    rows.create(
        db,
        LedgerEntry,
        project_id=task.project_id,
        annotator_id=annotator.id,
        task_id=task.id,
        amount=task.price,
    )
    totals = {
        "reserved": -task.price,
        "spent": task.price,
        "answer_count": 1,
        "expected_correct": task.estimated_accuracy,
        "revision": 1,
    }
    rows.change(db, Project, task.project_id, add=totals)
    rows.change(
        db,
        Annotator,
        annotator.id,
        add={"earned": task.price, "answer_count": 1},
        last_seen_at=now(),
        **quotas.one_more_today(annotator),
    )
    if annotator.answer_count + 1 == annotator.trial_until:
        rows.change(db, Project, task.project_id, roster_stamp=lookup.new_stamp())


def page(db: Connection, project_id: int, window: rows.Window) -> Page[shapes.LedgerEntry]:
    lookup.project(db, project_id)
    query = select(LedgerEntry).where(LedgerEntry.project_id == project_id)
    return rows.page(db, query, LedgerEntry.id, window, _show)


def _show(entry: LedgerEntry) -> shapes.LedgerEntry:
    return shapes.LedgerEntry(
        id=entry.id,
        amount=from_millionths(entry.amount),
        annotator_id=entry.annotator_id,
        task_id=entry.task_id,
        created_at=entry.created_at,
    )
