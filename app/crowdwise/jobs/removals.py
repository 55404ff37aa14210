"""Undoes an import, or removes what a deleted project stored."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import count
from tempfile import TemporaryFile
from typing import Any

from pydantic_core import from_json, to_json
from sqlalchemy import Select, func, select

from crowdwise.db.database import Database
from crowdwise.db.tables import Job
from crowdwise.jobs import steps
from crowdwise.services.common import jobs, lookup
from crowdwise.services.projects import deletion
from crowdwise.services.transfer import import_undo


def undo_import(database: Database, job: Job, _: Callable[[float], None]) -> None:
    assert job.project_id is not None
    with database.write() as db:
        undone = import_undo.undo(db, job.project_id, job.arguments["import_id"])
        jobs.succeed(db, job, undone.model_dump(mode="json"))


def delete_project(database: Database, job: Job, report: Callable[[float], None]) -> None:
    assert job.project_id is not None
    with steps.transaction(database, job) as db:
        # A request that found the project just before it went may still be storing positions.
        lookup.lock_feed(db, job.project_id)
        deletion.blank(db, job.project_id)
    tables = list(deletion.stored(job.project_id, job.id))
    with database.read() as db:
        total = sum(
            db.scalar(select(func.count()).select_from(k.subquery())) or 0 for _, k in tables
        )
    done = count(1)

    def counted(keys: Iterable[Any]) -> Iterator[Any]:
        for key in keys:
            report(next(done) / max(total, 1))
            yield key

    for table, keys in tables:
        steps.through(
            database, job, counted(_spooled(database, keys)), partial(deletion.remove, table)
        )


def _spooled(database: Database, query: Select[*tuple[Any, ...]]) -> Iterator[list[Any]]:
    """By way of a file: while a read is open, neither database can reuse what is deleted."""
    with TemporaryFile() as file:
        with database.read() as db:
            for some in db.execute(query.execution_options(yield_per=5000)).partitions():
                file.write(to_json(list(map(tuple, some))) + b"\n")
        file.seek(0)
        for line in file:
            yield from from_json(line)
