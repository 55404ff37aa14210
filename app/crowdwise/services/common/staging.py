"""What requests owe to an import, or the undoing of one, that is under way."""

from sqlalchemy import Connection, select

from crowdwise.db import rows
from crowdwise.db.tables import Import, Job, StagedImport
from crowdwise.schemas.jobs import FileJob
from crowdwise.services.common import jobs


def make_way(db: Connection, project_id: int) -> None:
    """Under the lock, before a change that an import's checks rest on.

    An import that can still go back starts over. One that cannot is waited for.
    """
    jobs.require_whole(db, project_id)
    rows.change(db, StagedImport, project_id, outdated=True)


def undone(db: Connection, project_id: int) -> set[int]:
    """The imports that are undone, or whose undoing has been asked for."""
    past = select(Import.id).filter_by(project_id=project_id).where(Import.undone_at.is_not(None))
    asked = (job.arguments["import_id"] for job in jobs.unfinished(db, project_id, jobs.UNDO))
    return {*asked, *db.scalars(past)}


def file_jobs(db: Connection, project_id: int) -> list[FileJob]:
    def show(job: Job) -> FileJob:
        import_id = job.arguments.get("import_id")
        name = rows.load(db, Import, import_id).name if import_id else job.arguments["name"]
        return FileJob(id=job.id, name=name, undoes=import_id, progress=job.progress)

    return list(map(show, jobs.unfinished(db, project_id, jobs.IMPORT, jobs.UNDO)))
