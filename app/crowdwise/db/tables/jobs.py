"""Jobs, their files and their workers."""

from datetime import datetime
from typing import Any

from sqlalchemy import (
    ForeignKey,
    Index,
)
from sqlalchemy.orm import Mapped, mapped_column

from crowdwise.db.tables.accounts import Owner
from crowdwise.db.tables.base import Base, Counter, Created, Flag, Json, Key, ProjectId
from crowdwise.schemas.jobs import JobState


class Job(Base):
    __tablename__ = "jobs"
    __table_args__ = (Index(None, "state", "project_id"),)

    id: Mapped[Key]
    # Null for a preview or a restore, which come before their project.
    project_id: Mapped[int | None] = mapped_column(ForeignKey("projects.id"))
    # Who asked for it, where no membership of a project can show that.
    manager_id: Mapped[Owner]
    kind: Mapped[str]
    arguments: Mapped[dict[str, Any]] = mapped_column(Json, default=dict)
    result: Mapped[dict[str, Any] | None] = mapped_column(Json)
    # Where to go on from. A job that has one is past its point of no return, and cannot fail.
    cursor: Mapped[dict[str, Any] | None] = mapped_column(Json)
    state: Mapped[JobState]
    progress: Mapped[float] = mapped_column(default=0.0)
    error: Mapped[str | None]
    attempts: Mapped[Counter]
    created_at: Mapped[Created]
    run_after: Mapped[datetime | None]
    heartbeat_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


class Import(Base):
    """A file that was added to a project. Its id is its job's, and marks the rows that it added."""

    __tablename__ = "imports"

    id: Mapped[int] = mapped_column(
        ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True, autoincrement=False
    )
    project_id: Mapped[ProjectId] = mapped_column(index=True)
    name: Mapped[str]
    # How many it added.
    items: Mapped[int]
    answers: Mapped[int]
    gold: Mapped[int]
    predictions: Mapped[int]
    # Items and predictions that it changed, and whose earlier values are not kept.
    overwritten: Mapped[int]
    created_at: Mapped[Created]
    undone_at: Mapped[datetime | None]


class StagedImport(Base):
    """A project's import that is being prepared out of sight, and may still come to nothing."""

    __tablename__ = "staged_imports"

    id: Mapped[ProjectId] = mapped_column(primary_key=True, autoincrement=False)
    import_id: Mapped[int]
    # A request has changed what its checks rest on.
    outdated: Mapped[Flag]


class ImportStep(Base):
    """A checked piece of a file, as JSON. It is deleted in the transaction that applies it."""

    __tablename__ = "import_steps"

    project_id: Mapped[ProjectId] = mapped_column(primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    content: Mapped[str]


class WorkerHeartbeat(Base):
    """When a worker last looked for jobs, or worked on one. Older rows are deleted."""

    __tablename__ = "worker_pulses"

    id: Mapped[Key]
    seen_at: Mapped[datetime]


class UploadChunk(Base):
    """A piece of the file that a job was given. It goes when the job ends."""

    __tablename__ = "upload_chunks"

    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    content: Mapped[bytes]
