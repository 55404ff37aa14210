"""What the shortcuts in docs/explanation/speed.md save, and what they cost.

    python -m benchmarks.shortcuts --data DIR

DIR holds crowd/. It needs PostgreSQL's programs.
"""

import argparse
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, nullcontext
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
from sqlalchemy import Connection, text

from crowdwise.core.arrays import Floats
from crowdwise.db import database, migrate, rows
from crowdwise.db.prepared import Prepared, Write
from crowdwise.db.tables import Base, Task
from crowdwise.evaluation import runner
from crowdwise.evaluation.experiments import RECORDED_SETS
from crowdwise.evaluation.local_service import LocalService
from crowdwise.evaluation.report import mean_and_error
from crowdwise.learning import bayesian_training
from crowdwise.schemas.annotators import AnnotatorCreate
from crowdwise.schemas.answers import ImportedAnswer
from crowdwise.schemas.items import ItemCreate
from crowdwise.schemas.projects import ProjectCreate
from crowdwise.schemas.tasks import TaskOffered
from crowdwise.services.work import routing, tasks
from tests.support.effort import effort
from tests.support.postgres import private_postgres

ITEMS, LATER_TASKS = 4000, 12_000


class Project:
    """Half of its items have an imported answer, and three simulated annotators take turns."""

    def __init__(self, store: database.Database) -> None:
        migrate.upgrade(store)
        if not store.is_sqlite:
            with store.write() as db:
                for table in Base.metadata.tables:
                    db.execute(text(f"ALTER TABLE {table} SET (autovacuum_enabled = false)"))
        service = LocalService(store)
        settings = ProjectCreate(name="Load", classes=["a", "b"], budget="100000", retrain_every=0)
        self.id = service.create_project(settings).id
        names = list(map(str, range(ITEMS)))
        service.add_items(self.id, (ItemCreate(id=name) for name in names))
        earlier = (ImportedAnswer(item_id=name, annotator="old", label="a") for name in names[::2])
        service.import_answers(self.id, earlier)
        hired = (AnnotatorCreate(name=f"simulated-{n}", price="1") for n in range(3))
        self._turns = cycle([service.add_annotator(self.id, each).id for each in hired])
        service.wait_for_job(service.retrain(self.id).id)

    def cycle(self, db: Connection) -> int:
        reply = routing.pull(db, self.id, annotator := next(self._turns))
        assert isinstance(reply, TaskOffered)
        tasks.answer(db, reply.task.id, annotator, "a")
        return reply.task.id


def _run(prepared: Prepared[Any], db: Connection, /, *beside: Write, **values: Any) -> Any:
    for write in beside:
        write.run(db)
    return db.execute(prepared._statement, values)


def _every(*arguments: Any, **values: Any) -> Any:
    return _run(*arguments, **values).all()


def plain_over_prepared(url: str) -> float:
    """This process's CPU for 600 cycles each way, in turns of 20."""
    seconds = np.zeros((31, 2))
    with closing(database.Database(url)) as store:
        project = Project(store)
        for turn, plain in np.ndindex(seconds.shape):
            with patch.multiple(Prepared, run=_run, every=_every) if plain else nullcontext():
                began = time.process_time()
                for _ in range(20):
                    with store.write() as db:
                        project.cycle(db)
                seconds[turn, plain] = time.process_time() - began
    # The first turn compiles the statements.
    prepared, through_sqlalchemy = seconds[1:].sum(axis=0)
    return float(through_sqlalchemy / prepared)


def rows_read(url: str, ruled_out: Sequence[str], *, analysed: bool) -> int:
    """By the worst of 10 cycles, once the tasks have outgrown statistics and cached plans."""
    planning = (*(f"enable_{plan} = off" for plan in ruled_out), "jit = off")
    with closing(database.Database(url)) as store:
        project = Project(store)
        with patch.object(database, "_PLANNING", planning), store.write() as db:
            db.execute(text("DISCARD PLANS"))
            if analysed:
                db.execute(text("ANALYZE"))
            last = [project.cycle(db) for _ in range(36)][-1]
            lapsed = rows.as_dict(rows.load(db, Task, last)) | {"state": "expired"}
            del lapsed["id"]
            later = [lapsed | {"item_id": 1 + n % ITEMS} for n in range(LATER_TASKS)]
            rows.create_many(db, Task, later)
            # The first scan of an index steps over dead entries, and marks them for the next.
            return max([effort(db, project.cycle)[1] for _ in range(12)][2:])


def plans() -> Iterator[tuple[str, Sequence[str]]]:
    usual = database._PLANS_RULED_OUT
    yield "as it is", usual
    yield from ((f"{plan} allowed", [p for p in usual if p != plan]) for plan in usual)
    yield "hashjoin and material ruled out too", (*usual, "hashjoin", "material")


def accuracy(data: Path, many_answers: int) -> Floats:
    """Of three random answers an item, by crowd and seed."""

    def of(name: str, seed: int) -> float:
        trial = runner.Trial("c-3", name, "auto, fixed overlap", seed)
        return runner.run_one(data, trial)[1].measures["accuracy"]

    with patch.object(bayesian_training, "MANY_ANSWERS", many_answers):
        return np.array([[of(name, seed) for seed in range(5)] for name in RECORDED_SETS])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    runner.prepare_process()
    with TemporaryDirectory() as folder, private_postgres() as cluster:
        for url in (f"sqlite:///{folder}/load.sqlite3", cluster.new_database()):
            print(f"Plain SQLAlchemy, {url.split(':')[0]}: {plain_over_prepared(url):.2f} times")
        print("Rows read | with no statistics | with those from after the import")
        for name, ruled_out in plans():
            read = [
                rows_read(cluster.new_database(), ruled_out, analysed=each)
                for each in (False, True)
            ]
            print(name, *(f"{count:,}" for count in read), sep=" | ", flush=True)
    full, brief = accuracy(data, bayesian_training.MANY_ANSWERS), accuracy(data, 0)
    for name, whole, cut in zip(RECORDED_SETS, full, brief, strict=True):
        print(f"{name}: {mean_and_error(whole, 1)}, and {mean_and_error(cut, 1)} if brief")
    print(f"Mean: {full.mean():.1f}, and {brief.mean():.1f} if brief")
