"""Runs a long job in short transactions, so that other writers get their turns."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

from sqlalchemy import Connection

from crowdwise.db.database import Database
from crowdwise.db.tables import Job
from crowdwise.services.common import jobs

Thing = TypeVar("Thing")

_SECONDS = 0.025
_MOST_AT_ONCE = 2000


@contextmanager
def transaction(database: Database, job: Job) -> Iterator[Connection]:
    """It holds the project's lock. A worker whose job was taken over is refused."""
    with database.write() as db:
        jobs.hold(db, job)
        yield db


def part(report: Callable[[float], None], start: float, end: float) -> Callable[[float], None]:
    """Reports the progress of one part of a job as that of the whole."""
    return lambda done: report(start + (end - start) * done)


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


def through(
    database: Database,
    job: Job,
    things: Iterable[Thing],
    step: Callable[[Connection, list[Thing]], object],
) -> None:
    """Gives `step` as many at a time as it has just shown that it can take quickly."""
    size, left = 1, iter(things)
    while some := list(islice(left, size)):
        with transaction(database, job) as db:
            began = time.perf_counter()
            step(db, some)
            took = time.perf_counter() - began
        # Never by less than a half, since a part of the time is the same for any number.
        size = min(math.ceil(size * min(max(_SECONDS / took, 0.5), 4)), _MOST_AT_ONCE)
