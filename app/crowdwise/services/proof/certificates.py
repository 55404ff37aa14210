"""Starting, stopping and resuming a certificate."""

import secrets

from sqlalchemy import Connection, func, select, update

from crowdwise.core.proof import planning
from crowdwise.db import rows
from crowdwise.db.tables import Certificate, CertificateItem, CertificateJudge, Item
from crowdwise.db.tables.codes import code_in
from crowdwise.errors import ConflictError
from crowdwise.questions.base import Question
from crowdwise.schemas.certificates import CertificateCreate, Panel
from crowdwise.services.common import lookup, staging
from crowdwise.services.projects import item_status
from crowdwise.services.proof import attempts, current_labels, estimates, rounds
from crowdwise.services.quality import judging, verdicts
from crowdwise.services.selection import retrains
from crowdwise.services.work import leases

_MANAGERS = "The project's managers"


def start(db: Connection, project_id: int, body: CertificateCreate) -> int:
    project = leases.lock_and_expire(db, project_id).project
    # Its items are told from later ones by their ids, and an import's are already given.
    staging.make_way(db, project_id)
    _require_none_open(db, project_id)
    question = lookup.question(project, body.question)
    present = current_labels.of_project(project_id, question)
    item_ids = db.scalars(present.with_only_columns(Item.id)).all()
    if not item_ids:
        raise ConflictError("the project has no items to certify")
    certificate_id = rows.create(
        db,
        Certificate,
        project_id=project_id,
        question=question.position,
        target=body.target,
        confidence=body.confidence,
        state="open",
        last_item_id=max(item_ids),
        item_count=len(item_ids),
        items_ever=verdicts.items_ever(db, project_id),
    )
    _seat(db, project_id, certificate_id, body)
    known = _carry_over(db, project_id, question, certificate_id)
    unjudged = [each for each in item_ids if each not in known]
    size = min(planning.opening_size(len(item_ids)), len(unjudged))
    opening = secrets.SystemRandom().sample(unjudged, size)
    query = item_status.standing(question).where(Item.id.in_(opening))
    rounds.add_items(db, certificate_id, db.execute(query).all(), ["random"] * size)
    expected = estimates.Outlook(db, project, question).verdicts(
        estimates.Claim(body.target, body.confidence)
    )
    rows.change(db, Certificate, certificate_id, waiting=size, expected_verdicts=expected)
    _get_going(db, certificate_id)
    return certificate_id


def _require_none_open(db: Connection, project_id: int) -> None:
    if other := attempts.open_in(db, project_id):
        raise ConflictError(f"certificate {other.id} is open; finish or stop it first")


def _seat(db: Connection, project_id: int, certificate_id: int, panel: Panel) -> None:
    """Someone who returns at another price gets a new row, so that the cost stays a sum of rows."""
    named = [each for each in (panel.annotator_id, *panel.annotator_ids) if each is not None]
    theirs = update(CertificateJudge).filter_by(certificate_id=certificate_id)
    db.execute(theirs.values(active=False, holding=None, held_until=None))
    former = {(j.annotator_id, j.name, j.price): j.id for j in attempts.judges(db, certificate_id)}
    for annotator_id in dict.fromkeys(named) or (None,):
        price = judging.price(db, project_id, annotator_id, panel.price)
        judging.log_hiring(db, project_id, annotator_id, price)
        name = panel.judge_name or _MANAGERS
        if annotator_id is not None:
            name = lookup.annotator(db, project_id, annotator_id).name
        if seat := former.get((annotator_id, name, price)):
            rows.change(db, CertificateJudge, seat, active=True)
        else:
            judge = {"annotator_id": annotator_id, "name": name, "price": price, "active": True}
            rows.create_many(db, CertificateJudge, [judge | {"certificate_id": certificate_id}])


def _carry_over(
    db: Connection, project_id: int, question: Question, certificate_id: int
) -> set[int]:
    """Copies these judges' earlier verdicts that are still their items' labels."""
    seats = {judge.annotator_id: judge.id for judge in attempts.judges(db, certificate_id)}
    query = (
        select(CertificateItem, CertificateJudge.annotator_id)
        .join_from(CertificateItem, CertificateJudge)
        .join(Certificate, Certificate.id == CertificateItem.certificate_id)
        .join(Item, Item.id == CertificateItem.item_id)
        .where(Certificate.project_id == project_id, CertificateItem.answered_at.is_not(None))
        .where(Certificate.question == question.position, ~Item.withdrawn)
        .where(CertificateItem.label == code_in(Item.gold, question))
    )
    kept = ("item_id", "delivered", "confidence", "label", "corrected", "answered_at")
    copies = {
        row.item_id: {name: getattr(row, name) for name in kept}
        | {"certificate_id": certificate_id, "picked_as": "earlier"}
        | {"judge_id": seats[row.annotator_id]}
        for row in db.execute(query.order_by(CertificateItem.id))
        if row.annotator_id in seats
    }
    rows.create_many(db, CertificateItem, list(copies.values()))
    rows.change(db, Certificate, certificate_id, carried_over=len(copies))
    return set(copies)


def _get_going(db: Connection, certificate_id: int) -> None:
    certificate = rows.load(db, Certificate, certificate_id)
    if not certificate.waiting:
        attempts.ask_for_round(db, certificate)
    elif not attempts.reserve_for(db, certificate_id, 1):
        raise ConflictError("the budget cannot pay for one verdict; raise it first")
    retrains.review_goal(db, lookup.project(db, certificate.project_id))
    expected = max(certificate.expected_verdicts - certificate.judged, certificate.waiting)
    attempts.reserve_for(db, certificate_id, expected)


def stop(db: Connection, project_id: int, certificate_id: int) -> None:
    lookup.project(db, project_id, lock=True)
    if attempts.find(db, project_id, certificate_id).state == "open":
        attempts.stop(db, certificate_id, "manager")


def resume(db: Connection, project_id: int, certificate_id: int, panel: Panel | None) -> None:
    """It keeps its draw, so stopping and resuming gives no second chance."""
    leases.lock_and_expire(db, project_id)
    certificate = attempts.find(db, project_id, certificate_id)
    if certificate.state == "proved" or certificate.stop_reason in ("restored", "undecided"):
        raise ConflictError(f"certificate {certificate_id} cannot be resumed: {_why(certificate)}")
    if certificate.state == "stopped":
        _require_none_open(db, project_id)
    if panel:
        _seat(db, project_id, certificate_id, panel)
    elif not any(judge.active for judge in attempts.judges(db, certificate_id)):
        raise ConflictError("its judges have left; name another")
    rows.change(db, Certificate, certificate_id, state="open", stop_reason=None, ended_at=None)
    _get_going(db, certificate_id)


def _why(certificate: Certificate) -> str:
    if certificate.stop_reason == "restored":
        return "it came from an archive; start another"
    if certificate.stop_reason == "undecided":
        return "too many items were undecided; start another"
    return "it is proved"


def open_for(db: Connection, annotator_id: int) -> int | None:
    """The id of the certificate that they are judging."""
    theirs = select(func.max(Certificate.id)).join_from(CertificateJudge, Certificate)
    theirs = theirs.where(CertificateJudge.annotator_id == annotator_id, CertificateJudge.active)
    return db.scalar(theirs.where(Certificate.state == "open"))


def unseat(db: Connection, annotator_id: int) -> None:
    """For someone who was removed or rejected. The other judges take over their share."""
    certificate_id = open_for(db, annotator_id)
    theirs = update(CertificateJudge).filter_by(annotator_id=annotator_id)
    db.execute(theirs.values(active=False, holding=None, held_until=None))
    if certificate_id and not any(judge.active for judge in attempts.judges(db, certificate_id)):
        attempts.stop(db, certificate_id, "no_judge")
