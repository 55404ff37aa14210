"""One sign-in for someone's annotators in several projects. No task or answer reads these."""

from datetime import datetime

from sqlalchemy import CheckConstraint, ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from crowdwise.db.tables.accounts import Owner
from crowdwise.db.tables.base import AnnotatorId, Base, Flag, Key, ProjectId


class Person(Base):
    """Known either to the identity provider or by a personal link."""

    __tablename__ = "persons"
    __table_args__ = (
        UniqueConstraint("issuer", "subject"),
        CheckConstraint("(subject IS NULL) <> (link_digest IS NULL)", "one_way_in"),
    )

    id: Mapped[Key]
    issuer: Mapped[str | None]
    subject: Mapped[str | None]
    # As verified at their latest sign-in.
    email: Mapped[str | None]
    link_digest: Mapped[str | None] = mapped_column(unique=True)
    # Who made the link, and so may have kept it: a token, or else an account, or the operator.
    maker_digest: Mapped[str | None]
    maker_id: Mapped[Owner]
    made_by_operator: Mapped[Flag]


class Seat(Base):
    """Says whose an annotator is. Nobody has two in a project, or their answers would pass for
    two people's."""

    __tablename__ = "seats"
    __table_args__ = (
        UniqueConstraint("person_id", "project_id"),
        UniqueConstraint("email", "project_id"),
    )

    annotator_id: Mapped[AnnotatorId] = mapped_column(primary_key=True)
    project_id: Mapped[ProjectId]
    # Null until someone with this address has signed in.
    person_id: Mapped[int | None] = mapped_column(ForeignKey("persons.id"))
    # As a manager gave it. Null with a personal link.
    email: Mapped[str | None]


class PersonalSession(Base):
    __tablename__ = "personal_sessions"

    id: Mapped[Key]
    digest: Mapped[str] = mapped_column(unique=True)
    person_id: Mapped[int] = mapped_column(ForeignKey("persons.id", ondelete="CASCADE"), index=True)
    expires_at: Mapped[datetime]
