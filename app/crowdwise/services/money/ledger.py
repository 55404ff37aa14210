"""The record of charges. It only grows, and sums to `spent` and to each annotator's earnings."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, select

from crowdwise.db import rows
from crowdwise.db.prepared import Write
from crowdwise.db.tables import Annotator, Answer, LedgerEntry, Project, Task, now
from crowdwise.errors import ConflictError
from crowdwise.schemas import projects as shapes
from crowdwise.schemas.common import Page, from_millionths, written
from crowdwise.services.common import lookup
from crowdwise.services.money import budget, quotas

# How much of a task's price has been taken back.
WITHHELD = (
    select(-func.coalesce(func.sum(LedgerEntry.amount), 0))
    .where(LedgerEntry.adjusted_task_id == Task.id)
    .correlate(Task)
    .scalar_subquery()
    .cast(LedgerEntry.amount.type)
)


def _entry(project: Project, amount: int, annotator_id: int | None, task_id: int | None) -> Write:
    entry = {"annotator_id": annotator_id, "task_id": task_id, "amount": amount}
    return rows.creating(LedgerEntry, project_id=project.id, **entry)


def payment(
    project: Project,
    task: Task,
    annotator: Annotator,
    cost: int,
    *,
    add: Mapping[str, int],
    next_price: int,
) -> list[Write]:
    """Spends `cost` of the task's reserved price, frees the rest, and counts the bought answer.

    `add` has further counts of the annotator's. The caller runs these, makes `cost` the task's
    price, and then calls `budget.announce_spending`.
    """
    totals = {"answer_count": 1, "expected_correct": task.estimated_accuracy, "revision": 1}
    ends_trial = annotator.answer_count + 1 == annotator.trial_until
    roster_changes = ends_trial or next_price != annotator.price
    return [
        _entry(project, cost, annotator.id, task.id),
        budget.spending(
            project.id,
            cost,
            reserved=task.price,
            add=totals,
            roster_stamp=lookup.new_stamp() if roster_changes else project.roster_stamp,
        ),
        rows.changing(
            Annotator,
            annotator.id,
            add={"earned": cost, "answer_count": 1, **add},
            price=next_price,
            last_seen_at=now(),
            **quotas.one_more_today(annotator),
        ),
    ]


def _charge(
    db: Connection,
    project: Project,
    amount: int,
    annotator_id: int | None,
    task_id: int | None,
    *,
    reserved: int = 0,
) -> None:
    _entry(project, amount, annotator_id, task_id).run(db)
    budget.spending(project.id, amount, reserved=reserved).run(db)
    budget.announce_spending(db, project, amount)


def pay_auditor(db: Connection, project: Project, annotator_id: int, price: int) -> None:
    _charge(db, project, price, annotator_id, None, reserved=price)
    rows.change(db, Annotator, annotator_id, add={"earned": price})


def pay_nobody(db: Connection, project: Project, cost: int) -> None:
    """For what belongs to no task, and is collected elsewhere: a billed call, or Prolific's due."""
    _charge(db, project, cost, None, None)


def pay_nobody_within_budget(db: Connection, project_id: int, cost: int) -> int:
    """Charges as much of `cost` as the budget has, and gives that."""
    project = lookup.project(db, project_id)
    if charged := min(cost, budget.free(project)):
        pay_nobody(db, project, charged)
    return charged


def write_off(db: Connection, task: Task, cost: int) -> bool:
    """Records a billed call that gave no answer, and is owed to nobody. Its lease has just ended.

    It is charged `cost`, up to the task's price. False if the lease had ended earlier, and the
    money has gone to others since.
    """
    project = lookup.project(db, task.project_id)
    cost = min(cost, task.price)
    if cost > budget.free(project):
        return False
    charged = db.scalar(select(LedgerEntry.id).where(LedgerEntry.task_id == task.id))
    _charge(db, project, cost, None, None if charged else task.id)
    return True


def withhold(
    db: Connection, project: Project, annotator_id: int, answers: ColumnElement[bool]
) -> tuple[int, int]:
    """Takes back the pay for these answers of theirs, newest first, while any is still owed.

    Gives how much of their price is now withheld, and how much is not.
    """
    annotator = rows.load(db, Annotator, annotator_id)
    owed, amounts = annotator.earned - annotator.paid, {}
    tasks = _tasks_of(db, answers)
    for task_id, price, withheld in tasks:
        amounts[task_id] = -min(price - withheld, owed)
        owed += amounts[task_id]
    _adjust(db, project, annotator_id, amounts)
    taken = sum(task.withheld for task in tasks) - sum(amounts.values())
    return taken, sum(task.price for task in tasks) - taken


def repay(db: Connection, project: Project, annotator_id: int, answers: ColumnElement[bool]) -> int:
    """Gives again all that was withheld for these answers of theirs."""
    amounts = {task.id: task.withheld for task in _tasks_of(db, answers)}
    total: int = sum(amounts.values())
    if total > budget.free(project):
        due, left = map(written, (total, budget.free(project)))
        raise ConflictError(f"paying again takes {due}, and the budget has {left} left; raise it")
    _adjust(db, project, annotator_id, amounts)
    return total


def _tasks_of(db: Connection, answers: ColumnElement[bool]) -> Sequence[Any]:
    query = select(Task.id, Task.price, WITHHELD.label("withheld")).join_from(Answer, Task)
    return db.execute(query.where(answers).order_by(Task.id.desc())).all()


def _adjust(db: Connection, project: Project, annotator_id: int, amounts: dict[int, int]) -> None:
    payee = {"project_id": project.id, "annotator_id": annotator_id}
    entries = [payee | {"adjusted_task_id": t, "amount": a} for t, a in amounts.items() if a]
    rows.create_many(db, LedgerEntry, entries)
    total = sum(amounts.values())
    budget.spending(project.id, total).run(db)
    budget.announce_spending(db, project, total)
    rows.change(db, Annotator, annotator_id, add={"earned": total})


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
        adjusted_task_id=entry.adjusted_task_id,
        created_at=entry.created_at,
    )
