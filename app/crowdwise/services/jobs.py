"""Job rows. A job is committed with its cause, and whoever claims the row runs it."""

from datetime import timedelta

from sqlalchemy import Connection, Select, Update, exists, select, update
from sqlalchemy.orm import aliased

from crowdwise.db import rows
from crowdwise.db.database import note_queued_job
from crowdwise.db.tables import Job, now
from crowdwise.errors import NotFoundError
from crowdwise.schemas import jobs as shapes
from crowdwise.services import lookup

HEARTBEAT = timedelta(seconds=3)
# A running job that has been silent this long has lost its process.
SILENCE = timedelta(seconds=30)
MAX_ATTEMPTS = 3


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
    return shapes.Job.model_validate(job, from_attributes=True)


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
    long_ago = now() - SILENCE
    waiting = (Job.state == "queued") & (Job.project_id == project_id) & (Job.created_at < long_ago)
    alive = (Job.state == "running") & (Job.heartbeat_at >= long_ago)
    return bool(db.scalar(select(exists().where(waiting) & ~exists().where(alive))))


def _claimable() -> Select[Job]:
    """Jobs that are queued or abandoned, in projects where none is running."""
    other, silent_since = aliased(Job), now() - SILENCE
    project_is_busy = exists().where(
        other.state == "running",
        other.project_id == Job.project_id,
        other.heartbeat_at >= silent_since,
    )
    return select(Job).where(Job.state.in_(["queued", "running"]), ~project_is_busy)


def next_claimable(db: Connection) -> Job | None:
    return rows.first(db, _claimable().order_by(Job.id).limit(1))


def claim(db: Connection, job: Job) -> Job | None:
    """Marks a claimable job as running. None if it went to someone else, or was given up."""
    # Under the project's lock no other worker can claim, and no request can share this job.
    lookup.project(db, job.project_id, lock=True)
    if rows.first(db, _claimable().where(Job.id == job.id, Job.attempts == job.attempts)) is None:
        return None
    if job.attempts >= MAX_ATTEMPTS:
        finish(db, job, f"its process ended without finishing, {job.attempts} times")
        return None
    rows.change(db, Job, job.id, add={"attempts": 1}, state="running", heartbeat_at=now())
    return rows.load(db, Job, job.id)


def _still_ours(job: Job) -> Update:
    # A job that was taken for abandoned has a new owner, and the old one must leave it alone.
    return update(Job).where(Job.id == job.id, Job.attempts == job.attempts)


def report(db: Connection, job: Job, progress: float) -> None:
    running = _still_ours(job).where(Job.state == "running")
    db.execute(running.values(progress=progress, heartbeat_at=now()))


def finish(db: Connection, job: Job, error: str | None) -> None:
    outcome = (
        {"state": "failed", "error": _storable(error)}
        if error
        else {"state": "succeeded", "progress": 1}
    )
    db.execute(_still_ours(job).values(finished_at=now(), **outcome))


def _storable(text: str) -> str:
    return text.replace("\0", r"\x00").encode(errors="backslashreplace").decode()
