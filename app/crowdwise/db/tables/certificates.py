"""Certificates: attempts to prove that a share of the labels is right."""

from datetime import datetime

from sqlalchemy import CheckConstraint, ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from crowdwise.db.tables.base import (
    AnnotatorId,
    Base,
    Counter,
    Created,
    Flag,
    ItemId,
    Key,
    LaterCounter,
    ProjectId,
    index_where,
)
from crowdwise.db.tables.codes import CodeText
from crowdwise.schemas.certificates import CertificateState, PickedAs, StopReason


class Certificate(Base):
    __tablename__ = "certificates"
    __table_args__ = (
        CheckConstraint("reserved >= 0 AND waiting >= 0", "counts"),
        index_where("uq_certificates_one_open", "project_id", where="state = 'open'", unique=True),
    )

    id: Mapped[Key]
    project_id: Mapped[ProjectId] = mapped_column(index=True)
    question: Mapped[LaterCounter]
    target: Mapped[float]
    confidence: Mapped[float]
    state: Mapped[CertificateState]
    stop_reason: Mapped[StopReason | None]
    # Items with a higher id were added after it began, and are outside it.
    last_item_id: Mapped[Counter]
    item_count: Mapped[int]
    # As an audit's.
    items_ever: Mapped[int]
    # Its part of the project's `reserved`.
    reserved: Mapped[Counter]
    # Its items that have a `turn`.
    waiting: Mapped[Counter]
    judged: Mapped[Counter]
    corrected: Mapped[Counter]
    undecided: Mapped[Counter]
    carried_over: Mapped[Counter]
    expected_verdicts: Mapped[Counter]
    # When the unjudged labels were frozen and the check was drawn, which happens once.
    frozen_at: Mapped[datetime | None]
    # The fields of `core.proof.guarantee.Check`. Null where counting is enough.
    share: Mapped[float | None]
    tolerated: Mapped[int | None]
    missed: Mapped[int | None]
    digest: Mapped[str | None]
    created_at: Mapped[Created]
    ended_at: Mapped[datetime | None]


class CertificateItem(Base):
    """An item gets its row when it is picked, or else when the labels are frozen."""

    __tablename__ = "certificate_items"
    __table_args__ = (
        UniqueConstraint("certificate_id", "item_id"),
        index_where(None, "certificate_id", "turn", where="turn IS NOT NULL"),
        index_where(None, "certificate_id", "picked_as", where="answered_at IS NOT NULL"),
    )

    id: Mapped[Key]
    certificate_id: Mapped[int] = mapped_column(ForeignKey("certificates.id"))
    item_id: Mapped[ItemId] = mapped_column(index=True)
    # The item's label and the model's own confidence in it, when this row was made.
    delivered: Mapped[int | None] = mapped_column(CodeText)
    confidence: Mapped[float]
    # Its position in the frozen order, surest first. Null if it was picked before the freeze.
    place: Mapped[int | None]
    picked_as: Mapped[PickedAs | None]
    # A random number that orders the judges' queue. Null unless it is waiting there.
    turn: Mapped[float | None]
    judge_id: Mapped[int | None] = mapped_column(ForeignKey("certificate_judges.id"))
    # The verdict. Null, once answered, where the judge could not tell.
    label: Mapped[int | None] = mapped_column(CodeText)
    # The verdict was another class. It is stored so that a merge of classes erases no evidence.
    corrected: Mapped[Flag]
    answered_at: Mapped[datetime | None]
    # Set when it is proved. The label is in words, which no later change of classes touches.
    certified: Mapped[Flag]
    certified_label: Mapped[str | None]


class CertificateJudge(Base):
    __tablename__ = "certificate_judges"

    id: Mapped[Key]
    certificate_id: Mapped[int] = mapped_column(ForeignKey("certificates.id"), index=True)
    # Null for the managers.
    annotator_id: Mapped[AnnotatorId | None] = mapped_column(index=True)
    name: Mapped[str]
    price: Mapped[int]
    active: Mapped[bool]
    judged: Mapped[Counter]
    # The id of the `CertificateItem` on their desk, which other judges pass over until then.
    holding: Mapped[int | None]
    held_until: Mapped[datetime | None]
