"""Child processes that end with the block that started them."""

import os
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from signal import SIGTERM, Signals

import psutil
import pytest

PATIENCE_SECONDS = 180


def missing(what: str) -> None:
    """Skips the test. In CI, where nothing may be skipped, fails it."""
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    give_up(f"{what} is not installed")


def find_program(name: str, *also_in: Path) -> Path:
    found = shutil.which(name, path=os.pathsep.join([*map(str, also_in), *os.get_exec_path()]))
    if found is None:
        missing(name)
    return Path(found)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            pytest.fail(f"gave up waiting for {what}")
        time.sleep(0.02)


def kill_with_children(process: subprocess.Popen) -> None:
    parent = psutil.Process(process.pid)
    for each in [parent, *parent.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            each.kill()
    process.wait()


@contextmanager
def running(
    command: Sequence[object],
    log: Path,
    *,
    ready: Callable[[], object] = lambda: True,
    stop_with: Signals = SIGTERM,
    **options,
) -> Iterator[subprocess.Popen]:
    """Runs `command` in the folder of `log`, which takes its output. `options` go to Popen."""
    with log.open("wb") as output:
        process = subprocess.Popen(
            [str(word) for word in command],
            cwd=log.parent,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            **options,
        )
    try:
        wait_until(lambda: process.poll() is not None or ready(), f"{command[0]} to start")
        if process.poll() is not None:
            pytest.fail(f"{command[0]} ended at once:\n{log.read_text(errors='replace')}")
        yield process
    finally:
        process.send_signal(stop_with)
        try:
            process.wait(15)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
