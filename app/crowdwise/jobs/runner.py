"""Claims job rows and runs them. Any number of processes may do this at once."""

import gc
import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Collection
from functools import partial

from sqlalchemy import ColumnElement, Connection, true
from threadpoolctl import threadpool_limits

from crowdwise.db import disk
from crowdwise.db.database import UNAVAILABLE, Database
from crowdwise.db.tables import Job
from crowdwise.errors import RefusalError, one_line
from crowdwise.jobs import imports, restore
from crowdwise.jobs.deletion import delete_project
from crowdwise.jobs.llm_calls import ask_models
from crowdwise.jobs.llm_trial import try_model
from crowdwise.jobs.sweep import sweep
from crowdwise.jobs.undo import undo_import
from crowdwise.jobs.webhook_delivery import deliver
from crowdwise.progress import Report
from crowdwise.services.common import events, jobs, worker_heartbeat
from crowdwise.services.projects import deletion
from crowdwise.services.proof import attempts, goal, rounds
from crowdwise.services.selection import llm_scheduling, retrains
from crowdwise.services.transfer import restores
from crowdwise.services.work import llm_trials

# A quarter of a contested core. With less, those who wait for a job's lock would wait too long.
_NICENESS = 5
# One a second, until the job counts as abandoned anyway.
_RECORDING_TRIES = jobs.SILENCE.seconds
_ANY = true()
_GIVEN_A_FILE = (jobs.IMPORT, jobs.PREVIEW, restores.KIND)


def _retrain(database: Database, job: Job, report: Report) -> jobs.Later | None:
    # Here, so that a process that never retrains does without scikit-learn.
    from crowdwise.jobs.retrain import retrain

    return retrain(database, job, report)


_WORK: dict[str, Callable[[Database, Job, Report], jobs.Later | None]] = {
    retrains.KIND: _retrain,
    llm_scheduling.KIND: ask_models,
    llm_trials.KIND: try_model,
    events.KIND: deliver,
    jobs.IMPORT: imports.run_import,
    jobs.PREVIEW: imports.run_preview,
    jobs.SWEEP: sweep,
    restores.KIND: restore.run_restore,
    jobs.UNDO: undo_import,
    deletion.KIND: delete_project,
    retrains.GOAL_REVIEW: lambda database, job, _: goal.review(database, job.project_id or 0),
    attempts.KIND: lambda database, job, _: rounds.advance(database, job.project_id or 0),
}

log = logging.getLogger(__name__)


def dedicate_process() -> None:
    """For a process that only computes."""
    if sys.platform != "win32":
        os.nice(_NICENESS)
    threadpool_limits(1)
    # Jobs make millions of objects, and next to no cycles.
    gc.freeze()
    gc.set_threshold(100_000)


def run_pending(database: Database, wanted: ColumnElement[bool] = _ANY) -> bool:
    """Returns when no job is left to claim. False if there was none."""
    ran = False
    while run_next(database, wanted):
        ran = True
    return ran


def run_next(database: Database, wanted: ColumnElement[bool] = _ANY) -> bool:
    """False if no job could be claimed."""
    with database.read() as db:
        beat_due = worker_heartbeat.is_due(db)
    if beat_due:
        with database.write() as db:
            worker_heartbeat.beat(db)
    if job := claim_next(database, wanted):
        run(database, job)
    return job is not None


def claim_next(
    database: Database, wanted: ColumnElement[bool], besides: Collection[int] = ()
) -> Job | None:
    passed = list(besides)
    while True:
        with database.read() as db:
            waiting = jobs.next_claimable(db, wanted, Job.id.not_in(passed))
        if waiting is None:
            return None
        # Or a full disk would use up its attempts, and repeat calls that are paid for.
        if not (waiting.attempts and database.disk_is_full()):
            with database.write() as db:
                if job := jobs.claim(db, waiting):
                    return job
        passed.append(waiting.id)


def run(database: Database, job: Job) -> None:
    heartbeat = _Heartbeat(database, job)
    heartbeat.start()
    began, error, later, passing = time.monotonic(), None, None, False
    try:
        later = _WORK[job.kind](database, job, heartbeat.note_progress)
    except Exception as failure:
        error, passing = _diagnose(job, failure)
    finally:
        heartbeat.stop()
    if not later:
        about = {"job_id": job.id, "kind": job.kind, "project_id": job.project_id}
        about |= {"seconds": round(time.monotonic() - began, 2), "failed": bool(error)}
        about["attempt"] = job.attempts
        told = "Job %(job_id)s (%(kind)s, attempt %(attempt)s) ended after %(seconds)s s"
        log.info(told, about, extra=about)
    if error:
        _record(database, job, partial(jobs.interrupt if passing else jobs.fail, error=error))
    elif later:
        _record(database, job, partial(jobs.postpone, later=later))
    else:
        _record(database, job, jobs.succeed)


def _diagnose(job: Job, failure: Exception) -> tuple[str, bool]:
    """The cause, and whether the job is to be tried again."""
    if cause := disk.lack_of_room(failure):
        log.error("Job %s cannot go on: %s", job.id, cause)
        # Someone waits to hear of a file, and its upload takes room until its job ends.
        return cause, job.kind not in _GIVEN_A_FILE
    if isinstance(failure, UNAVAILABLE):
        log.error("Job %s lost the database: %s", job.id, failure)
        return f"the database failed: {one_line(failure.__cause__ or failure)}", True
    if isinstance(failure, RefusalError):
        return str(failure), False
    log.error("Job %s failed", job.id, exc_info=failure)
    return f"{type(failure).__name__}: {failure}", False


def _record(database: Database, job: Job, outcome: Callable[[Connection, Job], object]) -> None:
    for _ in range(_RECORDING_TRIES):
        try:
            with database.write() as db:
                outcome(db, job)
        except UNAVAILABLE as error:
            log.warning("The end of job %s cannot be recorded yet: %s", job.id, error)
            time.sleep(1)
        else:
            return


class _Heartbeat(threading.Thread):
    """Shows that the job's process is alive, through however long a fit takes."""

    def __init__(self, database: Database, job: Job) -> None:
        super().__init__(daemon=True)
        self._database, self._job = database, job
        self._progress = 0.0
        self._ended = threading.Event()

    def note_progress(self, progress: float) -> None:
        self._progress = progress

    def run(self) -> None:
        while not self._ended.wait(jobs.HEARTBEAT.total_seconds()):
            try:
                with self._database.write() as db:
                    jobs.report(db, self._job, self._progress)
            except UNAVAILABLE as error:
                log.warning("Job %s missed a heartbeat: %s", self._job.id, error)

    def stop(self) -> None:
        self._ended.set()
        self.join()
