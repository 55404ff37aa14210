"""crowdwise on either set-up, with its default settings."""

import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.load.measuring import cpu_seconds, family
from tests.support.postgres import private_postgres
from tests.support.processes import free_port
from tests.support.redis import private_redis
from tests.support.servers import celery_worker, serve

DATABASES = ("SQLite", "PostgreSQL")


class Deployment:
    def __init__(self, database: str, folder: Path, stack: ExitStack) -> None:
        self._folder, self._port, self.token = folder, free_port(), secrets.token_hex(16)
        # The tests' servers have another encoder than users' do.
        self._settings = {"CROWDWISE_ADMIN_TOKEN": self.token, "CROWDWISE_TEXT_ENCODER": ""}
        self.url = f"http://127.0.0.1:{self._port}"
        self.cluster, self._worker = None, None
        self._redis = stack.enter_context(ExitStack())
        if database == "PostgreSQL":
            self.cluster = stack.enter_context(private_postgres(durable=True))
            self._settings["CROWDWISE_DATABASE_URL"] = self.cluster.new_database()
            broker_url = self._redis.enter_context(private_redis(folder))
            self._settings["CROWDWISE_BROKER_URL"] = broker_url
            worker = stack.enter_context(celery_worker(folder / "worker.log", **self._settings))
            self._worker = psutil.Process(worker.pid)
        self._servers = stack.enter_context(ExitStack())
        self.start_server()

    def start_server(self) -> None:
        self._apis: list[psutil.Process] = []
        self.add_server(self._port)
        [self.api] = self._apis

    def add_server(self, port: int | None = None) -> str:
        server = self._servers.enter_context(serve(self._folder, port, **self._settings))
        self._apis.append(psutil.Process(server.process.pid))
        return server.url

    def stop_servers(self) -> None:
        self._servers.close()

    def stop_redis(self) -> None:
        self._redis.close()

    def trainers(self) -> list[psutil.Process]:
        """The children of the worker, or else of the server."""
        return (self._worker or self.api).children()

    def request_cpu_seconds(self) -> float:
        database = family(self.cluster.process.pid) if self.cluster else []
        return cpu_seconds([*self._apis, *database])

    @contextmanager
    def paused(self) -> Iterator[None]:
        """So that a retrain takes no processor time from whatever is measured beside it."""
        trainers = self.trainers()
        try:
            for each in trainers:
                with suppress(psutil.NoSuchProcess):
                    each.suspend()
            yield
        finally:
            for each in trainers:
                with suppress(psutil.NoSuchProcess):
                    each.resume()


@contextmanager
def deployed(database: str, folder: Path) -> Iterator[Deployment]:
    folder.mkdir(exist_ok=True)
    with ExitStack() as stack:
        yield Deployment(database, folder, stack)
