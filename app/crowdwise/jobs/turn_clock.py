"""When a retrain's turn at encoding ends. It is short, since one worker may serve every project."""

import time
from collections.abc import Collection
from concurrent.futures import Future, wait
from typing import Any

from sqlalchemy import ColumnElement

from crowdwise.db.database import Database
from crowdwise.db.tables import Job
from crowdwise.services.common import jobs

TURN_SECONDS = 5.0
POLL_SECONDS = 0.5


class Clock:
    def __init__(self, database: Database, job: Job) -> None:
        self._database, self._job = database, job
        self._ends = time.monotonic() + TURN_SECONDS

    def may_compute(self) -> bool:
        """A first turn is not cut short, so that a small project needs no second one."""
        if not self._job.progress:
            return time.monotonic() < self._ends
        # Not for another that is between turns, or the two would swap after every batch.
        return self._unless_needed(Job.progress == 0)

    def may_wait(self) -> bool:
        """On the network, which is only while nobody else has a use for this process."""
        return self._unless_needed()

    def wait_for(self, futures: Collection[Future[Any]]) -> None:
        while wait(futures, POLL_SECONDS).not_done and self.may_wait():
            pass

    def _unless_needed(self, *by: ColumnElement[bool]) -> bool:
        with self._database.read() as db:
            return time.monotonic() < self._ends and not jobs.others_waiting(db, self._job, *by)
