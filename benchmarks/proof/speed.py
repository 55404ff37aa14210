"""The processor time of a verdict with the next item, beside that of a task with its answer."""

import time
from collections.abc import Callable

import numpy as np
from sqlalchemy import func, insert, select, update

from benchmarks.proof.in_service import Judge
from crowdwise.db import rows
from crowdwise.db.tables import Item, ItemState, Project
from crowdwise.evaluation.local_service import LocalService, throwaway_service
from crowdwise.schemas.annotators import AnnotatorCreate
from crowdwise.schemas.certificates import CertificateCreate
from crowdwise.schemas.items import ItemCreate
from crowdwise.schemas.projects import ProjectCreate
from crowdwise.services.proof import certificates, rounds

_FIRST = 1000


def measure(item_count: int) -> dict[str, float]:
    """On SQLite, without HTTP. Labels are written directly, and the retrains are left out."""
    with throwaway_service() as service:
        settings = ProjectCreate(name="Speed", classes=["a", "b"], budget="1000", retrain_every=0)
        project = service.create_project(settings).id
        _fill(service, project, item_count)
        invited = service.add_annotator(project, AnnotatorCreate(name="Ann", price="1"))
        annotator = service.with_token(invited.token)

        def task() -> None:
            annotator.answer(annotator.next_task(project).task.id, "a")

        def start() -> None:
            with service.database.write() as db:
                certificates.start(db, project, CertificateCreate(target=0.99))

        figures = {"a task, ms": 1000 * np.median([_seconds(task) for _ in range(100)])}
        figures["starting, s"] = _seconds(start)
        judge = Judge(service, project, 1, lambda _: "a")
        figures["a verdict before the draw, ms"] = _each_verdict(judge)
        figures["freezing and drawing, s"] = _seconds(
            lambda: rounds.advance(service.database, project)
        )
        judge = Judge(service, project, 1, lambda _: "a")
        figures["a verdict after it, ms"] = _each_verdict(judge)
        return figures


def _seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def _each_verdict(judge: Judge) -> float:
    times = []
    while judge.progress.item:
        times.append(_seconds(judge.step))
    return 1000 * float(np.median(times))


def _fill(service: LocalService, project: int, item_count: int) -> None:
    """Copies rows in SQL, which is several times as fast as an import."""
    service.add_items(project, (ItemCreate(id=str(n), text="An item") for n in range(_FIRST)))
    with service.database.write() as db:
        db.execute(update(ItemState).values(codes=(0,), confidence=0.999))
        have = _FIRST
        while (more := min(have, item_count - have)) > 0:
            for table, unique in (
                (Item.__table__, {"name": func.printf("%d", Item.id + have - 1)}),
                (ItemState.__table__, {"shuffle_key": func.abs(func.random()) / 2.0**63}),
            ):
                columns = {each.name: each for each in table.c} | {"id": table.c.id + have} | unique
                copies = select(*columns.values()).where(table.c.id <= more)
                db.execute(insert(table).from_select(list(columns), copies))
            have += more
        rows.change(db, Project, project, item_count=item_count)
