"""Clients that work without a pause, and what they cost the server."""

import json
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from http.client import HTTPConnection
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import psutil

Cycle = Callable[[], None]
Figures = dict[str, float]

CLIENTS = 8
TURNS = 8
TURN_SECONDS = 3
MEGABYTE = 10**6


class Connection:
    """The standard library's client, since httpx2 would take a good share of the CPU."""

    def __init__(self, url: str, authorization: str) -> None:
        self._http = HTTPConnection(url.removeprefix("http://"), timeout=600)
        self.authorization = authorization

    def call(self, method: str, path: str, body: object = None, status: int = 200) -> Any:
        headers = {"Authorization": self.authorization, "Content-Type": "application/json"}
        self._http.request(method, path, body and json.dumps(body).encode(), headers)
        response = self._http.getresponse()
        content = response.read()
        if response.status != status:
            raise RuntimeError(f"{method} {path} gave {response.status}: {content[:300]!r}")
        return json.loads(content)


def family(*pids: int) -> list[psutil.Process]:
    parents = [psutil.Process(pid) for pid in pids]
    return [*parents, *(child for each in parents for child in each.children(recursive=True))]


def cpu_seconds(processes: Sequence[psutil.Process]) -> float:
    seconds = 0.0
    for process in processes:
        # The time of a child that has ended is in its parent's figures.
        with suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])
    return seconds


class Service(NamedTuple):
    cycles: Callable[[int], list[Cycle]]
    """One for each of so many clients."""
    cpu_seconds: Callable[[], float]
    paused: Callable[[], AbstractContextManager[object]] = nullcontext
    """Stops its background work."""


class Turn(NamedTuple):
    cycle_seconds: list[float]
    seconds: float
    cpu_seconds: float


def _repeat(cycle: Cycle, go_on: Callable[[], bool]) -> list[float]:
    seconds: list[float] = []
    while go_on():
        began = time.perf_counter()
        cycle()
        seconds.append(time.perf_counter() - began)
    return seconds


def drive(service: Service, clients: int, go_on: Callable[[], bool]) -> Turn:
    """Each client has a thread, and repeats its cycle while `go_on()`."""
    cpu, began = service.cpu_seconds(), time.perf_counter()
    with ThreadPoolExecutor(clients) as threads:
        each = threads.map(lambda cycle: _repeat(cycle, go_on), service.cycles(clients))
        times = list(chain.from_iterable(each))
    return Turn(times, time.perf_counter() - began, service.cpu_seconds() - cpu)


def drive_for(seconds: float, service: Service, clients: int = 1) -> Turn:
    end = time.perf_counter() + seconds
    return drive(service, clients, lambda: time.perf_counter() < end)


def summary(name: str, *turns: Turn) -> Figures:
    times = np.concatenate([turn.cycle_seconds for turn in turns])
    return {
        f"{name}: cycles a second": len(times) / sum(turn.seconds for turn in turns),
        f"{name}: p50, ms": 1000 * float(np.median(times)),
        f"{name}: p99, ms": 1000 * float(np.quantile(times, 0.99)),
        f"{name}: slowest, ms": 1000 * float(times.max()),
        f"{name}: CPU a cycle, ms": 1000 * sum(turn.cpu_seconds for turn in turns) / len(times),
    }


def in_turns(services: Mapping[str, Service], clients: int, turns: int = TURNS) -> Figures:
    """Short turns, since a machine's speed can drift by a third within minutes."""

    def turn(service: Service) -> Turn:
        with ExitStack() as stack:
            for pause in {other.paused for other in services.values()} - {service.paused}:
                stack.enter_context(pause())
            return drive_for(TURN_SECONDS, service, clients)

    rounds = [list(map(turn, services.values())) for _ in range(turns)]
    load, figures = "1 client" if clients == 1 else f"{clients} clients", Figures()
    for name, its in zip(services, zip(*rounds, strict=True), strict=True):
        figures |= summary(f"{name}, {load}", *its)
    return figures


@contextmanager
def watched(
    figures: Figures, name: str, processes: Callable[[], Sequence[psutil.Process]]
) -> Iterator[None]:
    """Records the block's time, and the most memory that one of these processes held."""
    ended, peak = threading.Event(), 0

    def sample() -> None:
        nonlocal peak
        while True:
            with suppress(psutil.NoSuchProcess):
                peak = max([peak, *(process.memory_info().rss for process in processes())])
            if ended.wait(0.2):
                return

    sampler, began = threading.Thread(target=sample), time.perf_counter()
    sampler.start()
    try:
        yield
        figures[f"{name}, s"] = time.perf_counter() - began
    finally:
        ended.set()
        sampler.join()
    figures[f"{name}: peak memory, MB"] = peak / MEGABYTE
