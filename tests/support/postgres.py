import os
import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from signal import SIGQUIT

import psycopg

from tests.support.processes import find_program, free_port, running

_SETTINGS = [
    "listen_addresses=127.0.0.1",
    "unix_socket_directories=",
    "fsync=off",
    "full_page_writes=off",
    # Not UTC, so that code which leans on the server's zone is found out.
    "timezone=Pacific/Auckland",
]


@dataclass(frozen=True)
class Cluster:
    url: str

    def is_up(self) -> bool:
        try:
            psycopg.connect(f"{self.url}/postgres", connect_timeout=5).close()
        except psycopg.OperationalError:
            return False
        return True

    def new_database(self) -> str:
        name = f"test_{secrets.token_hex(6)}"
        with psycopg.connect(f"{self.url}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{self.url}/{name}"


@contextmanager
def private_postgres() -> Iterator[Cluster]:
    initdb = find_program("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin"))[::-1])
    # PostgreSQL refuses to run as root, and its own user cannot enter pytest's folders.
    owner = {"user": "postgres", "group": "postgres"} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory(prefix="crowdwise-postgres-") as name:
        folder, port, password = Path(name), free_port(), secrets.token_hex(16)
        (folder / "password").write_text(password)
        if owner:
            shutil.chown(folder, **owner)
            shutil.chown(folder / "password", **owner)
        access = ["--username=crowdwise", "--auth=password", "--pwfile=password"]
        subprocess.run(
            [initdb, "--pgdata=data", "--encoding=UTF8", "--no-locale", "--no-sync", *access],
            cwd=folder,
            stdout=subprocess.DEVNULL,
            check=True,
            **owner,
        )
        cluster = Cluster(f"postgresql://crowdwise:{password}@127.0.0.1:{port}")
        command = [initdb.resolve().with_name("postgres"), "-D", "data", "-p", port]
        command += [f"--{setting}" for setting in _SETTINGS]
        # On SIGTERM it would wait for its clients to leave, and then save what nobody needs.
        with running(command, folder / "log", ready=cluster.is_up, stop_with=SIGQUIT, **owner):
            yield cluster
