"""One thin task that computes a waiting job, and a sweep for those nobody announced.

Jobs that wait on the network go to a child process outside Celery's pool, and take no place in it.
"""

import logging
import threading
import time
from functools import cache

from celery import Celery, signals
from sqlalchemy.exc import SQLAlchemyError

from crowdwise.db.database import Database
from crowdwise.jobs import broker
from crowdwise.jobs.supervisor import Supervisor
from crowdwise.services.common import jobs, lanes, worker_heartbeat

SWEEP_SECONDS = 5

log = logging.getLogger(__name__)


def create_worker(broker_url: str, database_url: str) -> Celery:
    app = broker.celery_app(broker_url)

    @cache
    def own_database() -> Database:
        """Opened on first use, so after the fork: processes must not share connections."""
        # Imported after the fork too, since a fork can deadlock a loaded OpenMP.
        from crowdwise.jobs import runner

        runner.dedicate_process()
        return Database(database_url)

    def run_pending() -> None:
        from crowdwise.jobs import runner

        # One job for each message, so that a worker that is told to stop begins no other.
        if runner.run_next(own_database(), lanes.COMPUTING):
            broker.announce(app)

    def start_sweeping(**_: object) -> None:
        database = Database(database_url)
        threading.Thread(target=_sweep, args=(app, database), daemon=True).start()
        supervisor = Supervisor(database, computes=False)
        signals.worker_shutting_down.connect(lambda **_: supervisor.wind_down(), weak=False)
        signals.worker_shutdown.connect(lambda **_: supervisor.wait(), weak=False)

    signals.worker_shutting_down.connect(_log_stop, weak=False)
    app.task(run_pending, name=broker.RUN_PENDING)
    signals.worker_ready.connect(start_sweeping, weak=False)
    return app


def _log_stop(**_: object) -> None:
    log.info("Stopping once the jobs under way have ended")


def _sweep(app: Celery, database: Database) -> None:
    while True:
        try:
            with database.read() as db:
                # The heartbeat goes through the broker, so it also shows that the broker works.
                wanted = jobs.next_claimable(db, lanes.COMPUTING) or worker_heartbeat.is_due(db)
            if wanted:
                broker.announce(app)
        except SQLAlchemyError as error:
            log.warning("The sweep cannot reach the database: %s", error)
        time.sleep(SWEEP_SECONDS)
