"""Join links, audits and webhooks."""

from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from crowdwise.db.tables.base import (
    AnnotatorId,
    Base,
    Created,
    Flag,
    ItemId,
    Json,
    Key,
    LaterCounter,
    ProjectId,
)
from crowdwise.db.tables.codes import CodeText


class JoinLink(Base):
    __tablename__ = "join_links"

    id: Mapped[Key]
    project_id: Mapped[ProjectId] = mapped_column(index=True)
    # Null after a restore.
    digest: Mapped[str | None] = mapped_column(unique=True)
    name: Mapped[str]
    price: Mapped[int]
    places: Mapped[int]
    max_tasks: Mapped[int]
    test_size: Mapped[int]
    pass_mark: Mapped[float]
    completion_code: Mapped[str | None]
    failure_code: Mapped[str | None]
    reward: Mapped[int | None]
    fee: Mapped[float] = mapped_column(server_default="0")
    # What the ledger has for Prolific's rewards and fees.
    charged: Mapped[LaterCounter]
    # Of those who have gone on to a later study: how many finished this one, and their answers.
    moved_on: Mapped[LaterCounter]
    moved_on_answers: Mapped[LaterCounter]
    closed: Mapped[Flag]
    created_at: Mapped[Created]


class Audit(Base):
    """While it is open, the price of its unanswered items is reserved."""

    __tablename__ = "audits"

    id: Mapped[Key]
    project_id: Mapped[ProjectId] = mapped_column(index=True)
    question: Mapped[LaterCounter]
    # Null when the managers audit.
    annotator_id: Mapped[AnnotatorId | None]
    price: Mapped[int]
    item_count: Mapped[int]
    # With the withdrawn ones. Null for an audit from before this was noted.
    items_ever: Mapped[int | None]
    finished: Mapped[Flag]
    created_at: Mapped[Created]


class AuditItem(Base):
    __tablename__ = "audit_items"

    id: Mapped[Key]
    audit_id: Mapped[int] = mapped_column(ForeignKey("audits.id"), index=True)
    item_id: Mapped[ItemId] = mapped_column(index=True)
    # The item's label when it was drawn, and that label's uncalibrated confidence.
    delivered: Mapped[int | None] = mapped_column(CodeText)
    confidence: Mapped[float | None]
    # Null, once answered, where the auditor could not tell.
    label: Mapped[int | None] = mapped_column(CodeText)
    answered_at: Mapped[datetime | None]


class Webhook(Base):
    __tablename__ = "webhooks"

    id: Mapped[Key]
    project_id: Mapped[ProjectId] = mapped_column(index=True)
    url: Mapped[str]
    # Signing needs the secret itself, so it cannot be stored as a hash.
    secret: Mapped[str]
    events: Mapped[list[str]] = mapped_column(Json)
    thresholds: Mapped[list[int]] = mapped_column(Json)
    # When its receiver answered 410 Gone.
    disabled_at: Mapped[datetime | None]
    created_at: Mapped[Created]
