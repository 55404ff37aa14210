"""crowdwise under load, through its public API alone."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import cycle as endlessly
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import psutil

from benchmarks.load.measuring import (
    CLIENTS,
    MEGABYTE,
    Connection,
    Cycle,
    Figures,
    drive,
    family,
    watched,
)
from benchmarks.load.workload import Workload
from crowdwise.client import Client
from crowdwise.schemas.annotators import AnnotatorCreate
from crowdwise.schemas.jobs import Job
from crowdwise.schemas.projects import ProjectCreate
from tests.support.postgres import private_postgres
from tests.support.processes import running, wait_until
from tests.support.redis import private_redis
from tests.support.servers import CROWDWISE, environment, serve


class _Manager(Client):
    def wait_for_job(self, job_id: int, **options: Any) -> Job:
        """The client's own pauses grow with the wait, and would add up to a tenth to it."""
        while self.get_job(job_id).state in ("queued", "running"):
            time.sleep(0.1)
        return super().wait_for_job(job_id, **options)


class Backing(NamedTuple):
    settings: dict[str, str]
    pids: list[int]
    """Of the database and the worker, where they are not the server's own."""


@contextmanager
def _on_postgres(folder: Path) -> Iterator[Backing]:
    with private_postgres(durable=True) as cluster, private_redis(folder) as broker:
        settings = {
            "CROWDWISE_DATABASE_URL": cluster.new_database(),
            "CROWDWISE_BROKER_URL": broker,
        }
        log = folder / "worker.log"
        with running(
            [*CROWDWISE, "worker"],
            log,
            ready=lambda: " ready." in log.read_text(),
            env=environment(settings),
        ) as worker:
            yield Backing(settings, [cluster.process.pid, worker.pid])


def measure(database: str, workload: Workload, files: Path, folder: Path) -> Figures:
    with ExitStack() as stack:
        embedded = database == "SQLite"
        backing = Backing({}, []) if embedded else stack.enter_context(_on_postgres(folder))
        with (
            serve(folder, **backing.settings) as server,
            _Manager(server.url, server.token) as manager,
        ):
            run = _Run(workload, manager, server.url, [server.process.pid, *backing.pids])
            run.fill(files)
            run.work()
            run.export(server.token)
        began = time.perf_counter()
        with serve(folder, **backing.settings) as server:
            run.url = server.url
            run.ask(run.connect(0))
            return run.figures | {"start to first task, s": time.perf_counter() - began}


class _Run:
    def __init__(self, workload: Workload, manager: Client, url: str, pids: list[int]) -> None:
        self.url, self.figures = url, Figures()
        self._workload, self._manager, self._pids = workload, manager, pids
        self._api = psutil.Process(pids[0])
        # Open routing, so that no simulated annotator is told to wait for a better one.
        self._project = manager.create_project(
            ProjectCreate(
                name="Load",
                classes=workload.classes,
                budget=3 * workload.items,
                routing="open",
                retrain_every=0,
            )
        ).id
        self._tokens = [
            manager.add_annotator(
                self._project, AnnotatorCreate(name=f"simulated-{number}", price="1")
            ).token
            for number in range(workload.annotators)
        ]
        trainers_parent = psutil.Process(pids[-1])
        wait_until(trainers_parent.children, "the trainer to start")
        self._trainer = family(trainers_parent.pid)[1:]

    def _retrain(self) -> None:
        self._manager.wait_for_job(self._manager.retrain(self._project).id)

    def fill(self, files: Path) -> None:
        # With no items this only waits for the trainer to load its libraries.
        self._retrain()
        for kind in ("items", "answers"):
            with watched(self.figures, f"import of {kind}", self._trainer):
                self._manager.import_file(self._project, files / f"{kind}.csv")
        with watched(self.figures, "first retrain", self._trainer):
            self._retrain()

    def work(self) -> None:
        # A small project must not run out of work, or be changed past knowing by it.
        count = min(self._workload.items // 2, 1500)
        drive("warm-up", [self._cycle(0, 1)], lambda done: done < 50, self._pids)
        self.figures |= drive("1 client", [self._cycle(0, 1)], lambda n: n < count, self._pids)
        clients = [self._cycle(first, CLIENTS) for first in range(CLIENTS)]
        self.figures |= drive("8 clients", clients, lambda n: n < 2 * count // CLIENTS, self._pids)
        with watched(self.figures, "later retrain", self._trainer):
            self._retrain()
        with ThreadPoolExecutor(1) as thread:
            training = thread.submit(self._retrain)
            self.figures |= drive(
                "during a retrain", [self._cycle(0, 1)], lambda _: not training.done(), self._pids
            )
            training.result()
        self.figures["API memory, MB"] = self._api.memory_info().rss / MEGABYTE

    def export(self, token: str) -> None:
        address = f"{self.url}/api/v1/projects/{self._project}/export/labels"
        headers = {"Authorization": f"Bearer {token}"}
        with (
            watched(self.figures, "export", [self._api]),
            httpx.stream("GET", address, headers=headers, timeout=600, trust_env=False) as file,
        ):
            lines = sum(chunk.count(b"\n") for chunk in file.iter_bytes())
        if lines != self._workload.items + 1:
            raise RuntimeError(f"the export has {lines} lines")

    def connect(self, annotator: int) -> Connection:
        return Connection(self.url, f"Bearer {self._tokens[annotator]}")

    def ask(self, connection: Connection) -> dict:
        reply = connection.call("POST", f"/api/v1/projects/{self._project}/next-task")
        if reply["status"] != "task":
            raise RuntimeError(f"no task was given: {reply}")
        return reply["task"]

    def _cycle(self, first: int, step: int) -> Cycle:
        """One connection, which its share of the annotators use in turn."""
        connection = self.connect(first)
        turns = endlessly(range(first, self._workload.annotators, step))

        def cycle() -> None:
            annotator = next(turns)
            connection.authorization = f"Bearer {self._tokens[annotator]}"
            task = self.ask(connection)
            label = self._workload.answer(int(task["item"]["id"]), annotator)
            connection.call("POST", f"/api/v1/tasks/{task['id']}/answer", {"label": label})

        return cycle
