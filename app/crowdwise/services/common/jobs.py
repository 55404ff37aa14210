"""Job rows. A job is committed with its cause, and whoever claims the row runs it."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    Update,
    delete,
    exists,
    func,
    select,
    update,
)

from crowdwise.db import locks, rows
from crowdwise.db.database import note_queued_job
from crowdwise.db.locks import Lock
from crowdwise.db.tables import Job, Project, StagedImport, UploadChunk, now
from crowdwise.errors import BusyError, ConflictError, NotFoundError
from crowdwise.schemas import jobs as shapes
from crowdwise.services.common import lanes, lookup, worker_heartbeat

SWEEP = "sweep"
HEARTBEAT = timedelta(seconds=3)
# A running job with no heartbeat for this long counts as abandoned.
SILENCE = timedelta(seconds=30)
MAX_ATTEMPTS = 3
_RETRY_PAUSE = timedelta(seconds=2)
# Time for a worker that starts with the server to show itself.
_GRACE = timedelta(seconds=10)
_STALLED = (
    "no worker is running, or the broker is down; the job will start when both are up "
    "(see `crowdwise worker` and /ready)"
)
_DUE_AT = func.coalesce(Job.run_after, Job.created_at)
UNFINISHED = Job.state.in_(["queued", "running"])
IMPORT, PREVIEW, UNDO, DELETION = "import", "preview", "undo_import", "delete"
# The other jobs of a deleted project have nothing left to finish.
_MUST_FINISH = Job.kind.in_([DELETION, SWEEP]) | (
    Job.cursor.is_not(None) & ~exists().where(Project.id == Job.project_id, Project.deleted)
)


class Later(NamedTuple):
    """What a job gives back to be run again."""

    moment: datetime
    result: dict[str, Any] | None = None


def add(db: Connection, project_id: int | None, kind: str, **columns: Any) -> int:
    note_queued_job(db)
    return rows.create(db, Job, project_id=project_id, kind=kind, state="queued", **columns)


def _share_queued(db: Connection, project_id: int | None, kind: str, by: datetime) -> int | None:
    """A queued job of this kind, made due by then. It cannot be claimed before the commit."""
    queued = select(Job.id).filter_by(state="queued", project_id=project_id, kind=kind)
    if job_id := db.scalar(queued.limit(1).with_for_update(key_share=True)):
        db.execute(update(Job).where(Job.id == job_id, Job.run_after > by).values(run_after=by))
    return job_id


def enqueue(db: Connection, project_id: int, kind: str) -> int:
    """Reuses a queued job of this kind, since it will see this transaction when it starts."""
    note_queued_job(db)
    return _share_queued(db, project_id, kind, now()) or add(db, project_id, kind)


def sweep(db: Connection, after: timedelta | None = None) -> int:
    """The id of a job that removes what ended jobs have left."""
    return add(db, None, SWEEP, run_after=after and now() + after)


def belongs_to(db: Connection, job_id: int, manager_id: int | None) -> None:
    rows.change(db, Job, job_id, manager_id=manager_id)


def postpone(db: Connection, job: Job, later: Later) -> None:
    # Jobs of one kind with no arguments are equivalent, so one that was queued meanwhile is enough.
    if not job.arguments and _share_queued(db, job.project_id, job.kind, later.moment):
        succeed(db, job, later.result)
        return
    again = {"state": "queued", "attempts": 0, "run_after": later.moment, "result": later.result}
    db.execute(_still_ours(job).where(Job.state == "running").values(**again, error=None))


def due_for(seconds: float) -> ColumnElement[bool]:
    return now() - timedelta(seconds=seconds) >= _DUE_AT


def others_waiting(db: Connection, job: Job, *wanted: ColumnElement[bool]) -> bool:
    """Whether a job, of any project, could compute in this one's place."""
    others = _claimable(besides=job.id).where(lanes.COMPUTING, Job.id != job.id, *wanted)
    return bool(db.scalar(select(others.exists())))


def computing_count(db: Connection) -> int:
    alive = (Job.state == "running") & (Job.heartbeat_at >= now() - SILENCE)
    return db.scalar(select(func.count(Job.id)).where(alive, lanes.COMPUTING)) or 0


def get(db: Connection, job_id: int) -> shapes.Job:
    job = rows.find(db, Job, job_id)
    if job is None:
        raise NotFoundError(f"there is no job {job_id}")
    due_at = job.run_after or job.created_at
    stalled = (
        job.state == "queued"
        and due_at < now() - _GRACE
        and not worker_heartbeat.any_worker_alive(db)
    )
    # Clients give up on a job that stays queued, and this one has only made way for others.
    between_turns = job.state == "queued" and job.progress > 0
    told = {
        "state": "running" if between_turns else job.state,
        "warning": _STALLED if stalled else None,
    }
    return shapes.Job.model_validate(rows.as_dict(job) | told)


def unfinished(db: Connection, project_id: int, *kinds: str) -> Sequence[Job]:
    theirs = select(Job).where(UNFINISHED, Job.project_id == project_id, Job.kind.in_(kinds))
    return rows.every(db, theirs.order_by(Job.id))


def under_way(db: Connection, project_id: int, kind: str) -> int | None:
    return max((job.id for job in unfinished(db, project_id, kind)), default=None)


def last_error(db: Connection, project_id: int, kind: str) -> str | None:
    ended = select(Job.error).where(
        Job.state.in_(["succeeded", "failed"]), Job.project_id == project_id, Job.kind == kind
    )
    return db.scalar(ended.order_by(Job.id.desc()).limit(1))


def neglected(db: Connection, project_id: int) -> bool:
    """Whether a job has been queued for long while nothing at all is running."""
    long_ago = now() - _GRACE
    waiting = (Job.state == "queued") & (Job.project_id == project_id) & (long_ago > _DUE_AT)
    return bool(
        db.scalar(select(exists().where(waiting)))
    ) and not worker_heartbeat.any_worker_alive(db)


def longest_wait(db: Connection) -> float:
    """In seconds, among the jobs that are due and have not started."""
    earliest = db.scalar(select(_DUE_AT).where(Job.state == "queued").order_by(_DUE_AT).limit(1))
    return max((now() - earliest).total_seconds(), 0) if earliest else 0


def _claimable(besides: int = 0) -> Select[Job]:
    """Jobs that are queued or abandoned, in lanes where none is running `besides` that one."""
    other, silent_since = lanes.OTHER, now() - SILENCE
    lane_is_busy = exists().where(
        other.state == "running",
        other.id != besides,
        lanes.SHARED_WITH_OTHER,
        (other.heartbeat_at >= silent_since) | (other.cursor.is_not(None) & (other.id != Job.id)),
    )
    due = Job.run_after.is_(None) | (Job.run_after <= now())
    return select(Job).where(UNFINISHED, due, ~lane_is_busy)


def next_claimable(db: Connection, *wanted: ColumnElement[bool]) -> Job | None:
    return rows.first(db, _claimable().where(*wanted).order_by(_DUE_AT, Job.id).limit(1))


def claim(db: Connection, job: Job) -> Job | None:
    """Marks a claimable job as running. None if it is someone else's just now, or was given up."""
    # Keeps two jobs of a lane from being claimed at once. Only claims take this lock.
    locks.take(db, Lock.CLAIMS, job.project_id or 0)
    same = _claimable().where(Job.id == job.id, Job.attempts == job.attempts)
    if rows.first(db, same.with_for_update(key_share=True, skip_locked=True)) is None:
        return None
    if job.attempts >= MAX_ATTEMPTS and not _must_finish(db, job):
        fail(db, job, job.error or f"its process ended without finishing, {job.attempts} times")
        return None
    begun = {"state": "running", "heartbeat_at": now(), "error": None}
    rows.change(db, Job, job.id, add={"attempts": 1}, **begun)
    return rows.load(db, Job, job.id)


def _still_ours(job: Job) -> Update:
    # A job that was taken for abandoned has a new owner, and the old one must leave it alone.
    return update(Job).where(Job.id == job.id, Job.attempts == job.attempts)


def hold(db: Connection, job: Job) -> None:
    """Locks the project, and keeps the job for this worker until the commit."""
    lookup.locked_project(db, job.project_id or 0)
    running = _still_ours(job).where(Job.state == "running")
    if not db.execute(running.values(heartbeat_at=now())).rowcount:
        raise ConflictError("another worker has taken this job over")


def go_on_from(db: Connection, job: Job, cursor: dict[str, Any] | None) -> None:
    """While it has a cursor, a job cannot fail: it is tried until it succeeds."""
    rows.change(db, Job, job.id, cursor=cursor)


def _must_finish(db: Connection, job: Job) -> bool:
    return db.scalar(select(Job.id).where(Job.id == job.id, _MUST_FINISH)) is not None


def halfway(db: Connection, project_id: int, kind: str | None = None) -> Job | None:
    begun = select(Job).filter_by(state="running", project_id=project_id).where(_MUST_FINISH)
    return rows.first(db, begun.filter_by(kind=kind) if kind else begun)


def require_whole(db: Connection, project_id: int, kind: str | None = None) -> None:
    """For whatever must not meet half of a job's change, in a snapshot or under the lock."""
    if job := halfway(db, project_id, kind):
        raise BusyError(
            f"job {job.id} ({job.kind}) is changing this project; try again when it has ended"
        )


def report(db: Connection, job: Job, progress: float) -> None:
    running = _still_ours(job).where(Job.state == "running")
    db.execute(running.values(progress=progress, heartbeat_at=now()))
    if job.kind not in lanes.NETWORK_KINDS:
        worker_heartbeat.beat(db)


def interrupt(db: Connection, job: Job, error: str) -> None:
    """Shows the error, and lets the job count as abandoned after a short pause."""
    running = _still_ours(job).where(Job.state == "running")
    db.execute(running.values(error=_storable(error), heartbeat_at=now() - SILENCE + _RETRY_PAUSE))


def succeed(db: Connection, job: Job, result: dict[str, Any] | None = None) -> bool:
    """False if the job has ended already, or has a new owner.

    Work that must happen once calls this in its own transaction, and rolls back on False.
    """
    return _end(db, job, state="succeeded", progress=1, result=result, error=None)


def fail(db: Connection, job: Job, error: str, result: dict[str, Any] | None = None) -> None:
    """One that must finish only shows the error, and is claimed again as if abandoned."""
    if _must_finish(db, job):
        db.execute(_still_ours(job).values(error=_storable(error)))
    else:
        _end(db, job, state="failed", error=_storable(error), result=result)


def _end(db: Connection, job: Job, **outcome: Any) -> bool:
    not_ended = _still_ours(job).where(Job.finished_at.is_(None))
    if not db.execute(not_ended.values(finished_at=now(), cursor=None, **outcome)).rowcount:
        return False
    # What would take long to remove is left to a sweep.
    db.execute(delete(UploadChunk).filter_by(job_id=job.id, position=0))
    left = exists().where(UploadChunk.job_id == job.id)
    if db.scalar(select(left | exists().where(StagedImport.import_id == job.id))):
        sweep(db)
    return True


def _storable(text: str) -> str:
    return text.replace("\0", r"\x00").encode(errors="backslashreplace").decode()
