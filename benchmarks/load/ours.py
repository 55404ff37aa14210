"""What is measured of crowdwise, for each kind of workload."""

import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import httpx2

from benchmarks.load.measuring import (
    CLIENTS,
    MEGABYTE,
    Connection,
    Figures,
    Service,
    drive_for,
    in_turns,
    summary,
    watched,
)
from benchmarks.load.project import Project, started
from benchmarks.load.workload import Workload
from crowdwise.schemas.items import BulkAction
from crowdwise.schemas.projects import ProjectUpdate

Peers = Mapping[str, Service]

# Enough for the annotator who works during the import of a million.
_FIRST_ITEMS = 10_000
_WARM_UP_SECONDS = 5


def measure(database: str, workload: Workload, files: Path, folder: Path, peers: Peers) -> Figures:
    with started(database, workload, folder) as project:
        _fill(project, files)
        _work(project, peers)
        _retrain_without_encoding(project)
        _export(project, "export")
        with project.at_work("export"):
            _export(project, "export beside a client")
        _work_unpaced(project, peers)
        _restart(project)
        if project.deployment.cluster:
            _go_without_redis_and_postgresql(project)
        return project.figures


def measure_width(
    database: str, workload: Workload, files: Path, folder: Path, peers: Peers
) -> Figures:
    with started(database, workload, folder) as project:
        _fill(project, files)
        drive_for(_WARM_UP_SECONDS, project.service(), CLIENTS)
        for clients in (1, CLIENTS):
            project.figures |= in_turns({"crowdwise": project.service(), **peers}, clients, turns=3)
        _retrain_without_encoding(project)
        return project.figures


def measure_size(
    database: str, workload: Workload, files: Path, folder: Path, peers: Peers
) -> Figures:
    replace(workload, items=_FIRST_ITEMS).write(folder, first_id=workload.items)
    with started(database, workload, folder) as project:
        project.add(folder / "items.csv")
        project.wait_for_a_new_plan()
        with project.at_work("import of items"), project.timed("import of items"):
            project.add(files / "items.csv")
        with project.at_work("retrain"), project.timed("retrain"):
            project.wait_for_a_new_plan()
        return project.figures


def measure_changes(
    database: str, workload: Workload, files: Path, folder: Path, peers: Peers
) -> Figures:
    """Those that rewrite every item under the project's lock."""
    everything = BulkAction(action="prioritise", priority=1, where={})
    with started(database, workload, folder) as project:
        _fill(project, files)
        with project.at_work("adding of a class"):
            project.manager.add_class(project.id, "spare")
        with project.at_work("merge of classes"):
            project.manager.merge_classes(project.id, "spare", workload.classes[0])
        with project.at_work("change of every priority"):
            project.manager.act_on_items(project.id, everything)
        return project.figures


def _fill(project: Project, files: Path) -> None:
    for kind in ("items", "answers"):
        with project.timed(f"import of {kind}"):
            project.add(files / f"{kind}.csv")
        with project.timed(f"retrain after the {kind}"):
            project.wait_for_a_new_plan()


def _work(project: Project, peers: Peers) -> None:
    deployment, services = project.deployment, {"crowdwise": project.service(), **peers}
    drive_for(_WARM_UP_SECONDS, project.service(), CLIENTS)
    project.figures |= in_turns(services, 1)
    if deployment.cluster:
        second = deployment.add_server()
        drive_for(1, project.service(second), CLIENTS)
        services["two API processes"] = project.service(deployment.url, second)
    project.figures |= in_turns(services, CLIENTS)


def _retrain_without_encoding(project: Project) -> None:
    """Encoding every text would take half an hour, and is done only once."""
    settings = ProjectUpdate(text_encoder="tfidf", retrain_every=0)
    project.manager.update_project(project.id, settings)
    project.retrain()
    with project.timed("retrain with tfidf, alone"):
        project.retrain()
    project.figures["API memory, MB"] = project.deployment.api.memory_info().rss / MEGABYTE


def _work_unpaced(project: Project, peers: Peers) -> None:
    """Serving whoever asks, with no retrain running."""
    project.manager.update_project(project.id, ProjectUpdate(routing="open"))
    services = {"crowdwise": project.service(), **peers}
    for clients in (1, CLIENTS):
        found = in_turns(services, clients, turns=3)
        project.figures |= {f"unpaced: {name}": value for name, value in found.items()}


def _export(project: Project, name: str) -> None:
    deployment = project.deployment
    address = f"{deployment.url}{project.path}/export/labels"
    headers = {"Authorization": f"Bearer {deployment.token}"}
    with (
        watched(project.figures, name, lambda: [deployment.api]),
        httpx2.stream("GET", address, headers=headers, timeout=600, trust_env=False) as file,
    ):
        lines = sum(chunk.count(b"\n") for chunk in file.iter_bytes())
    if lines != project.workload.items + 1:
        raise RuntimeError(f"the export has {lines} lines")


def _restart(project: Project) -> None:
    project.deployment.stop_servers()
    began = time.perf_counter()
    project.deployment.start_server()
    project.cycle(project.deployment.url)()
    project.figures["start to first task and answer, s"] = time.perf_counter() - began


def _go_without_redis_and_postgresql(project: Project) -> None:
    deployment = project.deployment
    drive_for(2, project.service())
    project.figures |= summary("Redis up", drive_for(3, project.service()))
    deployment.stop_redis()
    # So that requests do have news for the broker.
    project.manager.update_project(project.id, ProjectUpdate(retrain_every=20))
    project.figures |= summary("Redis down", drive_for(3, project.service()))

    deployment.cluster.stop()
    seconds, connection = [], Connection(deployment.url, f"Bearer {project.tokens[0]}")
    for _ in range(20):
        began = time.perf_counter()
        connection.call("POST", f"{project.path}/next-task", status=503)
        seconds.append(time.perf_counter() - began)
    project.figures["PostgreSQL down: slowest 503, ms"] = 1000 * max(seconds)
