"""Undoes an import: refuses and removes nothing, or else only goes forward.

Annotators work on, but not on its items. From the first step on, any other request that could
raise an obstacle waits for the job.
"""

from functools import partial
from typing import Any

from sqlalchemy import Connection

from crowdwise.db import rows
from crowdwise.db.database import Database
from crowdwise.db.tables import Annotator, Import, Job, Picture
from crowdwise.errors import RefusalError
from crowdwise.jobs import steps
from crowdwise.progress import Report, part
from crowdwise.services.common import jobs
from crowdwise.services.transfer import import_history, import_obstacles, import_undo, undone_rows


def undo_import(database: Database, job: Job, report: Report) -> None:
    with database.read() as db:
        past = rows.load(db, Import, job.arguments["import_id"])
    if not past.undone_at:
        _commit_to_it(database, job, past)
    elif job.cursor is None:
        # An earlier job has undone it.
        with steps.transaction(database, job) as db:
            jobs.succeed(db, job, _result(db, past))
        return
    with database.read() as db:
        cursor = rows.load(db, Job, job.id).cursor or {}
    later = import_undo.items_after(past.project_id, cursor["after"])
    left = steps.spooled(database, later, part(report, job.progress, 0.99))

    def remove(db: Connection, item_ids: list[int]) -> None:
        undone_rows.remove_from(db, past, item_ids)
        jobs.go_on_from(db, job, cursor | {"after": item_ids[-1]})

    steps.through(database, job, (item_id for [item_id] in left), remove)
    for table in (Picture, Annotator):
        unused = steps.spooled(database, undone_rows.unused(table, past.project_id))
        remove_unused = partial(undone_rows.remove_unused, table, past.project_id)
        steps.through(database, job, (row_id for [row_id] in unused), remove_unused)
    with database.snapshot() as db:
        columns = import_undo.columns_in_use(db, past.project_id)
    with steps.transaction(database, job) as db:
        import_undo.finish(db, past.project_id, columns, retrain=cursor["retrain"])
        jobs.succeed(db, job, _result(db, past))


def _commit_to_it(database: Database, job: Job, past: Import) -> None:
    with steps.transaction(database, job) as db:
        jobs.go_on_from(db, job, {})
        # The request has done so, unless an earlier release took it.
        import_undo.stop_buying(db, past)
    try:
        with database.snapshot() as db:
            import_obstacles.check(db, past)
        with steps.transaction(database, job) as db:
            jobs.go_on_from(db, job, {"after": 0, "retrain": import_undo.begin(db, past)})
    except RefusalError:
        with steps.transaction(database, job) as db:
            jobs.go_on_from(db, job, None)
        raise


def _result(db: Connection, past: Import) -> dict[str, Any]:
    return import_history.show(rows.load(db, Import, past.id)).model_dump(mode="json")
