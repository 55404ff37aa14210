"""The judges' side of a certificate. They see an item, and never its label or why it was picked."""

from datetime import timedelta

from sqlalchemy import Connection, delete, exists, select, update

from crowdwise.db import rows
from crowdwise.db.tables import (
    Certificate,
    CertificateItem,
    CertificateJudge,
    Item,
    Project,
    now,
)
from crowdwise.errors import ConflictError, NotFoundError
from crowdwise.questions.base import Question
from crowdwise.schemas.audits import AuditAnswer
from crowdwise.schemas.certificates import JudgingProgress
from crowdwise.schemas.common import from_millionths
from crowdwise.services.accounts.tokens import Caller
from crowdwise.services.common import jobs, lookup
from crowdwise.services.money import ledger
from crowdwise.services.projects import item_changes
from crowdwise.services.proof import attempts
from crowdwise.services.quality import judging
from crowdwise.services.work import leases

_RETRY_SECONDS = 1.0
_ALIAS = "judged-"


def progress(
    db: Connection, project_id: int, certificate_id: int, caller: Caller, *, hide_ids: bool = False
) -> JudgingProgress:
    """Asking again gives the same item, which is kept from other judges for a lease's time."""
    project = leases.lock_and_expire(db, project_id).project
    certificate, judge = _find_own(db, project_id, certificate_id, caller)
    entry = _hand_out(db, project, certificate, judge) if certificate.state == "open" else None
    certificate = rows.load(db, Certificate, certificate_id)
    alias = f"{_ALIAS}{entry.id}" if entry and hide_ids else None
    return JudgingProgress(
        item=judging.shown(db, entry.item_id, alias) if entry else None,
        size=max(certificate.expected_verdicts, certificate.judged + certificate.waiting),
        answered=certificate.judged,
        price=from_millionths(judge.price),
        question=lookup.question_of(project, certificate).name,
        state=certificate.state,
        retry_after=_RETRY_SECONDS if certificate.state == "open" and not entry else None,
    )


def _find_own(
    db: Connection, project_id: int, certificate_id: int, caller: Caller
) -> tuple[Certificate, CertificateJudge]:
    certificate = rows.find(db, Certificate, certificate_id)
    if certificate and certificate.project_id == project_id:
        for judge in attempts.judges(db, certificate_id):
            if judge.active and judge.annotator_id == caller.annotator_id:
                return certificate, judge
    raise NotFoundError(f"you are not a judge of a certificate {certificate_id} in this project")


def _hand_out(
    db: Connection, project: Project, certificate: Certificate, judge: CertificateJudge
) -> CertificateItem | None:
    if not certificate.waiting:
        # The job that plans the round may have failed, and then nothing else would try again.
        if not jobs.under_way(db, project.id, attempts.KIND):
            jobs.enqueue(db, project.id, attempts.KIND)
        return None
    others = [each for each in attempts.judges(db, certificate.id) if each.id != judge.id]
    held = [each.holding for each in others if each.held_until and each.held_until > now()]
    if judge.holding:
        entry: CertificateItem | None = rows.load(db, CertificateItem, judge.holding)
    else:
        free = select(CertificateItem).where(CertificateItem.id.not_in(held))
        in_turn = free.where(attempts.queued(certificate)).order_by(CertificateItem.turn)
        entry = rows.first(db, in_turn.limit(1))
    if entry is None:
        return None
    if rows.load(db, Item, entry.item_id).withdrawn:
        _drop_withdrawn(db, certificate)
        return _hand_out(db, project, *_reloaded(db, certificate, judge))
    if not _can_pay(db, certificate, len(held) + 1):
        if not held:
            attempts.stop(db, certificate.id, "budget")
        return None
    for other in others:
        if other.holding == entry.id:
            _let_go(db, other)
    until = now() + timedelta(seconds=project.lease_seconds)
    rows.change(db, CertificateJudge, judge.id, holding=entry.id, held_until=until)
    return entry


def _reloaded(
    db: Connection, certificate: Certificate, judge: CertificateJudge
) -> tuple[Certificate, CertificateJudge]:
    return rows.load(db, Certificate, certificate.id), rows.load(db, CertificateJudge, judge.id)


def _let_go(db: Connection, judge: CertificateJudge) -> None:
    rows.change(db, CertificateJudge, judge.id, holding=None, held_until=None)


def _can_pay(db: Connection, certificate: Certificate, verdicts: int) -> bool:
    enough = certificate.reserved >= verdicts * attempts.dearest_price(db, certificate.id)
    return enough or attempts.reserve_for(db, certificate.id, verdicts)


def _drop_withdrawn(db: Connection, certificate: Certificate) -> None:
    """A frozen item keeps its row, and is asked for again if it is put back in time."""
    withdrawn = exists().where(Item.id == CertificateItem.item_id, Item.withdrawn)
    gone = attempts.queued(certificate) & withdrawn
    ids = set(db.scalars(select(CertificateItem.id).where(gone)))
    for judge in attempts.judges(db, certificate.id):
        if judge.holding in ids:
            _let_go(db, judge)
    db.execute(delete(CertificateItem).where(gone, CertificateItem.place.is_(None)))
    db.execute(update(CertificateItem).where(gone).values(turn=None))
    rows.change(db, Certificate, certificate.id, add={"waiting": -len(ids)})


def answer(
    db: Connection,
    project_id: int,
    certificate_id: int,
    body: AuditAnswer,
    caller: Caller,
    *,
    hide_ids: bool = False,
) -> JudgingProgress:
    """Judges the item on their desk, or changes a verdict of theirs at no second charge."""
    project = lookup.project(db, project_id, lock=True)
    certificate, judge = _find_own(db, project_id, certificate_id, caller)
    question = lookup.question_of(project, certificate)
    label = None if body.label is None else question.code(body.label)
    entry = _named(db, certificate, body.item_id, hide_ids=hide_ids)
    theirs = entry is not None and entry.judge_id == judge.id and entry.picked_as != "earlier"
    if not (entry and theirs and entry.label == label):
        if certificate.state != "open":
            raise ConflictError(f"certificate {certificate_id} has ended")
        if entry is None or not (theirs or judge.holding == entry.id):
            raise ConflictError(f"item {body.item_id!r} is not your next, nor one that you judged")
        if not theirs:
            _count_and_pay(db, project, certificate, judge)
        _record(db, project, question, entry, judge, label)
        if not theirs and certificate.waiting == 1:
            attempts.ask_for_round(db, certificate)
    return progress(db, project_id, certificate_id, caller, hide_ids=hide_ids)


def _named(
    db: Connection, certificate: Certificate, name: str, *, hide_ids: bool
) -> CertificateItem | None:
    query = select(CertificateItem).filter_by(certificate_id=certificate.id)
    number = name.removeprefix(_ALIAS)
    if hide_ids and number != name and number.isdecimal() and len(number) < 19:
        return rows.first(db, query.filter_by(id=int(number)))
    item_id = db.scalar(select(Item.id).filter_by(project_id=certificate.project_id, name=name))
    return rows.first(db, query.filter_by(item_id=item_id))


def _count_and_pay(
    db: Connection, project: Project, certificate: Certificate, judge: CertificateJudge
) -> None:
    if not _can_pay(db, certificate, 1):
        raise ConflictError("the budget can no longer pay for this verdict")
    counts = {"judged": 1, "waiting": -1, "reserved": -judge.price}
    rows.change(db, Certificate, certificate.id, add=counts)
    rows.change(db, CertificateJudge, judge.id, add={"judged": 1}, holding=None, held_until=None)
    if judge.annotator_id is not None:
        ledger.pay_auditor(db, project, judge.annotator_id, judge.price)


def _record(
    db: Connection,
    project: Project,
    question: Question,
    entry: CertificateItem,
    judge: CertificateJudge,
    label: int | None,
) -> None:
    corrected = label is not None and label != entry.delivered
    was_undecided = entry.answered_at is not None and entry.label is None
    counts = {
        "corrected": corrected - entry.corrected,
        "undecided": (label is None) - was_undecided,
    }
    rows.change(db, Certificate, entry.certificate_id, add=counts)
    rows.change(
        db,
        CertificateItem,
        entry.id,
        label=label,
        corrected=corrected,
        judge_id=judge.id,
        turn=None,
        answered_at=entry.answered_at or now(),
    )
    item = rows.load(db, Item, entry.item_id)
    # Gold that a manager supplied stays. "Cannot tell" takes back only the judge's own verdict.
    known = question.code_of(item.gold)
    supplied = known is not None and not item.reviewed
    if not supplied and known != label and (label is not None or known == entry.label):
        gold = lookup.form(project).with_code(item.gold, question, label)
        reviewer = None if judge.annotator_id is None or gold is None else judge.name
        item_changes.set_gold(
            db, project, item, gold, reviewed=gold is not None, reviewer=reviewer, retrain=False
        )
