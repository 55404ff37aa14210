"""A random sample of the labels, judged blind. No model ever learns from its answers."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from sqlalchemy import Connection, func, select

from crowdwise.db import rows
from crowdwise.db.tables import Audit, AuditItem, Item, ItemState, Project, now
from crowdwise.errors import ConflictError, NotFoundError
from crowdwise.schemas import audits as shapes
from crowdwise.schemas.common import Page, from_millionths, written
from crowdwise.schemas.tasks import TaskItem
from crowdwise.services.accounts.tokens import Caller
from crowdwise.services.common import lookup, staging
from crowdwise.services.money import budget, ledger
from crowdwise.services.projects import item_status
from crowdwise.services.quality import accuracy, audit_results, judging, verdicts
from crowdwise.services.work import leases

# Keeps the draw apart from every other use of the project's seed.
_STREAM = 0xA0D17


def draw(db: Connection, project_id: int, body: shapes.AuditCreate) -> shapes.Audit:
    project = leases.lock_and_expire(db, project_id).project
    # Its items are told from later ones by their ids, and an import's are already given.
    staging.make_way(db, project_id)
    question = lookup.question(project, body.question)
    price = judging.price(db, project_id, body.annotator_id, body.price)
    if open_for(db, project_id, body.annotator_id):
        raise ConflictError("this auditor has an open audit; finish or close it first")
    present = select(ItemState.id).where(ItemState.project_id == project_id, ~ItemState.withdrawn)
    population = sorted(db.scalars(present))
    if not population:
        raise ConflictError("the project has no items to audit")
    earlier = db.scalar(select(func.count(Audit.id)).where(Audit.project_id == project_id))
    rng = np.random.default_rng([project.seed, _STREAM, earlier or 0, project.task_count])
    sample = rng.choice(population, min(body.size, len(population)), replace=False).tolist()
    _reserve(db, project, price * len(sample))
    audit_id = rows.create(
        db,
        Audit,
        project_id=project_id,
        annotator_id=body.annotator_id,
        question=question.position,
        price=price,
        item_count=len(population),
        items_ever=verdicts.items_ever(db, project_id),
    )
    judging.log_hiring(db, project_id, body.annotator_id, price)
    found = db.execute(item_status.standing(question).where(Item.id.in_(sample)))
    drawn = {row.item_id: {"audit_id": audit_id} | row._asdict() for row in found}
    rows.create_many(db, AuditItem, [drawn[each] for each in sample])
    return get(db, project_id, audit_id)


def _reserve(db: Connection, project: Project, cost: int) -> None:
    left = budget.free(project)
    if cost > left:
        needed, there = map(written, (cost, left))
        raise ConflictError(
            f"the audit costs {needed} and {there} is left; pause the project and raise the "
            "budget, or draw fewer items"
        )
    budget.reserving(project.id, cost).run(db)


def open_for(db: Connection, project_id: int, annotator_id: int | None) -> Audit | None:
    theirs = (Audit.project_id == project_id) & (Audit.annotator_id == annotator_id)
    return rows.first(db, select(Audit).where(theirs, ~Audit.finished))


def get(db: Connection, project_id: int, audit_id: int) -> shapes.Audit:
    return _show(db, lookup.project(db, project_id), _find(db, project_id, audit_id))


def page(db: Connection, project_id: int, window: rows.Window) -> Page[shapes.Audit]:
    show = partial(_show, db, lookup.project(db, project_id))
    query = select(Audit).where(Audit.project_id == project_id)
    return rows.page(db, query, Audit.id, window, show)


def cost(db: Connection, project_id: int) -> int:
    paid = select(func.sum(Audit.price)).join_from(Audit, AuditItem)
    paid = paid.where(Audit.project_id == project_id, AuditItem.answered_at.is_not(None))
    return int(db.scalar(paid) or 0)


def progress(
    db: Connection, project_id: int, audit_id: int, caller: Caller, *, hide_ids: bool = False
) -> shapes.AuditProgress:
    audit = _find_own(db, project_id, audit_id, caller)
    drawn = _drawn(db, audit)
    return _progress(db, audit, drawn, _answered(drawn), finished=audit.finished, hide_ids=hide_ids)


def _progress(
    db: Connection,
    audit: Audit,
    drawn: Sequence[AuditItem],
    answered: int,
    *,
    finished: bool,
    hide_ids: bool,
) -> shapes.AuditProgress:
    item = None if finished else _shown(db, drawn[answered], hide_ids=hide_ids)
    return shapes.AuditProgress(
        item=item,
        size=len(drawn),
        answered=answered,
        price=from_millionths(audit.price),
        question=lookup.question_of(lookup.project(db, audit.project_id), audit).name,
    )


def _alias(entry: AuditItem) -> str:
    return f"audited-{entry.id}"


def _shown(db: Connection, entry: AuditItem, *, hide_ids: bool) -> TaskItem:
    return judging.shown(db, entry.item_id, _alias(entry) if hide_ids else None)


def _answered(drawn: Sequence[AuditItem]) -> int:
    return sum(each.answered_at is not None for each in drawn)


def answer(
    db: Connection,
    project_id: int,
    audit_id: int,
    body: shapes.AuditAnswer,
    caller: Caller,
    *,
    hide_ids: bool = False,
) -> shapes.AuditProgress:
    """Items are judged in the order drawn, so that an audit closed early is still random."""
    project = lookup.project(db, project_id, lock=True)
    audit = _find_own(db, project_id, audit_id, caller)
    label = None if body.label is None else lookup.question_of(project, audit).code(body.label)
    drawn = _drawn(db, audit)
    answered = _answered(drawn)
    reached = answered + (not audit.finished)
    item_id = db.scalar(select(Item.id).filter_by(project_id=project_id, name=body.item_id))
    entry = next((each for each in drawn[:reached] if each.item_id == item_id), None)
    if hide_ids:
        entry = next((each for each in drawn[:reached] if _alias(each) == body.item_id), entry)
    if audit.finished and not (entry and entry.label == label):
        raise ConflictError(f"audit {audit_id} has ended")
    if entry is None:
        raise ConflictError(f"item {body.item_id!r} is not the audit's next, nor an earlier one")
    rows.change(db, AuditItem, entry.id, label=label, answered_at=entry.answered_at or now())
    if entry.answered_at is None and audit.annotator_id is not None:
        ledger.pay_auditor(db, project, audit.annotator_id, audit.price)
    if entry is drawn[-1] and not audit.finished:
        _finish(db, audit)
    answered += entry.answered_at is None
    finished = audit.finished or entry is drawn[-1]
    return _progress(db, audit, drawn, answered, finished=finished, hide_ids=hide_ids)


def close(db: Connection, project_id: int, audit_id: int) -> shapes.Audit:
    lookup.project(db, project_id, lock=True)
    audit = _find(db, project_id, audit_id)
    if not audit.finished:
        unanswered = sum(each.answered_at is None for each in _drawn(db, audit))
        budget.release(db, project_id, unanswered * audit.price)
        _finish(db, audit)
    return get(db, project_id, audit_id)


def _finish(db: Connection, audit: Audit) -> None:
    rows.change(db, Audit, audit.id, finished=True)
    accuracy.recalibrate(db, audit.project_id)


def _find(db: Connection, project_id: int, audit_id: int) -> Audit:
    return lookup.owned(db, Audit, project_id, audit_id, "audit")


def _find_own(db: Connection, project_id: int, audit_id: int, caller: Caller) -> Audit:
    audit = rows.find(db, Audit, audit_id)
    if not audit or (audit.project_id, audit.annotator_id) != (project_id, caller.annotator_id):
        raise NotFoundError(f"you are not the auditor of an audit {audit_id} in this project")
    return audit


def _drawn(db: Connection, audit: Audit) -> Sequence[AuditItem]:
    query = select(AuditItem).where(AuditItem.audit_id == audit.id)
    return rows.every(db, query.order_by(AuditItem.id))


def _show(db: Connection, project: Project, audit: Audit) -> shapes.Audit:
    drawn = _drawn(db, audit)
    judged = [each for each in drawn if each.answered_at is not None]
    return shapes.Audit(
        id=audit.id,
        question=lookup.question_of(project, audit).name,
        state="finished" if audit.finished else "open",
        annotator_id=audit.annotator_id,
        price=from_millionths(audit.price),
        size=len(drawn),
        answered=len(judged),
        item_count=audit.item_count,
        result=audit_results.of(db, project, audit, judged) if audit.finished else None,
        created_at=audit.created_at,
    )
