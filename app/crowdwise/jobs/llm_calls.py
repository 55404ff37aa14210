"""The job that puts a project's language models to work. It is postponed rather than ended."""

import threading
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from datetime import datetime

from crowdwise.db.database import Database
from crowdwise.db.tables import Job
from crowdwise.jobs import chat, steps
from crowdwise.progress import Report
from crowdwise.services.common import jobs
from crowdwise.services.work import llm_tasks
from crowdwise.services.work.llm_requests import CallResult
from crowdwise.services.work.llm_tasks import Call

_MOST_CALLS = 32
# Ending a turn clears the job's count of attempts, so the turn after a crash is short.
_TURN_SECONDS, _RETRY_TURN_SECONDS = 600, 10
# While one model is silent, the others are offered work this often.
_LOOK_SECONDS = 1

# Set in a process that is told to stop: it then begins no other call.
stopping = threading.Event()


def ask_models(database: Database, job: Job, _: Report) -> jobs.Later | None:
    assert job.project_id is not None
    turn_ends = time.monotonic() + (_TURN_SECONDS if job.attempts == 1 else _RETRY_TURN_SECONDS)
    under_way: dict[Future[CallResult], Call] = {}
    resting: dict[int, datetime] = {}
    with ThreadPoolExecutor(_MOST_CALLS) as pool:
        while True:
            if time.monotonic() < turn_ends and not stopping.is_set():
                with steps.transaction(database, job) as db:
                    busy, room = list(under_way.values()), _MOST_CALLS - len(under_way)
                    calls = llm_tasks.take(db, job.project_id, busy, room, resting)
                under_way |= {pool.submit(chat.ask, database, c.question): c for c in calls}
            if not under_way:
                break
            for finished in wait(under_way, _LOOK_SECONDS, FIRST_COMPLETED).done:
                with database.write() as db:
                    llm_tasks.settle(db, under_way.pop(finished), finished.result())
    with database.read() as db:
        due = llm_tasks.next_due(db, job.project_id, resting)
    return jobs.Later(due) if due else None
