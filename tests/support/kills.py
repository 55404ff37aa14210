"""Workers in processes of their own, which are killed at a chosen commit."""

import multiprocessing
import os
from itertools import count
from signal import SIGKILL

from sqlalchemy import Engine, event, update

from crowdwise.db.database import Database
from crowdwise.db.tables import Job
from crowdwise.jobs import runner
from crowdwise.services.common import jobs
from tests.support.api import ago

_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload([__name__])


def _run_a_job(url: str, fatal: int) -> None:
    commits = count(1)

    @event.listens_for(Engine, "commit")
    def die(_):
        if next(commits) == fatal:
            os.kill(os.getpid(), SIGKILL)

    runner.run_next(Database(url))


def killed_before_commit(database: Database, number: int) -> bool:
    """Runs the next job. False if it ended first. A killed one then counts as abandoned."""
    url = database.engine.url.render_as_string(hide_password=False)
    worker = _PROCESSES.Process(target=_run_a_job, args=(url, number))
    worker.start()
    worker.join()
    assert worker.exitcode in (0, -SIGKILL)
    skip_the_silence(database)
    return worker.exitcode != 0


def skip_the_silence(database: Database) -> None:
    """Spares the wait after which a job counts as abandoned."""
    with database.write() as db:
        silent = ago(jobs.SILENCE.total_seconds())
        db.execute(update(Job).where(Job.state == "running").values(heartbeat_at=silent))
