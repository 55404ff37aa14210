"""What an operator's tools ask: is it up, which part is not, and how is it doing."""

import time
from collections.abc import Iterator
from typing import Any, Literal

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.process_collector import ProcessCollector
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crowdwise.api.access import Store, bearer
from crowdwise.api.guard import GuardedRoute
from crowdwise.api.problems import documented
from crowdwise.db import disk
from crowdwise.db.database import Database
from crowdwise.db.tables import Project
from crowdwise.schemas.common import MILLIONTHS, Reply
from crowdwise.services.common import jobs, lapses, worker_heartbeat

_public = APIRouter(tags=["service"])
_guarded = APIRouter(tags=["service"], route_class=GuardedRoute)

_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)
_PROJECT_FIGURES: tuple[tuple[Any, str], ...] = (
    (Project.budget, "The most that the project may spend"),
    (Project.spent, "Money charged so far"),
    (lapses.RESERVED, "Money held for open tasks and audits"),
    (Project.answer_count, "Answers bought so far"),
)


class Readiness(Reply):
    database: Literal["up", "down"]
    broker: Literal["up", "down", "unused"]
    worker: Literal["up", "down", "unknown"]
    cause: str | None = None
    """Why the database is down, such as a full disk. Left out while it is up."""


@_public.get("/health", responses=documented(503))
def health(store: Store) -> dict[str, str]:
    """200 once requests can be served. Needs no token."""
    with store.read() as db:
        db.execute(select(1))
    return {"status": "ok"}


@_public.get("/ready", responses={503: {"model": Readiness}}, response_model_exclude_none=True)
def ready(request: Request, response: Response, store: Store) -> Readiness:
    """Each part's state. 503 only if the database is down or full: labelling needs no more."""
    broker = _broker_state(request.app.state.settings.broker_url)
    worker: Literal["up", "down", "unknown"]
    try:
        with store.read() as db:
            worker = "up" if worker_heartbeat.any_worker_alive(db) else "down"
        cause = disk.FULL if store.disk_is_full() else None
    except SQLAlchemyError as error:
        worker, cause = "unknown", store.why_unavailable(error)
    response.status_code = 503 if cause else 200
    return Readiness(database="down" if cause else "up", broker=broker, worker=worker, cause=cause)


def _broker_state(url: str | None) -> Literal["up", "down", "unused"]:
    if url is None:
        return "unused"
    # Here, so that the embedded server never loads Celery.
    from crowdwise.jobs import broker

    return "up" if broker.is_reachable(url) else "down"


@_guarded.get(
    "/metrics",
    response_class=Response,
    responses=documented(401, 403, 503),
    # One route must name the scheme, for the OpenAPI description to define it.
    dependencies=[Depends(bearer)],
)
def metrics(request: Request) -> Response:
    """For Prometheus."""
    return Response(generate_latest(request.app.state.metrics), media_type=CONTENT_TYPE_LATEST)


class _StoredFigures:
    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> Iterator[Metric]:
        columns = [column for column, _ in _PROJECT_FIGURES]
        with self._database.read() as db:
            projects = db.execute(select(Project.id, *columns).where(~Project.deleted)).all()
            working, waited = worker_heartbeat.any_worker_alive(db), jobs.longest_wait(db)
        yield GaugeMetricFamily("crowdwise_worker_up", "Whether a worker is running", working)
        meaning = "How long the oldest job that is due has waited to start"
        yield GaugeMetricFamily("crowdwise_job_wait_seconds", meaning, waited)
        for position, (column, meaning) in enumerate(_PROJECT_FIGURES, 1):
            name, unit = column.key, 1 if column is Project.answer_count else MILLIONTHS
            gauge = GaugeMetricFamily(f"crowdwise_project_{name}", meaning, labels=["project"])
            for project in projects:
                gauge.add_metric([str(project.id)], project[position] / unit)
            yield gauge


class _Timer:
    def __init__(self, app: ASGIApp, seconds: Histogram) -> None:
        self._app, self._seconds = app, seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began, status = time.perf_counter(), 500

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, noting)
        finally:
            # By name, since paths hold ids and would make a series each.
            if scope["type"] == "http":
                route = getattr(scope.get("route"), "name", None) or "other"
                self._seconds.labels(route, status).observe(time.perf_counter() - began)


def install(app: FastAPI) -> None:
    registry = app.state.metrics = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_StoredFigures(app.state.database))
    seconds = Histogram(
        "crowdwise_request_seconds",
        "Requests to this process",
        ["route", "status"],
        buckets=_BUCKETS,
        registry=registry,
    )
    app.add_middleware(_Timer, seconds=seconds)
    app.include_router(_public)
    app.include_router(_guarded)
