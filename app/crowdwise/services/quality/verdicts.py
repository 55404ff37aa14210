"""The random verdicts that still apply, pooled. Every claim about accuracy rests on these."""

from collections import Counter
from collections.abc import Sequence
from math import sqrt
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, case, exists, func, select, union_all

from crowdwise.db.tables import (
    ITEMS_IN_ORDER,
    Answer,
    Audit,
    AuditItem,
    Certificate,
    CertificateItem,
    CertificateJudge,
    Item,
    ItemState,
    Project,
)
from crowdwise.db.tables.codes import code_in
from crowdwise.questions.base import Question
from crowdwise.services.common import confidences

# A draw no longer applies once more than this share of the items came after it.
_MOST_ADDED = 0.5
# Once more than this share of a draw's errors are singled out, the rest of it is no fair sample.
_MOST_SINGLED_OUT = 0.1


class Verdict(NamedTuple):
    item_id: int
    verdict: int | None
    """None where the judge could not tell."""
    label: int | None
    """The label that the verdict is held against: today's, unless the item is `singled_out`."""
    confidence: float | None
    """That label's, uncalibrated. None where a draw did not note it."""
    singled_out: bool
    """Verdicts may have changed the item, or many of its draw, so it counts as it stood when drawn.

    Otherwise mending, reopening or withdrawing the errors that a sample found would raise the
    estimate for all the other labels.
    """
    gold: bool
    """It was gold already when drawn."""
    mended: bool
    """It has become gold since."""
    withdrawn: bool
    label_now: int | None


class Pool(NamedTuple):
    verdicts: list[Verdict]
    """One for each item: the latest that decided it."""
    added: int
    """Items that came after the earliest draw in the pool."""
    outgrown: int
    """Verdicts that are left out, because too many items came after their draw."""


def _sources(project_id: int, question: Question) -> list[Select[*tuple[Any, ...]]]:
    """Each kind of verdict whose items were drawn with equal chances, with the same columns.

    Items picked for being doubtful never belong here. Nor does a draw that is still open, whose
    judge is blind.
    """
    audited = select(
        AuditItem.item_id,
        AuditItem.label.label("verdict"),
        AuditItem.delivered,
        AuditItem.confidence,
        AuditItem.answered_at,
        Audit.annotator_id.label("judge_id"),
        Audit.created_at.label("drawn_at"),
        func.coalesce(Audit.items_ever, Audit.item_count).label("items_ever"),
    ).join_from(AuditItem, Audit)
    # A certificate's check is drawn from the items that its judges had not yet made gold.
    in_check = CertificateItem.picked_as == "check"
    certified = select(
        CertificateItem.item_id,
        CertificateItem.label,
        CertificateItem.delivered,
        CertificateItem.confidence,
        CertificateItem.answered_at,
        CertificateJudge.annotator_id,
        case((in_check, Certificate.frozen_at), else_=Certificate.created_at),
        Certificate.items_ever,
    ).select_from(CertificateItem)
    certified = certified.join(CertificateJudge, CertificateJudge.id == CertificateItem.judge_id)
    certified = certified.join(Certificate, Certificate.id == CertificateItem.certificate_id)
    at_random = CertificateItem.picked_as.in_(["random", "check"])
    ended = (Certificate.project_id == project_id) & (Certificate.state != "open")
    ended &= Certificate.question == question.position
    return [
        audited.where(
            Audit.project_id == project_id, Audit.question == question.position, Audit.finished
        ),
        certified.where(ended, at_random, CertificateItem.answered_at.is_not(None)),
    ]


def items_ever(db: Connection, project_id: int) -> int:
    """What a draw notes of the project. With the withdrawn counted, it tells what came later."""
    return db.scalar(select(func.count(ItemState.id)).filter_by(project_id=project_id)) or 0


def pool(db: Connection, project: Project, question: Question) -> Pool:
    found = _judged(db, project.id, question)
    added = {ever: _added(db, project.id, ever) for ever in {row.items_ever for row in found}}

    def doubt(ever: int) -> float:
        # About an interval's width. It ignores what the verdicts say, so no lucky draw is favoured.
        unseen = added[ever] / project.item_count
        judged = {row.item_id for row in found if row.items_ever >= ever}
        return unseen + 1.5 * (1 - unseen) / sqrt(len(judged))

    if not project.item_count:
        return Pool([], 0, 0)
    usable = [ever for ever in sorted(added) if added[ever] <= _MOST_ADDED * project.item_count]
    if not usable:
        return Pool([], 0, len(found))
    earliest = min(usable, key=doubt)
    kept = [row for row in found if row.items_ever >= earliest]
    latest = {row.item_id: row for row in sorted(kept, key=lambda row: row.verdict is not None)}
    errors = [row for row in kept if row.verdict not in (None, row.delivered)]
    acted_on = Counter(row.drawn_at for row in errors if _is_singled_out(row))
    every = Counter(row.drawn_at for row in errors)
    skewed = {at for at in every if acted_on[at] > _MOST_SINGLED_OUT * every[at]}
    pooled = [_verdict(row, skewed=row.drawn_at in skewed) for row in latest.values()]
    return Pool(pooled, added[earliest], len(found) - len(kept))


def _judged(db: Connection, project_id: int, question: Question) -> Sequence[Any]:
    """Oldest first."""
    drawn = union_all(*_sources(project_id, question)).subquery()
    answered_since = exists().where(
        Answer.item_id == drawn.c.item_id,
        Answer.annotator_id == drawn.c.judge_id,
        Answer.created_at >= drawn.c.drawn_at,
    )
    query = select(
        drawn,
        code_in(Item.gold, question).label("gold"),
        ItemState.withdrawn,
        code_in(ItemState.codes, question).label("label"),
        confidences.column(question).label("confidence_now"),
        (answered_since | (ItemState.least_places > 0)).label("asked_again"),
    ).join_from(drawn, Item, Item.id == drawn.c.item_id)
    query = query.join(ItemState, ItemState.id == Item.id).where(drawn.c.answered_at.is_not(None))
    return db.execute(query.order_by(drawn.c.answered_at)).all()


def _added(db: Connection, project_id: int, ever: int) -> int:
    ids = select(Item.id).where(Item.project_id == project_id, ITEMS_IN_ORDER)
    later = ItemState.id.in_(ids.order_by(Item.id).offset(ever))
    return db.scalar(select(func.count(ItemState.id)).where(later, ~ItemState.withdrawn)) or 0


def _was_gold(row: Any) -> bool:
    return row.gold is not None and (row.delivered, row.confidence) == (row.gold, 1)


def _is_singled_out(row: Any) -> bool:
    changed = row.gold is not None or row.asked_again
    return bool(row.withdrawn or (changed and not _was_gold(row)))


def _verdict(row: Any, *, skewed: bool) -> Verdict:
    gold, own = _was_gold(row), _is_singled_out(row)
    singled_out = own or (skewed and not gold)
    then = singled_out or gold
    # Even a draw that counts as it stood shows where a right label has since gone wrong.
    follows = not (own or gold) and (not skewed or row.delivered == row.verdict)
    return Verdict(
        item_id=row.item_id,
        verdict=row.verdict,
        label=row.label if follows else row.delivered,
        confidence=row.confidence if then else row.confidence_now,
        singled_out=singled_out,
        gold=gold,
        mended=row.gold is not None and not gold,
        withdrawn=row.withdrawn,
        label_now=row.label if row.gold is None else row.gold,
    )
