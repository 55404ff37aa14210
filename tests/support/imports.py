"""An import that is watched, or cut short, between its transactions."""

import json
import traceback
from collections.abc import Callable
from contextlib import contextmanager
from copy import copy
from threading import current_thread

import pytest
from sqlalchemy import func, select

from crowdwise.db import rows, tables
from crowdwise.jobs.runner import run_pending
from tests.support.api import ok
from tests.support.files import upload


def start(project, content, name="mail.csv", **options) -> int:
    return ok(upload(project, "imports", content, name, options=json.dumps(options)), 202)["id"]


def run_watched(database, between: Callable[[], object]) -> None:
    """Runs the waiting jobs, and calls `between` after each of their transactions."""

    runner = current_thread()

    @contextmanager
    def write():
        with database.write() as db:
            yield db
        try:
            # A heartbeat's comes in the middle of the job's own work.
            if current_thread() is runner:
                between()
        except Exception:
            # The runner would take any other error for the job's own.
            pytest.fail(traceback.format_exc())

    watched = copy(database)
    watched.write = write
    run_pending(watched)


def is_halfway(database, job_id: int) -> bool:
    with database.read() as db:
        return rows.load(db, tables.Job, job_id).cursor is not None


def stored(database, project_id: int) -> dict[str, int]:
    """How many rows the project has, hidden ones too."""
    owned = (tables.Item, tables.Picture, tables.Answer, tables.Annotator, tables.ImportStep)
    counts = {t: select(func.count(t.project_id)).filter_by(project_id=project_id) for t in owned}
    counts[tables.StagedImport] = select(func.count()).where(tables.StagedImport.id == project_id)
    uploaded = select(func.count()).join_from(tables.UploadChunk, tables.Job)
    counts[tables.UploadChunk] = uploaded.where(tables.Job.project_id == project_id)
    with database.read() as db:
        return {table.__tablename__: db.scalar(query) for table, query in counts.items()}
