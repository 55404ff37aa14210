"""Job rows. A job is committed with its cause, and whoever claims the row runs it."""

from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, Select, Update, delete, exists, select, update
from sqlalchemy.orm import aliased

from crowdwise.db import rows
from crowdwise.db.database import note_queued_job
from crowdwise.db.tables import Job, UploadChunk, now
from crowdwise.errors import NotFoundError
from crowdwise.schemas import jobs as shapes
from crowdwise.services import lookup, pulse

HEARTBEAT = timedelta(seconds=3)
# A running job that has been silent this long has lost its process.
SILENCE = timedelta(seconds=30)
MAX_ATTEMPTS = 3
# Time for a worker that starts with the server to show itself.
_GRACE = timedelta(seconds=10)
_STALLED = "no worker is running; the job will start when one does (see `crowdwise worker`)"


def enqueue(db: Connection, project_id: int, kind: str) -> int:
    """A job that has not started yet will see this transaction too, so it is shared."""
    note_queued_job(db)
    waiting = select(Job.id).where(Job.state == "queued", Job.project_id == project_id)
    return db.scalar(waiting.where(Job.kind == kind).limit(1)) or rows.create(
        db, Job, project_id=project_id, kind=kind, state="queued"
    )


def get(db: Connection, job_id: int) -> shapes.Job:
    job = rows.find(db, Job, job_id)
    if job is None:
        raise NotFoundError(f"there is no job {job_id}")
    stalled = job.state == "queued" and job.created_at < now() - _GRACE and not pulse.is_felt(db)
    return shapes.Job.model_validate(rows.as_dict(job) | {"warning": _STALLED if stalled else None})


def under_way(db: Connection, project_id: int, kind: str) -> int | None:
    query = select(Job.id).where(
        Job.state.in_(["queued", "running"]), Job.project_id == project_id, Job.kind == kind
    )
    return db.scalar(query.order_by(Job.id.desc()).limit(1))


def last_error(db: Connection, project_id: int, kind: str) -> str | None:
    ended = select(Job.error).where(
        Job.state.in_(["succeeded", "failed"]), Job.project_id == project_id, Job.kind == kind
    )
    return db.scalar(ended.order_by(Job.id.desc()).limit(1))


def neglected(db: Connection, project_id: int) -> bool:
    """Whether a job has been queued for long while nothing at all is running."""
    long_ago = now() - _GRACE
    waiting = (Job.state == "queued") & (Job.project_id == project_id) & (Job.created_at < long_ago)
    return bool(db.scalar(select(exists().where(waiting)))) and not pulse.is_felt(db)


def _claimable() -> Select[Job]:
    """Jobs that are queued or abandoned, in projects where none is running."""
    other, silent_since = aliased(Job), now() - SILENCE
    project_is_busy = exists().where(
        other.state == "running",
        (other.project_id == Job.project_id) | (other.id == Job.id),
        other.heartbeat_at >= silent_since,
    )
    return select(Job).where(Job.state.in_(["queued", "running"]), ~project_is_busy)


def next_claimable(db: Connection) -> Job | None:
    return rows.first(db, _claimable().order_by(Job.id).limit(1))


def claim(db: Connection, job: Job) -> Job | None:
    """Marks a claimable job as running. None if it went to someone else, or was given up."""
    # Under the project's lock no other worker can claim, and no request can share this job.
    if job.project_id is None:
        db.execute(select(Job.id).where(Job.id == job.id).with_for_update())
    else:
        lookup.project(db, job.project_id, lock=True)
    if rows.first(db, _claimable().where(Job.id == job.id, Job.attempts == job.attempts)) is None:
        return None
    if job.attempts >= MAX_ATTEMPTS:
        fail(db, job, f"its process ended without finishing, {job.attempts} times")
        return None
    rows.change(db, Job, job.id, add={"attempts": 1}, state="running", heartbeat_at=now())
    return rows.load(db, Job, job.id)


def _still_ours(job: Job) -> Update:
    # A job that was taken for abandoned has a new owner, and the old one must leave it alone.
    return update(Job).where(Job.id == job.id, Job.attempts == job.attempts)


def report(db: Connection, job: Job, progress: float) -> None:
    running = _still_ours(job).where(Job.state == "running")
    db.execute(running.values(progress=progress, heartbeat_at=now()))
    pulse.beat(db)


def succeed(db: Connection, job: Job, result: dict[str, Any] | None = None) -> bool:
    """False if the job has ended already, or has a new owner.

    Work that must happen once calls this in its own transaction, and rolls back on False.
    """
    return _end(db, job, state="succeeded", progress=1, result=result)


def fail(db: Connection, job: Job, error: str) -> None:
    _end(db, job, state="failed", error=_storable(error))


def _end(db: Connection, job: Job, **outcome: Any) -> bool:
    unfinished = _still_ours(job).where(Job.finished_at.is_(None))
    if not db.execute(unfinished.values(finished_at=now(), **outcome)).rowcount:
        return False
    db.execute(delete(UploadChunk).where(UploadChunk.job_id == job.id))
    return True


def _storable(text: str) -> str:
    return text.replace("\0", r"\x00").encode(errors="backslashreplace").decode()
