"""One API process on either set-up, with its default settings."""

import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

from tests.support.postgres import private_postgres
from tests.support.processes import free_port, wait_until
from tests.support.redis import private_redis
from tests.support.servers import celery_worker, serve

DATABASES = ("SQLite", "PostgreSQL")


class Deployment:
    def __init__(self, database: str, folder: Path, stack: ExitStack) -> None:
        self._folder, self._port, self.token = folder, free_port(), secrets.token_hex(16)
        self._settings = {"CROWDWISE_ADMIN_TOKEN": self.token}
        self.url = f"http://127.0.0.1:{self._port}"
        self.cluster, self._backing_pids = None, []
        self._redis = stack.enter_context(ExitStack())
        if database == "PostgreSQL":
            self.cluster = stack.enter_context(private_postgres(durable=True))
            self._settings["CROWDWISE_DATABASE_URL"] = self.cluster.new_database()
            broker_url = self._redis.enter_context(private_redis(folder))
            self._settings["CROWDWISE_BROKER_URL"] = broker_url
            worker = stack.enter_context(celery_worker(folder / "worker.log", **self._settings))
            self._backing_pids = [self.cluster.process.pid, worker.pid]
        self._server = stack.enter_context(ExitStack())
        self.start_server()

    def start_server(self) -> None:
        server = self._server.enter_context(serve(self._folder, self._port, **self._settings))
        self.api = psutil.Process(server.process.pid)
        self.pids = [self.api.pid, *self._backing_pids]

    def stop_server(self) -> None:
        self._server.close()

    def stop_redis(self) -> None:
        self._redis.close()

    @property
    def trainer(self) -> list[psutil.Process]:
        """The child of the worker, or else of the server."""
        parent = psutil.Process(self.pids[-1])
        wait_until(parent.children, "the trainer to start")
        return parent.children()


@contextmanager
def deployed(database: str, folder: Path) -> Iterator[Deployment]:
    folder.mkdir(exist_ok=True)
    with ExitStack() as stack:
        yield Deployment(database, folder, stack)
