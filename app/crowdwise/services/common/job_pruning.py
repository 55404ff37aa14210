"""Deletes the jobs that ended long ago, and that nothing reads any more."""

from datetime import timedelta

from sqlalchemy import delete, exists, func, select

from crowdwise.db import rows
from crowdwise.db.database import Database
from crowdwise.db.tables import Import, Job, UploadChunk, now

KEPT = timedelta(days=7)
_AT_ONCE = 500


def prune(database: Database) -> None:
    # Warnings come from these. The very last job is among them, or SQLite would reuse its id.
    latest = select(func.max(Job.id)).group_by(
        Job.project_id, Job.kind, Job.state, Job.result.is_(None)
    )
    needed = exists().where(Import.id == Job.id) | exists().where(UploadChunk.job_id == Job.id)
    old = select(Job.id).where(Job.finished_at < now() - KEPT, ~needed)
    with database.snapshot() as db:
        job_ids = db.scalars(old.except_(latest)).all()
    for chunk in rows.chunks(job_ids, _AT_ONCE):
        with database.write() as db:
            db.execute(delete(Job).where(Job.id.in_(chunk)))
