"""A child process of a server or a worker, which runs jobs with no broker.

A byte on its standard input says that a job was queued. The end of that input says that its
parent has gone, however it went, so it never outlives it.
"""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module

from crowdwise import logs
from crowdwise.db.database import UNAVAILABLE, Database
from crowdwise.db.tables import Job
from crowdwise.jobs import llm_calls, runner
from crowdwise.jobs.announcer import Announcer
from crowdwise.services.common import lanes
from crowdwise.settings import Settings

_SWEEP_SECONDS = 1
# Longer than a language model with no work waits before it asks again.
_IDLE_SECONDS = 120

log = logging.getLogger("crowdwise.jobs.child")
_woken = threading.Event()


class _Messenger:
    """Gives each job that waits on the network a thread. Its lane bounds how many there are."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._under_way: set[int] = set()

    def start_jobs(self) -> bool:
        """Whether any is under way."""
        while not llm_calls.stopping.is_set() and (
            job := runner.claim_next(self._database, lanes.NETWORK, besides=self._under_way)
        ):
            self._under_way.add(job.id)
            threading.Thread(target=self._run, args=(job,)).start()
        return bool(self._under_way)

    def _run(self, job: Job) -> None:
        try:
            runner.run(self._database, job)
        finally:
            self._under_way.remove(job.id)
            _woken.set()


def _listen() -> None:
    while os.read(sys.stdin.fileno(), 4096):
        _woken.set()
    os._exit(0)


def _work(look_for_jobs: Callable[[], bool], idle_seconds: float) -> None:
    last_busy = time.monotonic()
    while not llm_calls.stopping.is_set() and time.monotonic() - last_busy < idle_seconds:
        _woken.clear()
        try:
            if look_for_jobs():
                last_busy = time.monotonic()
        except UNAVAILABLE as error:
            log.warning("Cannot look for jobs: %s", error)
        _woken.wait(_SWEEP_SECONDS)


def _main(role: str) -> None:
    threading.Thread(target=_listen, daemon=True).start()
    settings = Settings()
    logs.configure(settings)
    database = Database(settings.prepare_database_url())
    if role == "messenger":
        signal.signal(signal.SIGTERM, lambda *_: llm_calls.stopping.set())
        if settings.broker_url:
            database.on_job_queued = Announcer(settings.broker_url).notify
        _work(_Messenger(database).start_jobs, _IDLE_SECONDS)
        # Python would refuse them new threads once this one has ended.
        for thread in threading.enumerate():
            if not thread.daemon and thread is not threading.current_thread():
                thread.join()
    elif role == "spare":
        runner.dedicate_process()
        _work(partial(runner.run_pending, database, lanes.SMALL), _IDLE_SECONDS)
    else:
        # So that the first retrain does not wait for scikit-learn to load.
        import_module("crowdwise.jobs.retrain")
        runner.dedicate_process()
        _work(partial(runner.run_pending, database, lanes.COMPUTING), float("inf"))


if __name__ == "__main__":
    _main(sys.argv[1])
