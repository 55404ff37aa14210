"""Restores an archive: all of it as a new project, or nothing."""

from collections.abc import Callable
from pathlib import Path

from crowdwise.db import rows
from crowdwise.db.database import Database
from crowdwise.db.tables import Job
from crowdwise.errors import ConflictError
from crowdwise.formats.archive import reader
from crowdwise.formats.archive.check import Survey
from crowdwise.schemas.archives import Restored
from crowdwise.services.accounts import members
from crowdwise.services.common import jobs, uploads
from crowdwise.services.transfer import restores

_CHECKED = 0.2


def run_restore(database: Database, job: Job, report: Callable[[float], None]) -> None:
    with uploads.on_disk(database, job) as path:
        restore_file(database, path, job.arguments.get("name"), report, job)


def restore_file(
    database: Database,
    path: Path,
    name: str | None,
    report: Callable[[float], None],
    job: Job | None = None,
) -> Restored:
    """With no `job` the file is the operator's own, and may be of any size."""
    with reader.opened(path, any_size=job is None) as archive:
        # Checked first, so that a bad archive never keeps SQLite's other writers waiting.
        survey = Survey(archive, lambda done: report(_CHECKED * done))
        with database.write() as db:
            restored = restores.restore(
                db, archive, survey, name, lambda done: report(_CHECKED + (1 - _CHECKED) * done)
            )
            # Read again, since their account may have ended meanwhile.
            founder_id = rows.load(db, Job, job.id).manager_id if job else None
            members.add_founder(db, restored.project_id, founder_id)
            if job and not jobs.succeed(db, job, restored.model_dump()):
                raise ConflictError(f"job {job.id} has been taken over by another worker")
    return restored
