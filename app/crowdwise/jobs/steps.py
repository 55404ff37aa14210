"""Runs a long job in short transactions, so that other writers get their turns."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

from crowdwise.db.database import Database
from crowdwise.db.tables import Job
from crowdwise.services.common import jobs

_SECONDS = 0.025


@contextmanager
def transaction(database: Database, job: Job) -> Iterator[Connection]:
    """It holds the project's lock. A worker whose job was taken over is refused."""
    with database.write() as db:
        jobs.hold(db, job)
        yield db


def repeat(database: Database, job: Job, step: Callable[[Connection], object]) -> None:
    """Until `step` gives something false. Quick steps share a transaction.

    A step takes its place from the database, so that another worker can go on after any of them.
    """
    while True:
        with transaction(database, job) as db:
            until = time.monotonic() + _SECONDS
            while (more := step(db)) and time.monotonic() < until:
                pass
        if not more:
            return
