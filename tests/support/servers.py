"""crowdwise itself: as the process that a user starts, or in a thread of the test."""

import os
import secrets
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2
import uvicorn

from crowdwise.api.app import create_app
from crowdwise.db import migrate
from crowdwise.db.database import Database
from crowdwise.settings import Settings
from tests.support.processes import free_port, running, wait_until

CROWDWISE = [sys.executable, "-m", "crowdwise"]


@dataclass(frozen=True)
class ServerProcess:
    url: str
    token: str
    process: subprocess.Popen
    log: Path


@dataclass(frozen=True)
class ServerThread:
    """It has no trainer: jobs wait until the test calls `run_pending(database)`."""

    url: str
    token: str
    database: Database


def environment(settings: Mapping[str, str]) -> dict[str, str]:
    """Ours with `settings`, and without the developer's own, which name real databases."""
    ours = {k: v for k, v in os.environ.items() if not k.upper().startswith("CROWDWISE_")}
    return {**ours, "CROWDWISE_TEXT_ENCODER": "tfidf", **settings}


def is_healthy(url: str) -> bool:
    try:
        return httpx2.get(f"{url}/health", trust_env=False, verify=False).is_success
    except httpx2.TransportError:
        return False


@contextmanager
def serve(folder: Path, port: int | None = None, **settings: str) -> Iterator[ServerProcess]:
    """Runs `crowdwise serve` in `folder` with these environment variables.

    Unless they say otherwise, its data is in `folder` and it has a random admin token.
    """
    port = port or free_port()
    url, log = f"http://127.0.0.1:{port}", folder / f"serve-{port}.log"
    defaults = {"CROWDWISE_DATA_DIR": str(folder), "CROWDWISE_ADMIN_TOKEN": secrets.token_hex(16)}
    variables = environment(defaults | settings)
    command = [*CROWDWISE, "serve", "--port", port]
    with running(command, log, ready=lambda: is_healthy(url), env=variables) as process:
        yield ServerProcess(url, variables["CROWDWISE_ADMIN_TOKEN"], process, log)


@contextmanager
def celery_worker(log: Path, **settings: str) -> Iterator[subprocess.Popen]:
    command, variables = [*CROWDWISE, "worker"], environment(settings)
    with running(command, log, ready=lambda: " ready." in log.read_text(), env=variables) as worker:
        yield worker


@contextmanager
def serve_in_thread(database_url: str, **settings) -> Iterator[ServerThread]:
    database, token = Database(database_url, durable=False), secrets.token_hex(16)
    migrate.upgrade(database)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        # Single sign-on needs to know the server's address.
        usual = {"admin_token": token, "public_url": url if "oidc_issuer" in settings else None}
        app = create_app(Settings(**usual | settings), database)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_keep_alive=600))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            wait_until(lambda: server.started, "the server to start")
            yield ServerThread(url, token, database)
        finally:
            server.should_exit = True
            thread.join()
            database.close()
