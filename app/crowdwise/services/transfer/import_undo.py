"""The beginning and the end of undoing an import. `undone_rows` has the steps between."""

from typing import Any

from sqlalchemy import Connection, Select, exists, select, update

from crowdwise.db import rows
from crowdwise.db.tables import (
    ITEMS_IN_ORDER,
    TASK_IS_OPEN,
    Import,
    Item,
    Job,
    Project,
    Task,
    now,
)
from crowdwise.errors import ConflictError, NotFoundError
from crowdwise.services.accounts import log
from crowdwise.services.common import jobs, lookup
from crowdwise.services.people import annotators
from crowdwise.services.projects import classes
from crowdwise.services.selection import retrains
from crowdwise.services.transfer import import_obstacles
from crowdwise.services.work import boot, leases


def check(db: Connection, project_id: int, import_id: int) -> None:
    """Tells at once what stands in the way. It reads every item, and the job checks again."""
    lookup.project(db, project_id)
    import_obstacles.check(db, _find(db, project_id, import_id))


def request(db: Connection, project_id: int, import_id: int) -> int:
    """The id of the job, for an import that has passed `check`."""
    stop_buying(db, rows.load(db, Import, import_id))
    log.record(db, project_id, "import.undone", import_id=import_id)
    return jobs.add(db, project_id, jobs.UNDO, arguments={"import_id": import_id})


def _find(db: Connection, project_id: int, import_id: int) -> Import:
    if (past := rows.find(db, Import, import_id)) and past.project_id == project_id:
        return past
    job = rows.find(db, Job, import_id)
    if job is None or (job.project_id, job.kind) != (project_id, jobs.IMPORT):
        raise NotFoundError(f"project {project_id} has no import {import_id}")
    causes = {
        "succeeded": "dates from a release that did not record what an import added",
        "failed": "failed, and added nothing",
    }
    raise ConflictError(f"import {import_id} {causes.get(job.state, 'has not ended yet')}")


def stop_buying(db: Connection, past: Import) -> None:
    """One paid answer would forbid the undo. Leases keep off its items while the job lasts."""
    project_id = past.project_id
    context = leases.lock_and_expire(db, project_id)
    rows.change(db, Project, project_id, items_stamp=lookup.new_stamp())
    theirs = (Task.project_id == project_id) & exists().where(
        Item.id == Task.item_id, import_obstacles.shown_by(past)
    )
    held = rows.every(db, select(Task).where(theirs, TASK_IS_OPEN))
    leases.release(db, context, held, "cancelled")
    # A late answer would still be paid for these.
    db.execute(update(Task).where(theirs, Task.state == "expired").values(state="cancelled"))


def begin(db: Connection, past: Import) -> bool:
    """The point of no return. Gives whether to retrain after."""
    project = lookup.project(db, past.project_id)
    rows.change(db, Import, past.id, undone_at=now())
    # What was learned rests on the wrong rows, and names them by ids that SQLite will use again.
    classes.drop_plan(db, project)
    return bool(project.plan_stamp) or project.retrain_every != 0


def items_after(project_id: int, item_id: int) -> Select[int]:
    ours = select(Item.id).where(Item.project_id == project_id, ITEMS_IN_ORDER)
    return ours.where(Item.id > item_id).order_by(Item.id)


def columns_in_use(db: Connection, project_id: int) -> dict[str, Any]:
    """The wrong file's columns leave the exports, and its vectors' length binds no other."""
    project = lookup.project(db, project_id)
    features: set[str] = set()
    extras: set[str] = set()
    has_vector = False
    query = select(Item.features, Item.extra, Item.vector.is_not(None))
    query = query.where(Item.project_id == project_id, ITEMS_IN_ORDER)
    for its_features, extra, vector in db.execute(query.execution_options(yield_per=500)):
        features.update(its_features or ())
        extras.update(extra or ())
        has_vector |= vector
    return {
        "feature_names": [name for name in project.feature_names if name in features],
        "extra_names": [name for name in project.extra_names if name in extras],
        "vector_width": project.vector_width if has_vector else None,
    }


def finish(db: Connection, project_id: int, columns: dict[str, Any], *, retrain: bool) -> None:
    rows.change(db, Project, project_id, items_stamp=lookup.new_stamp(), **columns)
    annotators.roster_changed(db, project_id)
    boot.reopen(db, project_id)
    if retrain:
        retrains.request(db, project_id)
