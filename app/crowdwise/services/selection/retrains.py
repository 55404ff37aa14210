"""When a retrain is asked for. The caller holds the project's lock."""

from datetime import timedelta

from sqlalchemy import Connection, select

from crowdwise.core import schedule
from crowdwise.db import rows
from crowdwise.db.tables import Answer, Project, now
from crowdwise.services.common import jobs, lookup

KIND = "retrain"
GOAL_REVIEW = "review_goal"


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


def review_goal(db: Connection, project: Project) -> None:
    """The last step of a retrain alone, after a change that no model learns from."""
    if project.goal == "prove":
        jobs.enqueue(db, project.id, GOAL_REVIEW)


def pending(db: Connection, project: Project) -> bool:
    kinds = (KIND, GOAL_REVIEW) if project.goal == "prove" else (KIND,)
    return bool(jobs.unfinished(db, project.id, *kinds))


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


def after_new_evidence(db: Connection, project_id: int) -> None:
    """After a change that only a retrain reads: predictions, or an expected accuracy."""
    rows.change(db, Project, project_id, add={"revision": 1})
    after_change(db, lookup.project(db, project_id))


def after_correction(db: Connection, project: Project) -> None:
    """`project` is as it was before. If answers are still coming, their retrain covers this too."""
    if project.revision == project.requested_revision:
        after_change(db, project)


def catch_up(db: Connection, project: Project, annotator_id: int | None) -> None:
    """Requests a retrain for the last answers, when a caller is told that their work is done.

    It does nothing if someone else answered recently. Otherwise an annotator who has finished and
    keeps polling would start a retrain for each of the others' answers.
    """
    if project.revision <= project.requested_revision:
        return
    bought = select(Answer).where(Answer.project_id == project.id, Answer.task_id.is_not(None))
    latest = rows.first(db, bought.order_by(Answer.id.desc()).limit(1))
    lately = now() - timedelta(seconds=project.max_wait_seconds)
    if not latest or annotator_id in (None, latest.annotator_id) or latest.created_at < lately:
        after_change(db, project)
