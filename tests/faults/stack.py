"""PostgreSQL, Redis, two API processes and two Celery workers, each of which can be ended."""

import secrets
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg

from crowdwise.db import migrate
from crowdwise.db.database import Database
from tests.support.postgres import private_postgres
from tests.support.processes import free_port, wait_until
from tests.support.redis import private_redis
from tests.support.servers import celery_worker, serve

APIS, WORKERS = ("api-1", "api-2"), ("worker-1", "worker-2")
# Lets a test stop a transaction just after an insert, when it has written and not committed.
# The answers that a worker copies to duplicate items have no task, and pass.
_GATES = """
CREATE FUNCTION wait_at_gate() RETURNS trigger LANGUAGE plpgsql AS
    'BEGIN PERFORM pg_advisory_xact_lock_shared(TG_RELID::bigint); RETURN NULL; END';
CREATE TRIGGER gate AFTER INSERT ON answers
    FOR EACH ROW WHEN (NEW.task_id IS NOT NULL) EXECUTE FUNCTION wait_at_gate();
CREATE TRIGGER gate AFTER INSERT ON checkpoints EXECUTE FUNCTION wait_at_gate();
"""


class Stack:
    def __init__(self, folder: Path, cluster) -> None:
        self.folder, self.cluster, self.token = folder, cluster, secrets.token_hex(16)
        self.database_url = cluster.new_database()
        self.database = Database(self.database_url)
        self._ports = {name: free_port() for name in (*APIS, "redis")}
        self.urls = [f"http://127.0.0.1:{self._ports[name]}" for name in APIS]
        self.url = self.urls[1]
        self.broker_url = f"redis://127.0.0.1:{self._ports['redis']}/0"
        self.processes = {}
        self._running = {name: ExitStack() for name in (*APIS, *WORKERS, "redis")}

    def start(self, name: str) -> None:
        """Also after the last of that name has ended. An API gets its old port."""
        self.stop(name)
        enter = self._running[name].enter_context
        settings = {
            "CROWDWISE_DATABASE_URL": self.database_url,
            "CROWDWISE_BROKER_URL": self.broker_url,
            "CROWDWISE_ADMIN_TOKEN": self.token,
            "PGAPPNAME": name,
        }
        if name in APIS:
            self.processes[name] = enter(serve(self.folder, self._ports[name], **settings)).process
        elif name in WORKERS:
            self.processes[name] = enter(celery_worker(self.folder / f"{name}.log", **settings))
        else:
            enter(private_redis(self.folder, self._ports[name]))

    def stop(self, name: str) -> None:
        self._running[name].close()

    def connect(self, **options) -> psycopg.Connection:
        return psycopg.connect(self.database_url, **options)

    @contextmanager
    def gate_closed(self, table: str) -> Iterator[None]:
        """Whoever inserts into `table` then waits until this block ends."""
        with self.connect() as db:
            db.execute("SELECT pg_advisory_xact_lock(%s::regclass::bigint)", [table])
            yield

    def process_at_gate(self) -> str:
        """Waits for one, and gives its name."""
        # A gate's key is one number, and the keys of crowdwise's own locks are two.
        query = (
            "SELECT application_name FROM pg_stat_activity JOIN pg_locks USING (pid) "
            "WHERE locktype = 'advisory' AND objsubid = 1 AND NOT granted"
        )
        with self.connect(autocommit=True) as db:
            wait_until(lambda: db.execute(query).fetchone(), "a process to reach the gate")
            return db.execute(query).fetchone()[0]


@contextmanager
def whole_stack(folder: Path) -> Iterator[Stack]:
    with private_postgres() as cluster, ThreadPoolExecutor(4) as threads:
        stack = Stack(folder, cluster)
        try:
            migrate.upgrade(stack.database)
            with stack.connect() as db:
                db.execute(_GATES)
            stack.start("redis")
            list(threads.map(stack.start, (*APIS, *WORKERS)))
            yield stack
        finally:
            list(threads.map(stack.stop, (*APIS, *WORKERS)))
            stack.stop("redis")
            stack.database.close()
