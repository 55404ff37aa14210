"""What the judges get next, once their queue is empty: mend, freeze and draw, finish, prove."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, case, exists, func, select, update

from crowdwise.core.arrays import Ints
from crowdwise.core.proof import doubt, guarantee, planning
from crowdwise.core.proof.guarantee import Check, Finding
from crowdwise.db import bulk, rows
from crowdwise.db.database import Database
from crowdwise.db.tables import Certificate, CertificateItem, Item, Project, now
from crowdwise.schemas.certificates import PickedAs
from crowdwise.services.common import lookup
from crowdwise.services.proof import attempts, certified_labels, current_labels

_FINDING = case(
    (CertificateItem.answered_at.is_(None), Finding.UNJUDGED.value),
    (CertificateItem.label.is_(None), Finding.UNDECIDED.value),
    (CertificateItem.corrected, Finding.WRONG.value),
    else_=Finding.RIGHT.value,
)


class _Round(NamedTuple):
    unjudged: list[Any]
    """Rows of `item_status.standing`, surest first."""
    plan: planning.Plan
    item_count: int


def advance(database: Database, project_id: int) -> None:
    """Safe to repeat. The round is planned without the lock, and again if it became outdated."""
    while True:
        with database.snapshot() as db:
            project, certificate = lookup.project(db, project_id), attempts.open_in(db, project_id)
            if certificate is None or certificate.waiting:
                return
            planned = None if certificate.frozen_at else _plan(db, project, certificate)
        with database.write() as db:
            questions = lookup.project(db, project_id, lock=True).questions
            if questions != project.questions or attempts.open_in(db, project_id) != certificate:
                continue
            if certificate.frozen_at:
                _finish(db, project, certificate)
            elif planned:
                _mend_or_draw(db, certificate, planned)
            else:
                attempts.stop(db, certificate.id, "undecided")


def _judged_ahead(db: Connection, certificate: Certificate) -> tuple[int, int]:
    """How many items were judged before the freeze and are not withdrawn, and how many decided."""
    query = select(func.count(), func.count(CertificateItem.label)).join_from(CertificateItem, Item)
    theirs = CertificateItem.certificate_id == certificate.id
    ahead = CertificateItem.place.is_(None) & CertificateItem.answered_at.is_not(None)
    judged, decided = db.execute(query.where(theirs, ahead, ~Item.withdrawn)).one()
    return judged, decided


def _plan(db: Connection, project: Project, certificate: Certificate) -> _Round | None:
    """None if more items are undecided than may be wrong."""
    picked = exists().where(
        CertificateItem.certificate_id == certificate.id, CertificateItem.item_id == Item.id
    )
    question = lookup.question_of(project, certificate)
    query = current_labels.of_project(project.id, question).where(
        Item.id <= certificate.last_item_id
    )
    unjudged = db.execute(query.where(~picked).order_by(Item.id)).all()
    judged, decided = _judged_ahead(db, certificate)
    item_count = judged + len(unjudged)
    allowed = guarantee.allowed_errors(item_count, certificate.target) - (judged - decided)
    if allowed < 0:
        return None
    verdicts = current_labels.verdicts(db, project, question, certificate.id)
    doubts = doubt.learn(
        verdicts, current_labels.as_arrays(question, unjudged), len(question.classes)
    )
    order = planning.surest_first(doubts, np.random.default_rng())
    undecided_share = (judged - decided) / max(judged, 1)
    plan = planning.plan(doubts[order], allowed, 1 - certificate.confidence, undecided_share)
    return _Round([unjudged[at] for at in order], plan, item_count)


def _mend_or_draw(db: Connection, certificate: Certificate, planned: _Round) -> None:
    unjudged, plan, item_count = planned
    size = planning.round_size(plan, item_count - len(unjudged), item_count)
    if size:
        add_items(db, certificate.id, unjudged[-size:], ["doubtful"] * size)
    else:
        # Seeded by the operating system, so that nothing in the project predicts it.
        luck = np.random.default_rng().random(len(unjudged))
        drawn = luck < (plan.check.share if plan.check else 0)
        picked: list[PickedAs | None] = ["check" if each else None for each in drawn]
        add_items(db, certificate.id, unjudged, picked, place=range(len(unjudged)))
        check = plan.check._asdict() if plan.check else {}
        rows.change(db, Certificate, certificate.id, frozen_at=now(), **check)
        size = int(drawn.sum())
    _announce(db, certificate, size, round(plan.work), item_count)


def add_items(
    db: Connection,
    certificate_id: int,
    labels: Sequence[Any],
    picked_as: Sequence[PickedAs | None],
    **more: Sequence[int],
) -> None:
    """`labels` are rows of `item_status.standing`. Those that are picked join the queue."""
    turns = np.random.default_rng().random(len(labels)).tolist()
    columns: dict[str, Sequence[Any]] = {
        "certificate_id": [certificate_id] * len(labels),
        "item_id": [row.item_id for row in labels],
        "delivered": [row.delivered for row in labels],
        "confidence": [row.confidence for row in labels],
        "picked_as": picked_as,
        "turn": [turn if picked else None for turn, picked in zip(turns, picked_as, strict=True)],
    }
    bulk.insert(db, CertificateItem, {**columns, **more})


def _announce(
    db: Connection, certificate: Certificate, waiting: int, expected: int, item_count: int
) -> None:
    expected = max(expected, waiting)
    counts = {"waiting": waiting, "expected_verdicts": certificate.judged + expected}
    rows.change(db, Certificate, certificate.id, add=None, item_count=item_count, **counts)
    attempts.reserve_for(db, certificate.id, expected)


def _finish(db: Connection, project: Project, certificate: Certificate) -> None:
    query = select(
        CertificateItem.id, CertificateItem.picked_as.is_not_distinct_from("check"), _FINDING
    )
    query = query.add_columns(Item.withdrawn).join_from(CertificateItem, Item)
    frozen = (CertificateItem.certificate_id == certificate.id) & CertificateItem.place.is_not(None)
    found = db.execute(query.where(frozen).order_by(CertificateItem.place))
    ids, in_check, findings, withdrawn = np.array(list(map(tuple, found)), int).reshape(-1, 4).T
    drawn, kept = in_check > 0, withdrawn == 0
    judged, decided = _judged_ahead(db, certificate)
    item_count = judged + int(kept.sum())
    allowed = guarantee.allowed_errors(item_count, certificate.target) - (judged - decided)
    if not item_count or np.count_nonzero(kept & (findings == Finding.UNDECIDED)) > allowed:
        attempts.stop(db, certificate.id, "undecided" if item_count else "no_items")
        return
    owed = planning.still_to_judge(_check_of(certificate), drawn, findings, kept, allowed)
    _announce(db, certificate, len(owed), 0, item_count)
    if len(owed):
        _queue(db, ids[owed], np.where(drawn[owed], "check", "finish").tolist())
    else:
        _certify(db, project, certificate)


def _check_of(certificate: Certificate) -> Check | None:
    share, tolerated, missed = certificate.share, certificate.tolerated, certificate.missed
    return None if share is None else Check(share, tolerated or 0, missed or 0)


def _queue(db: Connection, ids: Ints, picked_as: list[str]) -> None:
    turns = np.random.default_rng().random(len(ids)).tolist()
    rows.change_many(db, CertificateItem, ids.tolist(), {"picked_as": picked_as, "turn": turns})


def _certify(db: Connection, project: Project, certificate: Certificate) -> None:
    label = func.coalesce(CertificateItem.label, CertificateItem.delivered)
    present = exists().where(Item.id == CertificateItem.item_id, ~Item.withdrawn)
    covered = update(CertificateItem).filter_by(certificate_id=certificate.id).where(present)
    db.execute(covered.values(certified=True))
    words = lookup.question_of(project, certificate).words
    ours = (CertificateItem.certificate_id == certificate.id) & CertificateItem.certified
    found = db.execute(select(CertificateItem.id, label).where(ours, label.is_not(None))).all()
    for chunk in rows.chunks(found):
        named = {"certified_label": [words(code) for _, code in chunk]}
        rows.change_many(db, CertificateItem, [row.id for row in chunk], named)
    attempts.prove(db, certificate.id, certified_labels.digest(db, certificate.id))
