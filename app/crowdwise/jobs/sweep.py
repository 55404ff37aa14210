"""Removes what ended jobs have left: a large upload, or the hidden rows of a failed import."""

from functools import partial

from sqlalchemy import Connection, select

from crowdwise.db.database import Database
from crowdwise.db.tables import Job, StagedImport, UploadChunk
from crowdwise.jobs import steps
from crowdwise.progress import Report
from crowdwise.services.common import jobs, lookup, uploads
from crowdwise.services.transfer import imports

_UNDER_WAY = select(Job.id).where(jobs.UNFINISHED)
_GIVEN_UP = select(StagedImport.id).where(StagedImport.import_id.not_in(_UNDER_WAY))


def sweep(database: Database, job: Job, _: Report) -> None:
    with database.read() as db:
        holders = select(UploadChunk.job_id).distinct()
        unwanted = UploadChunk.job_id.not_in(_UNDER_WAY) | (UploadChunk.job_id == job.id)
        job_ids = db.scalars(holders.where(unwanted)).all()
    for job_id in job_ids:
        steps.repeat(database, job, partial(uploads.discard_some, job_id=job_id))
    with database.read() as db:
        project_ids = db.scalars(_GIVEN_UP).all()
    for project_id in project_ids:
        steps.repeat(database, job, partial(_discard_some, project_id=project_id))


def _discard_some(db: Connection, project_id: int) -> bool:
    lookup.locked_project(db, project_id)
    # The project's next import may have cleared it away, and begun its own.
    given_up = db.scalar(_GIVEN_UP.filter_by(id=project_id))
    return bool(given_up) and imports.discard_some(db, project_id)
