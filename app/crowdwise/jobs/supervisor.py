"""Starts the child processes that run jobs, each when it is needed, and prunes old jobs.

The *trainer* computes, in a server that has no broker. While it is busy, *spares* take the small
jobs. The *messenger* runs the jobs that wait on the network. Those two end when they are idle.
"""

import logging
import os
import subprocess
import sys
import threading
from contextlib import suppress

from sqlalchemy.exc import SQLAlchemyError

from crowdwise.db.database import Database
from crowdwise.services.common import job_pruning, jobs, lanes

_LOOK_SECONDS = 1
_MOST_SPARES = 2
# A shorter wait is over before a spare could start.
_PATIENCE_SECONDS = 1
_PRUNING_SECONDS = 3600

log = logging.getLogger(__name__)


class _Child:
    def __init__(self, role: str) -> None:
        self._role = role
        self._their_end, self._our_end = os.pipe()
        os.set_blocking(self._our_end, False)
        self._process: subprocess.Popen[bytes] | None = None

    def is_alive(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def keep_running(self) -> None:
        if self.is_alive():
            return
        if self._process and (status := self._process.returncode):
            log.warning("The %s ended with status %s; starting another", self._role, status)
        # -P keeps files in the working folder from shadowing libraries.
        command = [sys.executable, "-P", "-m", "crowdwise.jobs.child", self._role]
        # Its own group keeps a terminal's Ctrl-C for its parent. In a session of its own, Linux
        # would give it an equal share of the processor whatever its priority.
        group = None if sys.platform == "win32" else 0
        self._process = subprocess.Popen(command, stdin=self._their_end, process_group=group)

    def notify(self) -> None:
        with suppress(BlockingIOError):
            os.write(self._our_end, b".")

    def terminate(self) -> None:
        if self._process:
            self._process.terminate()

    def wait(self) -> None:
        if self._process:
            self._process.wait()

    def close(self) -> None:
        os.close(self._our_end)
        self.wait()
        os.close(self._their_end)


class Supervisor:
    def __init__(self, database: Database, *, computes: bool) -> None:
        self._database = database
        self._messenger = _Child("messenger")
        roles = ["trainer", *["spare"] * _MOST_SPARES] if computes else []
        self._trainers = [_Child(role) for role in roles]
        self._stopping, self._starting = threading.Event(), threading.Lock()
        threading.Thread(target=self._supervise, daemon=True).start()
        threading.Thread(target=self._prune, daemon=True).start()

    def notify(self) -> None:
        for child in (self._messenger, *self._trainers):
            child.notify()

    def wind_down(self) -> None:
        """The messenger finishes the calls under way, and begins no other."""
        self._start_no_more()
        self._messenger.terminate()

    def wait(self) -> None:
        self._messenger.wait()

    def stop(self) -> None:
        """At once. Jobs that are cut off are run again."""
        self._start_no_more()
        for child in (self._messenger, *self._trainers):
            child.close()

    def _start_no_more(self) -> None:
        with self._starting:
            self._stopping.set()

    def _start(self, children: list[_Child]) -> None:
        with self._starting:
            for child in [] if self._stopping.is_set() else children:
                child.keep_running()

    def _supervise(self) -> None:
        while not self._stopping.is_set():
            try:
                self._start(self._trainers[:1])
                self._start(self._wanted())
            except (SQLAlchemyError, OSError) as error:
                log.warning("Cannot start what waiting jobs need: %s", error)
            self._stopping.wait(_LOOK_SECONDS)

    def _wanted(self) -> list[_Child]:
        wanted, absent = [], [child for child in self._trainers if not child.is_alive()]
        with self._database.read() as db:
            if not self._messenger.is_alive() and jobs.next_claimable(db, lanes.NETWORK):
                wanted.append(self._messenger)
            # One that is alive and has no job yet is about to take one.
            all_busy = absent and jobs.computing_count(db) >= len(self._trainers) - len(absent)
            if all_busy and jobs.next_claimable(db, lanes.SMALL, jobs.due_for(_PATIENCE_SECONDS)):
                wanted.append(absent[0])
        return wanted

    def _prune(self) -> None:
        # Not at once, which would slow the start.
        pause = 60
        while not self._stopping.wait(pause):
            try:
                job_pruning.prune(self._database)
            except SQLAlchemyError as error:
                log.warning("Cannot prune old jobs: %s", error)
            pause = _PRUNING_SECONDS
