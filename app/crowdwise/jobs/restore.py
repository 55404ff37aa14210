"""Restores an archive: all of it as a new project, or nothing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from sqlalchemy import Connection

from crowdwise.db import rows
from crowdwise.db.bulk import Columns
from crowdwise.db.database import Database
from crowdwise.db.tables import ItemState, Job, Project
from crowdwise.formats.archive import layout, reader
from crowdwise.formats.archive.check import Survey
from crowdwise.jobs import steps
from crowdwise.progress import Report, part
from crowdwise.schemas.archives import Restored
from crowdwise.services.common import jobs, uploads
from crowdwise.services.proof import certified_labels
from crowdwise.services.selection import assessment, routing_context
from crowdwise.services.selection.beliefs import Beliefs
from crowdwise.services.transfer import restores
from crowdwise.services.transfer.restored_rows import Copy

# The progress at the end of each part.
_CHECKED, _STORED = 0.2, 0.75
_ASSESSED_AT_ONCE = 500


def run_restore(database: Database, job: Job, report: Report) -> None:
    with uploads.on_disk(database, job) as path:
        restore_file(database, path, job.arguments.get("name"), report, job)


def restore_file(
    database: Database,
    path: Path,
    name: str | None,
    report: Report,
    job: Job | None = None,
) -> Restored:
    """With no `job` the file is the operator's own, and may be of any size."""
    with reader.opened(path, any_size=job is None) as archive:
        survey = Survey(archive, part(report, 0, _CHECKED))
        transaction = partial(steps.transaction, database, job) if job else database.write
        with transaction() as db:
            project_id = restores.begin(db, survey, name)

        @contextmanager
        def step() -> Iterator[Connection]:
            with transaction() as db:
                restores.keep(db, project_id)
                yield db

        try:
            copy = Copy(archive, survey, project_id, part(report, _CHECKED, _STORED))
            for store in copy.steps():
                with step() as db:
                    store(db)
            with database.read() as db:
                if not certified_labels.match_digests(db, project_id):
                    raise reader.damaged("a certificate's labels do not match its digest")
            item_ids, rest = copy.new_ids[layout.Item], part(report, _STORED, 1)
            for some, columns in _assessed(database, project_id, item_ids, rest):
                with step() as db:
                    rows.change_many(db, ItemState, some, columns)
            with step() as db:
                # Read again, since their account may have ended meanwhile.
                founder_id = rows.load(db, Job, job.id).manager_id if job else None
                restored = restores.reveal(
                    db, project_id, founder_id, trained=survey.project.trained
                )
                if job:
                    jobs.succeed(db, job, restored.model_dump())
        except BaseException:
            with database.write() as db:
                restores.abandon(db, project_id)
            raise
    return restored


def _assessed(
    database: Database, project_id: int, item_ids: Sequence[int], report: Report
) -> Iterator[tuple[list[int], Columns]]:
    """A blank plan gives every item a label and a place in the queue, until the retrain is done."""
    with database.read() as db:
        context = routing_context.of(db, rows.load(db, Project, project_id))
    for done, some in enumerate(map(list, rows.chunks(item_ids, _ASSESSED_AT_ONCE))):
        report(done * _ASSESSED_AT_ONCE / len(item_ids))
        with database.read() as db:
            states = assessment.load_states(db, some)
            columns = assessment.assess(db, context, states, Beliefs.of_each(context, states))
        yield some, columns
