"""The project that a restore fills. It is hidden, as a deleted one is, until it is whole.

Its deletion is queued from the start, and each step of the restore puts that off. So however the
restore dies, what it stored is cleared.
"""

from datetime import timedelta
from typing import Any

from pydantic import ValidationError
from sqlalchemy import ColumnElement, Connection, and_, delete, select, update

from crowdwise.db import rows
from crowdwise.db.database import note_queued_job
from crowdwise.db.tables import Job, Project, now
from crowdwise.errors import ConflictError, InvalidError
from crowdwise.formats.archive.check import Survey
from crowdwise.schemas.archives import Restored
from crowdwise.schemas.common import first_cause, from_millionths
from crowdwise.schemas.projects import ProjectCreate
from crowdwise.services.accounts import tokens
from crowdwise.services.common import lookup, uploads
from crowdwise.services.money import budget
from crowdwise.services.projects import deletion, projects
from crowdwise.services.quality import accuracy
from crowdwise.services.selection import retrains

KIND = "restore"

_PATIENCE = timedelta(minutes=5)
_PROJECT_COUNTS = ("item_count", "gold_count", "answer_count")


def request(db: Connection, upload_id: int, name: str | None, seed: bytes | None) -> int:
    """The job's id. A repeat gives the same job, unless that has failed."""
    mark = seed and tokens.digest_of(seed.hex())
    unfailed = select(Job).where(Job.project_id.is_(None), Job.kind == KIND, Job.state != "failed")
    for job in rows.every(db, unfailed) if mark else ():
        if job.arguments.get("mark") == mark:
            uploads.abandon(db, upload_id)
            return job.id
    return uploads.enqueue(db, None, KIND, upload_id, name=name, mark=mark)


def begin(db: Connection, survey: Survey, name: str | None) -> int:
    """The hidden project's id."""
    stored = survey.project.model_dump(exclude={"trained"})
    stored |= {"name": name or stored["name"], "budget": from_millionths(stored["budget"])}
    if stored["judge_price"] is not None:
        stored["judge_price"] = from_millionths(stored["judge_price"])
    settings = {key: stored.pop(key) for key in ProjectCreate.model_fields.keys() & stored.keys()}
    try:
        project_id = projects.store(db, ProjectCreate.model_validate(settings))
    except ValidationError as error:
        raise InvalidError(f"the archive's settings are invalid: {first_cause(error)}") from error
    derived: dict[str, Any] = {
        **{name: survey.totals[name] for name in _PROJECT_COUNTS},
        "expected_correct": survey.expected_correct,
        "lowest_priority": survey.lowest_priority,
        "items_stamp": lookup.new_stamp(),
        "revision": 1,
        "deleted": True,
    }
    rows.change(db, Project, project_id, **stored, **derived)
    budget.restore_spent(db, project_id, survey.totals["spent"])
    deleting = {"kind": deletion.KIND, "state": "queued", "run_after": now() + _PATIENCE}
    rows.create(db, Job, project_id=project_id, **deleting)
    return project_id


def _deletion(project_id: int) -> ColumnElement[bool]:
    return and_(Job.state == "queued", Job.project_id == project_id, Job.kind == deletion.KIND)


def keep(db: Connection, project_id: int) -> None:
    """Comes first in each step. The deletion cannot be claimed before the commit."""
    later = update(Job).where(_deletion(project_id)).values(run_after=now() + _PATIENCE)
    if not db.execute(later).rowcount:
        raise ConflictError("the restore stood still for so long that it was given up; start again")


def abandon(db: Connection, project_id: int) -> None:
    db.execute(update(Job).where(_deletion(project_id)).values(run_after=now()))
    note_queued_job(db)


def reveal(db: Connection, project_id: int, founder_id: int | None, *, trained: bool) -> Restored:
    db.execute(delete(Job).where(_deletion(project_id)))
    rows.change(db, Project, project_id, deleted=False, roster_stamp=lookup.new_stamp())
    projects.found(db, project_id, founder_id)
    accuracy.recalibrate(db, project_id)
    retrain = retrains.request(db, project_id) if trained else None
    return Restored(project_id=project_id, retrain_job_id=retrain)
