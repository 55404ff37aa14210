"""Runs a long job in short transactions, so that other writers get their turns."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import Connection, Select

from crowdwise.db.database import Database
from crowdwise.db.tables import Job
from crowdwise.formats.reading.spool import Spool
from crowdwise.progress import Report
from crowdwise.services.common import jobs

Thing = TypeVar("Thing")

_SECONDS = 0.025
_MOST_AT_ONCE = 2000
# Much of a small step's time is the same for any number. So one of fewer things than this may take
# longer, or a busy machine would end up doing one at a time.
_FEW, _SECONDS_FOR_FEW = 400, 0.2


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
        size = next_size(size, took)


def next_size(size: int, took: float) -> int:
    allowed = min(_SECONDS * max(math.sqrt(_FEW / size), 1), _SECONDS_FOR_FEW)
    return min(max(int(size * min(allowed / took, 4)), 1), _MOST_AT_ONCE)


def spooled(
    database: Database,
    query: Select[*tuple[Any, ...]],
    report: Report = lambda _: None,
) -> Iterator[list[Any]]:
    """By way of a file, since an open read keeps deleted rows from going."""
    with database.read() as db:
        found = Spool(map(list, db.execute(query.execution_options(yield_per=_MOST_AT_ONCE))))
    for count, row in enumerate(found, 1):
        yield row
        report(count / len(found))
