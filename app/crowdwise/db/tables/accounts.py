"""Who may come in. Secrets are stored only as hashes."""

from datetime import datetime
from typing import Annotated, Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from crowdwise.db.tables.base import AnnotatorId, Base, Created, Flag, Json, Key, ProjectId
from crowdwise.schemas.managers import ProjectRole
from crowdwise.schemas.tokens import Role

# Those from before there were roles had every right.
ServerRole = Annotated[Role, mapped_column(server_default="admin")]
Owner = Annotated[int | None, mapped_column(ForeignKey("managers.id", ondelete="SET NULL"))]


class Token(Base):
    __tablename__ = "tokens"

    id: Mapped[Key]
    digest: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    # Null for a manager's token.
    annotator_id: Mapped[AnnotatorId | None] = mapped_column(index=True)
    # The next five are for a manager's token.
    manager_id: Mapped[Owner]
    role: Mapped[ServerRole]
    # Null for all.
    project_ids: Mapped[list[int] | None] = mapped_column(Json)
    expires_at: Mapped[datetime | None]
    last_used_at: Mapped[datetime | None]
    created_at: Mapped[Created]
    revoked_at: Mapped[datetime | None]


class Manager(Base):
    __tablename__ = "managers"
    __table_args__ = (UniqueConstraint("issuer", "subject"),)

    id: Mapped[Key]
    name: Mapped[str]
    # The name as it is compared: without case or surrounding spaces.
    login: Mapped[str] = mapped_column(unique=True)
    password_hash: Mapped[str | None]
    role: Mapped[ServerRole]
    # For single sign-on: who they are there, and what their groups gave when they last came.
    issuer: Mapped[str | None]
    subject: Mapped[str | None]
    role_by_groups: Mapped[Role | None]
    created_at: Mapped[Created]


class Member(Base):
    __tablename__ = "members"

    manager_id: Mapped[int] = mapped_column(
        ForeignKey("managers.id", ondelete="CASCADE"), primary_key=True
    )
    project_id: Mapped[ProjectId] = mapped_column(primary_key=True, index=True)
    role: Mapped[ProjectRole]


class LogEntry(Base):
    """Triggers refuse any change to it. It has no foreign key, since it outlasts its project."""

    __tablename__ = "log"
    __table_args__ = (Index(None, "project_id", "id"),)

    id: Mapped[Key]
    project_id: Mapped[int | None]
    actor: Mapped[str]
    action: Mapped[str]
    detail: Mapped[dict[str, Any]] = mapped_column(Json)
    created_at: Mapped[Created]


class Invitation(Base):
    """Lets its holder make a manager's account, or with `manager_id` set that one's password."""

    __tablename__ = "invitations"

    id: Mapped[Key]
    digest: Mapped[str] = mapped_column(unique=True)
    manager_id: Mapped[int | None] = mapped_column(ForeignKey("managers.id"))
    role: Mapped[ServerRole]
    # Printed by a server that had no accounts, and good only while it has none.
    first_start: Mapped[Flag]
    created_at: Mapped[Created]
    expires_at: Mapped[datetime]


class SiteAddress(Base):
    """Where the server that started last is reached, for the links that commands print."""

    __tablename__ = "site_addresses"

    id: Mapped[Key]
    url: Mapped[str]


class Session(Base):
    __tablename__ = "sessions"

    id: Mapped[Key]
    digest: Mapped[str] = mapped_column(unique=True)
    manager_id: Mapped[int] = mapped_column(ForeignKey("managers.id"), index=True)
    expires_at: Mapped[datetime]


class PasswordAttempt(Base):
    """A password that was wrong, or is being checked."""

    __tablename__ = "password_attempts"

    id: Mapped[Key]
    # A digest, since people type their password into the name's field.
    login: Mapped[str] = mapped_column(index=True)
    address: Mapped[str] = mapped_column(index=True)
    created_at: Mapped[Created] = mapped_column(index=True)
