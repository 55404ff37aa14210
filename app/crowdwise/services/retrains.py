"""When a retrain is asked for. The caller holds the project's lock."""

from sqlalchemy import Connection

from crowdwise.core import schedule
from crowdwise.db import rows
from crowdwise.db.tables import Project
from crowdwise.services import jobs, lookup

KIND = "retrain"


def request(db: Connection, project_id: int) -> int:
    """The id of a job that will cover everything so far."""
    project = lookup.project(db, project_id, lock=True)
    rows.change(
        db,
        Project,
        project_id,
        requested_revision=project.revision,
        requested_answer_count=project.answer_count,
    )
    return jobs.enqueue(db, project_id, KIND)


def next_at(project: Project) -> int | None:
    if project.retrain_every == 0:
        return None
    last = project.requested_answer_count
    return last + (project.retrain_every or schedule.retrain_interval(last, project.item_count))


def after_answer(db: Connection, project: Project) -> None:
    """`project` is as it was before the answer."""
    due = next_at(project)
    if due is not None and project.answer_count + 1 >= due:
        request(db, project.id)


def after_change(db: Connection, project: Project) -> None:
    """After new items, gold, imported answers or a new strategy."""
    if project.retrain_every != 0:
        request(db, project.id)


def after_correction(db: Connection, project: Project) -> None:
    """`project` is as it was before. If answers are still coming, their retrain covers this too."""
    if project.revision == project.requested_revision:
        after_change(db, project)


def catch_up(db: Connection, project: Project) -> None:
    """When the work ends between two retrains, the last answers still get theirs."""
    if project.revision > project.requested_revision:
        after_change(db, project)
