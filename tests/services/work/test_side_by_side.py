"""Two transactions of one project on PostgreSQL, one of them held open while the other runs."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from sqlalchemy import func, select, text
from sqlalchemy.exc import IntegrityError

from crowdwise.db import locks
from crowdwise.db.tables import ItemState, Job
from crowdwise.db.tables import Project as ProjectRow
from crowdwise.services.common import events
from crowdwise.services.work import routing, side_by_side, tasks
from tests.support.api import Project, ok
from tests.support.books import check_books
from tests.support.postgres import wait_for_a_waiter
from tests.support.servers import serve_in_thread


@pytest.fixture(scope="module")
def server(new_postgres_url):
    with serve_in_thread(new_postgres_url()) as server:
        yield server


@contextmanager
def under_way(project, annotator):
    with (
        project.server.database.write(locks.sharing(project.id, [annotator.id])) as db,
        side_by_side.working(db, project.id),
    ):
        yield db


def test_a_task_and_its_answer_pass_one_that_is_under_way(http, server):
    project = Project(http, server, items=2, strategy="majority-3", retrain_every=0)
    slow, quick = project.hire(), project.hire()

    with under_way(project, slow) as db:
        held = routing.pull(db, project.id, slow.id).task
        answered = quick.label()

    assert answered["item_id"] != held.item.id
    assert project.state("spent", "reserved") == ("1.00", "1.00")
    check_books(project)


def test_nobody_hears_that_no_work_is_left_because_an_item_is_claimed(http, server):
    project = Project(http, server, items=1, strategy="majority-3", retrain_every=0)
    slow, other = project.hire(), project.hire()

    with ThreadPoolExecutor(1) as thread, under_way(project, slow) as db:
        routing.pull(db, project.id, slow.id)
        heard = thread.submit(other.hears)
        wait_for_a_waiter(db)

    assert heard.result() == "task"
    check_books(project)


def test_the_constraint_refuses_the_later_of_two_that_reserve_the_last_money(http, server):
    project = Project(http, server, items=9, budget="1", strategy="majority-3", retrain_every=0)
    slow, quick = project.hire(), project.hire()

    def both_ask():
        with under_way(project, slow) as db:
            routing.pull(db, project.id, slow.id)
            quick.take()

    with pytest.raises(IntegrityError, match="budget"):
        both_ask()
    assert [task["annotator_id"] for task in project.listed("tasks")] == [quick.id]
    check_books(project)


def test_a_manager_waits_for_tasks_under_way_and_then_sees_them(http, server):
    project = Project(http, server, items=2, retrain_every=0)
    annotator = project.hire()

    with ThreadPoolExecutor(1) as thread, under_way(project, annotator) as db:
        routing.pull(db, project.id, annotator.id)
        lowered = thread.submit(project.patch, budget="0.5")
        wait_for_a_waiter(db)

    assert lowered.result().status_code == 409


def test_a_rollback_keeps_the_prepared_statements(http, server):
    project = Project(http, server, items=1, retrain_every=0)
    annotator, prepared = project.hire(), text("SELECT count(*) FROM pg_prepared_statements")
    with server.database.write() as db:
        for _ in range(9):
            routing.pull(db, project.id, annotator.id)
        before = db.scalar(prepared)
        db.rollback()
    # The pool gives the same connection again.
    with server.database.write() as db:
        assert db.scalar(prepared) >= before > 0


def test_an_answer_that_is_overtaken_counts_as_the_later_one(http, server):
    project = Project(http, server, items=2, budget="2", retrain_every=0, routing="open")
    hook = {"url": "http://127.0.0.1:9/", "events": ["budget.threshold"], "thresholds": [50, 100]}
    ok(project.post("webhooks", **hook), 201)
    slow, quick = project.hire(), project.hire()
    ok(project.patch(max_answers_per_item=1))
    late, early = slow.take(), quick.take()

    with under_way(project, slow) as db:
        tasks.answer(db, late["id"], slow.id, "ham")
        ok(quick.answer(early))

    with server.database.read() as db:
        told = db.scalars(select(Job.arguments).filter_by(project_id=project.id, kind=events.KIND))
        assert sorted(each["message"]["data"]["threshold"] for each in told) == [50, 100]
        # A retrain that began between the two commits has seen one revision less.
        newest = select(func.max(ItemState.revision)).filter_by(project_id=project.id)
        assert db.scalar(newest) == db.scalar(select(ProjectRow.revision).filter_by(id=project.id))
    check_books(project)
