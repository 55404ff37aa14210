"""The embedded trainer: a child process of the server that runs jobs with no broker.

A byte on its standard input says that a job was queued. The end of that input says that the
server has gone, however it went, so the trainer never outlives it.
"""

import logging
import os
import subprocess
import sys
import threading
from contextlib import suppress

from sqlalchemy.exc import OperationalError

from crowdwise import logs
from crowdwise.db.database import Database
from crowdwise.settings import Settings

SWEEP_SECONDS = 2

log = logging.getLogger(__name__)


class Trainer:
    """The server's side: starts the child, and starts it again if it dies."""

    def __init__(self) -> None:
        self._their_end, self._our_end = os.pipe()
        os.set_blocking(self._our_end, False)
        self._stopping = threading.Event()
        self._supervisor = threading.Thread(target=self._supervise, daemon=True)
        self._supervisor.start()

    def notify(self) -> None:
        with suppress(BlockingIOError):
            os.write(self._our_end, b".")

    def stop(self) -> None:
        self._stopping.set()
        os.close(self._our_end)
        self._supervisor.join()
        os.close(self._their_end)

    def _supervise(self) -> None:
        # -P keeps files in the working folder from shadowing libraries.
        command = [sys.executable, "-P", "-m", __name__]
        while True:
            # Its own session keeps a terminal's Ctrl-C for the server, which then stops it.
            status = subprocess.call(command, stdin=self._their_end, start_new_session=True)
            if self._stopping.wait(1):
                return
            log.warning("The trainer ended with status %s; starting another", status)


def _listen(woken: threading.Event) -> None:
    while os.read(sys.stdin.fileno(), 4096):
        woken.set()
    os._exit(0)


def _train_until_orphaned() -> None:
    woken = threading.Event()
    threading.Thread(target=_listen, args=(woken,), daemon=True).start()
    # Here, so that the server can import this module without loading scikit-learn.
    from crowdwise.jobs.runner import dedicate_process, run_pending

    dedicate_process()
    settings = Settings()
    logs.configure(settings)
    database = Database(settings.prepare_database_url())
    while True:
        woken.clear()
        try:
            run_pending(database)
        except OperationalError as error:
            log.warning("The trainer cannot reach the database: %s", error)
        woken.wait(SWEEP_SECONDS)


if __name__ == "__main__":
    _train_until_orphaned()
