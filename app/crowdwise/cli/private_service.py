"""An embedded service that runs for the length of one command."""

import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from crowdwise.client import Client, CrowdwiseError

_START_SECONDS = 120
_STOP_SECONDS = 15
_LOG_LINES_SHOWN = 15


@contextmanager
def private_service(port: int = 0, folder: Path | None = None) -> Iterator[Client]:
    """Yields a manager's client. Its data is gone afterwards, unless it is given a `folder`."""
    port, token = port or _free_port(), secrets.token_urlsafe(32)
    with (
        _unwinding_on_sigterm(),
        tempfile.TemporaryDirectory(prefix="crowdwise-", ignore_cleanup_errors=True) as scratch,
        Client(f"http://127.0.0.1:{port}", token, retries=0) as client,
    ):
        log = Path(folder or scratch, "serve.log").resolve()
        log.parent.mkdir(parents=True, exist_ok=True)
        server = _start(port, token, log)
        try:
            _wait_until_healthy(client, server, log)
            yield client
        finally:
            _stop(server)


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def _start(port: int, token: str, log: Path) -> subprocess.Popen[bytes]:
    # The user's own settings would point it at their real database and broker.
    environment = {k: v for k, v in os.environ.items() if not k.upper().startswith("CROWDWISE_")}
    environment |= {"CROWDWISE_DATA_DIR": str(log.parent), "CROWDWISE_ADMIN_TOKEN": token}
    with log.open("wb") as output:
        return subprocess.Popen(
            [sys.executable, "-m", "crowdwise", "serve", "--port", str(port)],
            cwd=log.parent,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
        )


def _wait_until_healthy(client: Client, server: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        try:
            return client.check_health()
        except CrowdwiseError:
            time.sleep(0.1)
    last_lines = log.read_text(errors="replace").splitlines()[-_LOG_LINES_SHOWN:]
    raise CrowdwiseError("\n".join(["the private service did not start:", *last_lines]))


def _stop(server: subprocess.Popen[bytes]) -> None:
    server.terminate()
    try:
        server.wait(_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        server.kill()
        server.wait()
