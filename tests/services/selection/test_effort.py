"""Requests read a few rows by index, however many items the project has."""

import sqlite3
from contextlib import nullcontext
from functools import partial
from types import SimpleNamespace

import pytest
from sqlalchemy import text

from crowdwise.db import rows
from crowdwise.db.tables import Base, Job, Task
from crowdwise.formats.importing.picture_archive import unpack
from crowdwise.jobs.import_staging import Staging
from crowdwise.schemas.imports import ImportOptions
from crowdwise.schemas.items import ItemCreate
from crowdwise.services.common import lookup
from crowdwise.services.projects import items, labels
from crowdwise.services.selection import candidates
from crowdwise.services.transfer import imports
from crowdwise.services.work import routing, tasks
from tests.support.api import Project, ok
from tests.support.effort import effort, statements
from tests.support.servers import serve_in_thread

ITEMS = 3000
# A scan of the items or the answers costs at least one unit a row.
FEW = ITEMS // 3


@pytest.fixture(scope="module")
def large(new_database_url, http):
    with serve_in_thread(new_database_url()) as server:
        Project(http, server, items=12).hire().work()
        # Statistics from when the tables were small are the planner's worst case.
        if not server.database.is_sqlite:
            with server.database.write() as db:
                db.execute(text("ANALYZE"))
                for table in Base.metadata.tables:
                    db.execute(text(f"ALTER TABLE {table} SET (autovacuum_enabled = false)"))
        project = Project(http, server, items=ITEMS)
        ok(project.bring(*((str(n), "vendor", "ham") for n in range(ITEMS * 2 // 3))), 201)
        project.lapse(task := project.hire().take())
        ok(project.send("DELETE", f"annotators/{task['annotator_id']}"))
        with server.database.write() as db:
            lapsed = rows.as_dict(rows.load(db, Task, task["id"]))
            del lapsed["id"]
            rows.create_many(db, Task, [lapsed | {"item_id": n} for n in range(13, ITEMS)])
        yield project


def usual(efforts):
    # PostgreSQL's first scan of an index steps over dead entries, and marks them for the next.
    return max(efforts[2:])


@pytest.mark.parametrize("strategy", ["auto", "majority-3"])
@pytest.mark.parametrize("who_asks", ["annotator", "manager"])
def test_tasks_are_given_and_answered_without_a_scan(large, strategy, who_asks):
    ok(large.patch(strategy=strategy, budget="1000"))
    annotator, asking, answering = large.hire(), [], []
    pull = partial(routing.pull, annotator_id=annotator.id)
    ask = pull if who_asks == "annotator" else routing.assign

    # Enough rounds for PostgreSQL to move from fresh plans to its cached ones.
    with large.server.database.write() as db:
        for _ in range(12):
            reply, spent = effort(db, ask, large.id)
            asking.append(spent)
            answering.append(effort(db, tasks.answer, reply.task.id, annotator.id, "ham")[1])
    ok(large.send("DELETE", annotator.path))

    assert usual(asking) < FEW
    assert usual(answering) < FEW


def test_checks_are_chosen_without_a_scan_of_the_gold(large, http):
    gold = [{"id": f"gold-{n}", "gold": "spam"} for n in range(ITEMS)]
    project = Project(http, large.server, items=[*gold, *({"id": str(n)} for n in range(99))])
    annotator, asking, checked = project.hire("0.01"), [], 0
    with large.server.database.write() as db:
        for _ in range(60):
            reply, spent = effort(db, routing.pull, project.id, annotator.id)
            asking.append(spent)
            checked += reply.task.item.id.startswith("gold")
            tasks.answer(db, reply.task.id, annotator.id, "ham")

    assert checked > 12
    assert usual(asking) < FEW


def cycle(db, project_id, annotator_id):
    task = routing.pull(db, project_id, annotator_id).task
    return tasks.answer(db, task.id, annotator_id, "ham")


@pytest.mark.parametrize("analysed", [False, True])
def test_plans_made_for_the_first_tasks_still_serve_after_thousands(
    new_database_url, http, analysed
):
    with serve_in_thread(new_database_url()) as server:
        project = Project(http, server, items=ITEMS, routing="best", budget="100000")
        ok(project.bring(*((str(n), "vendor", "ham") for n in range(ITEMS * 2 // 3))), 201)
        crowd = [project.hire() for _ in range(3)]

        with server.database.write() as db:
            if analysed:
                db.execute(text("ANALYZE"))
            for annotator in crowd * 12:
                last = cycle(db, project.id, annotator.id)
            lapsed = rows.as_dict(rows.load(db, Task, last.task_id)) | {"state": "expired"}
            del lapsed["id"]
            rows.create_many(db, Task, [lapsed | {"item_id": n} for n in range(1, ITEMS)])
            efforts = [effort(db, cycle, project.id, annotator.id)[1] for _ in range(8)]

    assert usual(efforts) < 2 * FEW


def under_way(project):
    annotator = project.hire()
    for _ in range(12):
        annotator.label()
    project.retrain()
    annotator.label()
    return annotator


@pytest.mark.parametrize("rule", ["open", "best"])
def test_a_task_and_its_answer_take_few_statements(new_project, server, rule):
    project = new_project(items=200, routing=rule, budget="100000")
    annotator = under_way(project)

    with server.database.write() as db:
        db.execute(text("SELECT 1"))
        reply, asking = statements(db, routing.pull, project.id, annotator.id)
        _, answering = statements(db, tasks.answer, reply.task.id, annotator.id, "ham")

    assert (asking, answering) == ((8, 10) if server.database.is_sqlite else (5, 5))


@pytest.mark.parametrize("who_asks", ["annotator", "manager"])
def test_sqlite_compiles_no_statement_again(tmp_path, http, who_asks):
    with serve_in_thread(f"sqlite:///{tmp_path / 'compiled.sqlite3'}") as server:
        project = Project(http, server, items=200, routing="best", budget="100000")
        annotator, compiled = under_way(project), []
        pull = partial(routing.pull, annotator_id=annotator.id)
        with server.database.write() as db:
            # SQLite asks this about each column, and only while it compiles.
            db.connection.driver_connection.set_authorizer(
                lambda _, table, *rest: compiled.append(table) or sqlite3.SQLITE_OK
            )
            for _ in range(3):
                compiled.clear()
                reply = (pull if who_asks == "annotator" else routing.assign)(db, project.id)
                tasks.answer(db, reply.task.id, annotator.id, "ham")
            assert set(compiled) == set()


@pytest.mark.parametrize("kind", ["short list", "long list", "answered most"])
def test_pulls_that_most_items_are_closed_to_do_not_scan(large, kind):
    ok(large.patch(strategy="auto", budget="1000"))
    annotator = large.hire(name="vendor") if kind == "answered most" else large.hire()
    if kind != "answered most":
        step = 100 if kind == "short list" else 2
        ok(large.limit(annotator, [str(n) for n in range(0, ITEMS, step)]))
    asking = []
    with large.server.database.write() as db:
        for _ in range(12):
            reply, spent = effort(db, routing.pull, large.id, annotator.id)
            asking.append(spent)
            tasks.answer(db, reply.task.id, annotator.id, "ham")
    ok(large.send("DELETE", annotator.path))

    assert usual(asking) < 2 * FEW


def test_adding_items_does_not_read_those_already_there(large):
    with large.server.database.write() as db:
        batches = [[ItemCreate(id=f"new-{n}-{k}") for k in range(3)] for n in range(12)]
        assert usual([effort(db, items.add, large.id, batch)[1] for batch in batches]) < FEW


@pytest.mark.parametrize(
    "table", ["id,text\nfile-{0},Hello\n", "item,annotator,label\n{0},other,ham\n"]
)
def test_importing_a_file_does_not_read_what_is_already_there(large, table, tmp_path):
    efforts, silent = [], lambda _: None

    def add(db, job, delivery):
        # One transaction stands for all of the job's, so that their effort can be summed.
        database = SimpleNamespace(
            **dict.fromkeys(["read", "snapshot", "write"], lambda: nullcontext(db))
        )
        imports.begin(db, large.id, job.id)
        staging = Staging(database, job, lookup.project(db, large.id), delivery, silent)
        imports.commit(db, large.id, job, staging.stage("refuse"))
        while imports.take_step(db, large.id, job):
            pass

    with large.server.database.write() as db:
        for number in range(12):
            (tmp_path / "rows").write_text(table.format(number))
            fields = {"project_id": large.id, "kind": "import", "arguments": {"name": "rows.csv"}}
            job = rows.load(db, Job, rows.create(db, Job, state="running", **fields))
            with unpack(tmp_path / "rows", "rows.csv", ImportOptions(), None, silent) as found:
                efforts.append(effort(db, add, job, found)[1])
    assert usual(efforts) < FEW


@pytest.mark.parametrize(
    ("service", "arguments"),
    [
        (labels.detail, ["2999"]),
        (labels.page, [rows.Window(cursor=ITEMS // 2, limit=10)]),
        (candidates.any_settled, []),
    ],
)
def test_a_few_items_are_read_without_a_scan(large, service, arguments):
    with large.server.database.read() as db:
        assert usual([effort(db, service, large.id, *arguments)[1] for _ in range(12)]) < FEW


# Last, since the statistics stay.
@pytest.mark.parametrize("table", ["item_states", "items", "tasks", "answers"])
def test_statistics_that_are_fresh_for_only_some_tables_bring_no_scan(large, table):
    ok(large.patch(strategy="auto", budget="1000"))
    annotator = large.hire()
    with large.server.database.write() as db:
        db.execute(text(f"ANALYZE {table}"))
        efforts = [effort(db, cycle, large.id, annotator.id)[1] for _ in range(12)]
    ok(large.send("DELETE", annotator.path))

    assert usual(efforts) < 2 * FEW
