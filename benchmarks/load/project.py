"""A project with the default settings and its simulated crowd, through the public API alone."""

import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from threading import Lock
from typing import Any

from benchmarks.load.deployment import Deployment, deployed
from benchmarks.load.measuring import Connection, Cycle, Figures, Service, drive, summary, watched
from benchmarks.load.workload import Workload
from crowdwise.client import Client
from crowdwise.schemas.annotators import AnnotatorCreate
from crowdwise.schemas.jobs import Job
from crowdwise.schemas.projects import ProjectCreate

_POLL_SECONDS = 0.2


class _Manager(Client):
    def wait_for_job(self, job_id: int, **options: Any) -> Job:
        """The client's own pauses grow with the wait, and would add up to a tenth to it."""
        while self.get_job(job_id).state in ("queued", "running"):
            time.sleep(_POLL_SECONDS)
        return super().wait_for_job(job_id, **options)


class _Crowd:
    """They take turns. Whoever is sent home stays away for as long as they were told."""

    def __init__(self, size: int) -> None:
        self._free, self._away, self._lock = deque(range(size)), {}, Lock()

    def next(self) -> int:
        with self._lock:
            for annotator, moment in list(self._away.items()):
                if moment <= datetime.now(UTC) or not self._free:
                    del self._away[annotator]
                    self._free.append(annotator)
            return self._free.popleft()

    def back(self, annotator: int) -> None:
        self._free.append(annotator)

    def send_home(self, annotator: int, until: str) -> None:
        with self._lock:
            self._away[annotator] = datetime.fromisoformat(until)


class Project:
    def __init__(self, deployment: Deployment, manager: Client, workload: Workload) -> None:
        self.deployment, self.manager, self.workload = deployment, manager, workload
        self.figures = Figures()
        settings = ProjectCreate(name="Load", classes=workload.classes, budget=3 * workload.items)
        self.id = manager.create_project(settings).id
        self.path = f"/api/v1/projects/{self.id}"
        self.tokens = [
            manager.add_annotator(self.id, AnnotatorCreate(name=f"simulated-{n}", price="1")).token
            for n in range(workload.annotators)
        ]
        self._crowd = _Crowd(workload.annotators)

    def retrain(self) -> None:
        self.manager.wait_for_job(self.manager.retrain(self.id).id)

    def add(self, file: Path) -> None:
        self.manager.import_file(self.id, file)

    def wait_for_a_new_plan(self) -> None:
        """And for its publishing. The job itself goes on until every text is encoded."""
        began = datetime.now(UTC)
        while ((seen := self.manager.get_project(self.id)).trained_at or began) <= began:
            time.sleep(_POLL_SECONDS)
        while (shown := self.manager.get_project(self.id)).retrain_job_id:
            if shown.text_encoder_in_use != seen.text_encoder_in_use:
                return
            time.sleep(_POLL_SECONDS)

    @contextmanager
    def timed(self, name: str) -> Iterator[None]:
        with watched(self.figures, name, self.deployment.trainers):
            yield

    @contextmanager
    def at_work(self, name: str) -> Iterator[None]:
        """With one client that never pauses."""
        ended: Future[None] = Future()
        with ThreadPoolExecutor(1) as thread:
            working = thread.submit(drive, self.service(), 1, lambda: not ended.done())
            try:
                yield
            finally:
                ended.set_result(None)
        self.figures |= summary(f"during the {name}", working.result())

    def service(self, *urls: str) -> Service:
        urls = urls or (self.deployment.url,)

        def cycles(count: int) -> list[Cycle]:
            return [self.cycle(urls[client % len(urls)]) for client in range(count)]

        return Service(cycles, self.deployment.request_cpu_seconds, self.deployment.paused)

    def cycle(self, url: str) -> Cycle:
        """It includes the requests of any who are sent home before someone gets a task."""
        connection = Connection(url, "")

        def cycle() -> None:
            for _ in range(2 * self.workload.annotators):
                annotator = self._crowd.next()
                connection.authorization = f"Bearer {self.tokens[annotator]}"
                reply = connection.call("POST", f"{self.path}/next-task")
                if task := reply.get("task"):
                    label = self.workload.answer(int(task["item"]["id"]), annotator)
                    connection.call("POST", f"/api/v1/tasks/{task['id']}/answer", {"label": label})
                    return self._crowd.back(annotator)
                if not reply.get("come_back_at"):
                    break
                self._crowd.send_home(annotator, reply["come_back_at"])
            raise RuntimeError(f"no task was given: {reply}")

        return cycle


@contextmanager
def started(database: str, workload: Workload, folder: Path) -> Iterator[Project]:
    with deployed(database, folder) as running, _Manager(running.url, running.token) as manager:
        project = Project(running, manager, workload)
        # With no items this only waits for the trainer to load its libraries.
        project.retrain()
        yield project
