"""A certificate as a manager, a boss or a customer reads it."""

from collections.abc import Iterator
from functools import partial

from sqlalchemy import Connection, func, select

from crowdwise.db import rows
from crowdwise.db.tables import (
    Answer,
    Certificate,
    CertificateItem,
    CertificateJudge,
    Item,
    ItemState,
    Project,
)
from crowdwise.db.tables.codes import code_in
from crowdwise.questions.base import Question
from crowdwise.schemas import certificates as shapes
from crowdwise.schemas.common import Page, from_millionths
from crowdwise.services.common import jobs, lookup
from crowdwise.services.projects import item_status
from crowdwise.services.proof import attempts


def page(db: Connection, project_id: int, window: rows.Window) -> Page[shapes.Certificate]:
    lookup.project(db, project_id)
    query = select(Certificate).filter_by(project_id=project_id)
    return rows.page(db, query, Certificate.id, window, partial(_show, db))


def get(db: Connection, project_id: int, certificate_id: int) -> shapes.CertificateDetail:
    project = lookup.project(db, project_id)
    certificate = attempts.find(db, project_id, certificate_id)
    query = select(Certificate).filter_by(project_id=project_id).order_by(Certificate.id)
    every = rows.every(db, query)
    picked = select(CertificateItem.picked_as, func.count()).group_by(CertificateItem.picked_as)
    picked = picked.filter_by(certificate_id=certificate_id)
    counts = db.execute(picked.where(CertificateItem.answered_at.is_not(None)))
    draws = sum(each.share is not None and each.question == certificate.question for each in every)
    return shapes.CertificateDetail(
        **dict(_show(db, certificate)),
        picked={reason: count for reason, count in counts if reason},
        since=_since(db, project, certificate) if certificate.state == "proved" else None,
        attempts=[_show(db, each) for each in every],
        notes=list(_notes(db, certificate, lookup.question_of(project, certificate), draws)),
    )


def cost(db: Connection, project_id: int) -> int:
    paid = select(func.sum(CertificateJudge.price * CertificateJudge.judged))
    paid = paid.join_from(CertificateJudge, Certificate).where(Certificate.project_id == project_id)
    return int(db.scalar(paid) or 0)


def _show(db: Connection, certificate: Certificate) -> shapes.Certificate:
    judges = attempts.judges(db, certificate.id)
    earlier = select(func.count(Certificate.id)).filter_by(project_id=certificate.project_id)
    target, confidence = map(shapes.exact_percent, (certificate.target, certificate.confidence))
    form = lookup.form(lookup.project(db, certificate.project_id))
    question = form.questions[certificate.question]
    about = "" if form.is_plain else f" for “{question.name}”"
    claim = (
        f"At least {target} of these {certificate.item_count:,} labels{about} are right, "
        f"at {confidence} confidence."
    )
    stored = rows.as_dict(certificate)
    derived = {
        "question": question.name,
        "attempt": db.scalar(earlier.where(Certificate.id <= certificate.id)),
        "claim": claim if certificate.state == "proved" else None,
        "judges": [
            rows.as_dict(judge) | {"price": from_millionths(judge.price)} for judge in judges
        ],
        "cost": from_millionths(sum(judge.price * judge.judged for judge in judges)),
        "reserved": from_millionths(certificate.reserved),
        "draw": None if certificate.share is None else stored,
    }
    return shapes.Certificate.model_validate(stored | derived)


def _since(db: Connection, project: Project, certificate: Certificate) -> shapes.Since:
    question = lookup.question_of(project, certificate)
    columns = (Item.withdrawn, item_status.label(question), CertificateItem.certified_label)
    query = select(*columns, func.count()).join_from(CertificateItem, Item).join(ItemState)
    covered = (CertificateItem.certificate_id == certificate.id) & CertificateItem.certified
    withdrawn = relabelled = 0
    for gone, code, certified, count in db.execute(query.where(covered).group_by(*columns)):
        withdrawn += count * gone
        relabelled += count * (
            not gone and certified != (None if code is None else question.words(code))
        )
    added = project.item_count - (certificate.item_count - withdrawn)
    return shapes.Since(added=added, withdrawn=withdrawn, relabelled=relabelled)


def _notes(
    db: Connection, certificate: Certificate, question: Question, draws: int
) -> Iterator[str]:
    if certificate.share is not None and draws > 1:
        yield (
            f"This project has had {draws} random checks, all listed among its attempts. The "
            "confidence holds for each alone: whoever picks the best of several takes the sum of "
            "their risks."
        )
    if certificate.state == "open" and not certificate.waiting:
        if error := jobs.last_error(db, certificate.project_id, attempts.KIND):
            yield f"The next round could not be planned: {error}."
        elif jobs.neglected(db, certificate.project_id):
            yield "The next round is waiting for a worker, and none is running."
    judged = select(func.count()).select_from(CertificateItem)
    judged = judged.where(
        CertificateItem.certificate_id == certificate.id, CertificateItem.answered_at.is_not(None)
    )
    answered = (Answer.item_id == CertificateItem.item_id) & Answer.live
    own = judged.join(CertificateJudge).join(
        Answer, answered & (Answer.annotator_id == CertificateJudge.annotator_id)
    )
    if count := db.scalar(own):
        yield (
            f"A judge had also labelled {count:,} of the items that they judged. People agree "
            "with themselves, so their own mistakes may have passed."
        )
    against_gold = judged.join(Item).where(
        CertificateItem.label != code_in(Item.gold, question), ~Item.reviewed
    )
    if count := db.scalar(against_gold):
        yield (
            f"The judge disagreed with the gold label of {count:,} item(s). The certificate has "
            "the judge's label, and the project keeps its gold."
        )
