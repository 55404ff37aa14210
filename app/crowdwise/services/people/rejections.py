"""Rejecting one answer or all of a person's, with their pay or without, and reversing that."""

from sqlalchemy import ColumnElement, Connection, update

from crowdwise.db import rows
from crowdwise.db.tables import ANSWERS_BY_AUTHOR, Annotator, Answer
from crowdwise.errors import ConflictError
from crowdwise.schemas.answers import Reinstated, Rejected
from crowdwise.schemas.common import from_millionths, written
from crowdwise.services.accounts import log
from crowdwise.services.common import events, jobs, lookup
from crowdwise.services.money import ledger
from crowdwise.services.people import annotators
from crowdwise.services.selection import llm_scheduling
from crowdwise.services.work import leases, setting_aside


def reject_answer(db: Connection, project_id: int, answer_id: int, *, pay: bool) -> Rejected:
    answer = _answer(db, project_id, answer_id)
    it = Answer.id == answer_id
    changed = setting_aside.set_aside(db, project_id, it, "rejected")
    # It may have been set aside already, for another reason.
    rows.change(db, Answer, answer_id, set_aside="rejected")
    return _settle(db, project_id, answer.annotator_id, it, len(changed), pay=pay)


def reinstate_answer(db: Connection, project_id: int, answer_id: int) -> Reinstated:
    answer = _answer(db, project_id, answer_id)
    jobs.require_whole(db, project_id, jobs.UNDO)
    author = rows.load(db, Annotator, answer.annotator_id)
    if author.rejected:
        raise ConflictError(f"all answers of {author.name!r} are rejected; reverse that first")
    it = Answer.id == answer_id
    repaid = ledger.repay(db, lookup.project(db, project_id), author.id, it)
    changed = setting_aside.bring_back(db, project_id, it)
    if answer.set_aside and not changed:
        raise ConflictError(f"{author.name!r} has another answer to this item, or is giving one")
    return _reinstated(db, project_id, author.id, len(changed), repaid)


def reject_annotator(db: Connection, project_id: int, annotator_id: int, *, pay: bool) -> Rejected:
    context = leases.lock_and_expire(db, project_id)
    annotator = lookup.annotator(db, project_id, annotator_id)
    annotators.end_work(db, context, annotator_id)
    if not (annotator.paused or annotator.removed or annotator.imported):
        events.annotator_paused(db, annotator, "manager")
    rows.change(db, Annotator, annotator_id, rejected=True, paused=True)
    annotators.roster_changed(db, project_id)
    changed = setting_aside.set_aside(db, project_id, _by(annotator_id), "annotator_rejected")
    return _settle(db, project_id, annotator_id, _paid_as_one(annotator_id), len(changed), pay=pay)


def reinstate_annotator(db: Connection, project_id: int, annotator_id: int) -> Reinstated:
    """They stay paused, since they may have been before."""
    project = leases.lock_and_expire(db, project_id).project
    jobs.require_whole(db, project_id, jobs.UNDO)
    annotator = lookup.annotator(db, project_id, annotator_id)
    repaid = ledger.repay(db, project, annotator_id, _paid_as_one(annotator_id))
    paused = annotator.paused and not annotator.imported
    rows.change(db, Annotator, annotator_id, rejected=False, paused=paused)
    theirs = _by(annotator_id) & (Answer.set_aside == "annotator_rejected")
    changed = setting_aside.bring_back(db, project_id, theirs)
    # What is left has given way to another answer that was imported meanwhile.
    db.execute(update(Answer).where(theirs).values(set_aside="rejected"))
    return _reinstated(db, project_id, annotator_id, len(changed), repaid)


def _reinstated(
    db: Connection, project_id: int, annotator_id: int, changed: int, repaid: int
) -> Reinstated:
    outcome = {"annotator_id": annotator_id, "answers": changed, "repaid": written(repaid)}
    log.record(db, project_id, "answers.reinstated", **outcome)
    return Reinstated(changed=changed, repaid=from_millionths(repaid))


def _by(annotator_id: int) -> ColumnElement[bool]:
    return (Answer.annotator_id == annotator_id) & ANSWERS_BY_AUTHOR


def _paid_as_one(annotator_id: int) -> ColumnElement[bool]:
    """An answer that was rejected by itself keeps what was then decided about its pay."""
    return _by(annotator_id) & Answer.set_aside.in_(["annotator_rejected", "reopened"])


def _answer(db: Connection, project_id: int, answer_id: int) -> Answer:
    leases.lock_and_expire(db, project_id)
    answer = lookup.owned(db, Answer, project_id, answer_id, "answer")
    if answer.source == "knowledge_base":
        raise ConflictError(f"answer {answer_id} is a copy; reject answer {answer.original_id}")
    if not (answer.live or answer.set_aside):
        raise ConflictError(f"answer {answer_id} has been replaced by a correction")
    return answer


def _settle(
    db: Connection,
    project_id: int,
    annotator_id: int,
    which: ColumnElement[bool],
    changed: int,
    *,
    pay: bool,
) -> Rejected:
    """Rejecting again with the other choice changes only the pay."""
    project, amounts = lookup.project(db, project_id), (0, 0)
    if pay:
        ledger.repay(db, project, annotator_id, which)
    else:
        amounts = ledger.withhold(db, project, annotator_id, which)
    withheld, already_paid = map(from_millionths, amounts)
    outcome = {"annotator_id": annotator_id, "answers": changed, "withheld": written(amounts[0])}
    log.record(db, project_id, "answers.rejected", **outcome)
    llm_scheduling.schedule_calls(db, project_id)
    return Rejected(changed=changed, withheld=withheld, already_paid=already_paid)
