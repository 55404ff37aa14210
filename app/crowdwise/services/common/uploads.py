"""Jobs that are given a file. It travels through the database, which every worker can read."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

from sqlalchemy import Connection, delete, func, select, update
from sqlalchemy.exc import OperationalError

from crowdwise.db import rows
from crowdwise.db.database import Database, note_queued_job
from crowdwise.db.tables import Job, UploadChunk, now
from crowdwise.errors import UnavailableError
from crowdwise.services.common import jobs

_CHUNK_BYTES = 2 * 1024 * 1024
_LONGEST_STORING = timedelta(hours=1)


@contextmanager
def stored(database: Database, file: BinaryIO) -> Iterator[int]:
    """Stores it in short transactions, for `enqueue`.

    Until then it belongs to a sweep, which removes it if this process dies.
    """
    with database.write() as db:
        upload_id = jobs.sweep(db, after=_LONGEST_STORING)
    try:
        for position, content in enumerate(iter(partial(file.read, _CHUNK_BYTES), b"")):
            with database.write() as db:
                chunk = {"job_id": upload_id, "position": position, "content": content}
                rows.creating(UploadChunk, **chunk).run(db)
        yield upload_id
    except BaseException:
        with suppress(OperationalError), database.write() as db:
            abandon(db, upload_id)
        raise


def abandon(db: Connection, upload_id: int) -> None:
    note_queued_job(db)
    db.execute(update(Job).filter_by(id=upload_id, kind=jobs.SWEEP).values(run_after=None))


def enqueue(
    db: Connection, project_id: int | None, kind: str, upload_id: int, **arguments: Any
) -> int:
    note_queued_job(db)
    unswept = update(Job).filter_by(id=upload_id, state="queued")
    fresh = {"project_id": project_id, "kind": kind, "created_at": now(), "run_after": None}
    if not db.execute(unswept.values(arguments=arguments, **fresh)).rowcount:
        raise UnavailableError("storing the file took more than an hour; send it again")
    return upload_id


def discard_some(db: Connection, job_id: int) -> bool:
    """A step. False once the job's file is gone."""
    last = select(func.max(UploadChunk.position)).filter_by(job_id=job_id).scalar_subquery()
    chunk = delete(UploadChunk).where(UploadChunk.job_id == job_id, UploadChunk.position == last)
    return bool(db.execute(chunk).rowcount)


@contextmanager
def on_disk(database: Database, job: Job) -> Iterator[Path]:
    """A temporary copy of the job's file."""
    theirs = select(UploadChunk.content).where(UploadChunk.job_id == job.id)
    with TemporaryDirectory(prefix="crowdwise-upload-") as folder:
        path = Path(folder) / "upload"
        with database.snapshot() as db, path.open("wb") as copy:
            in_order = theirs.order_by(UploadChunk.position).execution_options(yield_per=1)
            copy.writelines(db.scalars(in_order))
        yield path
