import os
import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from signal import SIGQUIT
from urllib.parse import urlsplit

import psycopg
from sqlalchemy import Connection, text

from tests.support.processes import find_program, free_port, running, wait_until

_SETTINGS = [
    "listen_addresses=127.0.0.1",
    "unix_socket_directories=",
    # Not UTC, so that code which leans on the server's zone is found out.
    "timezone=Pacific/Auckland",
]
_THROWAWAY = ["fsync=off", "full_page_writes=off"]
# PostgreSQL refuses to run as root, and its own user cannot enter pytest's folders.
_OWNER = {"user": "postgres", "group": "postgres"} if os.geteuid() == 0 else {}


class Cluster:
    def __init__(self, url: str, command: list, log: Path) -> None:
        self.url, self._command, self._log = url, command, log
        self._running = ExitStack()

    def start(self) -> None:
        self.process = self._running.enter_context(
            running(self._command, self._log, ready=self.is_up, stop_with=SIGQUIT, **_OWNER)
        )

    def stop(self) -> None:
        """Without a checkpoint, so that the next start recovers as from a crash."""
        self._running.close()

    def is_up(self) -> bool:
        try:
            psycopg.connect(f"{self.url}/postgres", connect_timeout=5).close()
        except psycopg.OperationalError:
            return False
        return True

    def new_database(self, tables_in: Path | None = None) -> str:
        name = f"test_{secrets.token_hex(6)}"
        with psycopg.connect(f"{self.url}/postgres", autocommit=True) as connection:
            if tables_in:
                tables_in.mkdir()
                if _OWNER:
                    shutil.chown(tables_in, **_OWNER)
                connection.execute(f"CREATE TABLESPACE {name} LOCATION '{tables_in}'")
            connection.execute(f"CREATE DATABASE {name}" + f" TABLESPACE {name}" * bool(tables_in))
        return f"{self.url}/{name}"


@contextmanager
def private_postgres(*, durable: bool = False) -> Iterator[Cluster]:
    initdb = find_program("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin"))[::-1])
    with tempfile.TemporaryDirectory(prefix="crowdwise-postgres-") as name:
        folder, port, password = Path(name), free_port(), secrets.token_hex(16)
        (folder / "password").write_text(password)
        if _OWNER:
            shutil.chown(folder, **_OWNER)
            shutil.chown(folder / "password", **_OWNER)
        access = ["--username=crowdwise", "--auth=password", "--pwfile=password"]
        subprocess.run(
            [initdb, "--pgdata=data", "--encoding=UTF8", "--no-locale", "--no-sync", *access],
            cwd=folder,
            stdout=subprocess.DEVNULL,
            check=True,
            **_OWNER,
        )
        command = [initdb.resolve().with_name("postgres"), "-D", "data", "-p", port]
        command += [f"--{setting}" for setting in _SETTINGS + ([] if durable else _THROWAWAY)]
        url = f"postgresql://crowdwise:{password}@127.0.0.1:{port}"
        cluster = Cluster(url, command, folder / "log")
        try:
            cluster.start()
            yield cluster
        finally:
            cluster.stop()


@contextmanager
def behind_pgbouncer(url: str) -> Iterator[str]:
    """The same database's URL, through a pooler that lends another session each time."""
    program, direct, port = find_program("pgbouncer", Path("/usr/sbin")), urlsplit(url), free_port()
    settings = [
        f"[databases]\n* = host=127.0.0.1 port={direct.port}",
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =",
        "auth_type = plain\nauth_file = users\npool_mode = transaction\nserver_round_robin = 1",
        "query_wait_timeout = 10\nserver_login_retry = 1\n",
    ]
    with tempfile.TemporaryDirectory(prefix="crowdwise-pgbouncer-") as name:
        folder, log = Path(name), Path(name, "log")
        folder.chmod(0o755)
        (folder / "users").write_text(f'"{direct.username}" "{direct.password}"\n')
        (folder / "settings").write_text("\n".join(settings))
        with running(
            [program, "settings"], log, ready=lambda: "process up" in log.read_text(), **_OWNER
        ):
            yield url.replace(f":{direct.port}/", f":{port}/")


def wait_for_a_waiter(db: Connection) -> None:
    waiting = text("SELECT count(*) FROM pg_locks WHERE NOT granted")
    wait_until(lambda: db.scalar(waiting), "a request to wait for the lock")
