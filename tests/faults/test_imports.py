"""An import is all or nothing through kills and a full disk, with an annotator at work."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import count
from threading import Event
from types import SimpleNamespace

import pytest

from crowdwise.db.tables import Job
from crowdwise.jobs.runner import run_pending
from crowdwise.services.common import jobs, lookup
from crowdwise.services.money import invariants
from tests.support.api import Project, ok
from tests.support.files import import_file
from tests.support.imports import is_halfway, run_watched, start, stored
from tests.support.kills import killed_before_commit, skip_the_silence
from tests.support.servers import serve_in_thread

pytestmark = pytest.mark.slow
ROWS, BEFORE = 2500, 300
FILE = "id,text,annotator,label\n" + "".join(f"n{n},Text {n},vendor,ham\n" for n in range(ROWS))


@contextmanager
def at_work(annotator):
    """Gives the items that they answer meanwhile. Any reply but 200 fails the test."""
    answered, stop = [], Event()

    def work():
        while not stop.wait(0.05):
            if (reply := annotator.next())["status"] == "task":
                answered.append(ok(annotator.answer(reply["task"]))["item_id"])

    with ThreadPoolExecutor(1) as thread:
        working = thread.submit(work)
        try:
            yield answered
        finally:
            stop.set()
        working.result()


def assert_whole(project, job_id, answered=0):
    result = ok(project.get(f"/jobs/{job_id}"))["result"]
    assert (result["items"]["added"], result["answers"]["added"]) == (ROWS, ROWS)
    assert project.state("item_count") == (BEFORE + ROWS,)
    labels = project.export("labels")
    assert len(labels) == BEFORE + ROWS
    assert all(row["label"] for row in labels[BEFORE:])
    rows = stored(project.server.database, project.id)
    assert (rows["items"], rows["answers"]) == (BEFORE + ROWS, ROWS + answered)
    assert rows["import_steps"] == rows["upload_chunks"] == 0
    with project.server.database.snapshot() as db:
        assert not list(invariants.breaches(db, lookup.project(db, project.id)))


def test_it_is_added_once_however_often_its_worker_is_killed(new_project, server):
    project, database = new_project(items=BEFORE, budget="100000"), server.database
    job_id, kills_halfway = start(project, FILE), 0

    with at_work(project.hire()) as answered:
        # Each worker gets further than the last, until the point of no return.
        for commit in count(3, 2):
            halfway = is_halfway(database, job_id)
            if not halfway:
                assert project.state("item_count") == (BEFORE,)
                assert not any(name.startswith("n") for name in answered)
                project.rewrite(Job, job_id, attempts=0)
            kills_halfway += halfway
            if not killed_before_commit(database, 4 if halfway else commit):
                break
            # The commit that killed it may have come after the one that ended the job.
            if ok(project.get(f"/jobs/{job_id}"))["state"] == "succeeded":
                break

    assert answered
    assert kills_halfway
    assert_whole(project, job_id, len(answered))


def test_one_that_is_killed_on_its_last_attempt_leaves_nothing(new_project, server):
    project, database = new_project(items=BEFORE), server.database
    before, job_id = stored(database, project.id), start(project, FILE)
    assert killed_before_commit(database, 5)
    assert stored(database, project.id)["items"] > BEFORE

    project.rewrite(Job, job_id, attempts=jobs.MAX_ATTEMPTS)
    run_pending(database)

    assert "ended without finishing" in ok(project.get(f"/jobs/{job_id}"))["error"]
    assert stored(database, project.id) == before


@contextmanager
def no_room_for(database, table):
    """Each database gives its own error for a full disk, when these rows are added."""
    if database.is_sqlite:
        steps = [
            "CREATE TABLE filler (content)",
            f"CREATE TRIGGER no_room AFTER INSERT ON {table} "
            "BEGIN INSERT INTO filler VALUES (zeroblob(100000000)); END",
            "PRAGMA max_page_count = 20000",
        ]
        after = ["DROP TRIGGER no_room", "DROP TABLE filler", "PRAGMA max_page_count = 1073741823"]
    else:
        steps = [
            "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql "
            "AS 'BEGIN RAISE disk_full; END'",
            f"CREATE TRIGGER no_room AFTER INSERT ON {table} EXECUTE FUNCTION no_room()",
        ]
        after = ["DROP FUNCTION no_room CASCADE"]

    def run(statements):
        with database.write() as db:
            for each in statements:
                db.exec_driver_sql(each)

    run(steps)
    try:
        yield
    finally:
        run(after)


@pytest.mark.parametrize("halfway", [False, True])
def test_a_full_disk_leaves_nothing_or_else_holds_it_up(new_project, server, halfway):
    project, database = new_project(items=BEFORE), server.database
    before, job_id, filled = stored(database, project.id), start(project, FILE), []

    with ExitStack() as disk:

        def fill():
            begun = stored(database, project.id)["items"] > BEFORE
            if not filled and (is_halfway(database, job_id) if halfway else begun):
                filled.append(no_room_for(database, "item_states" if halfway else "import_steps"))
                disk.enter_context(filled[0])

        run_watched(database, fill)
        job = ok(project.get(f"/jobs/{job_id}"))

    assert "disk is full" in job["error"]
    if halfway:
        assert job["state"] == "running"
        skip_the_silence(database)
        run_pending(database)
        assert_whole(project, job_id)
    else:
        assert (job["state"], stored(database, project.id)) == ("failed", before)


def test_sqlite_stops_while_it_still_has_room_to_clear_up(http, tmp_path, monkeypatch):
    monkeypatch.setattr("crowdwise.db.disk.disk_usage", lambda _: SimpleNamespace(free=2**20))
    with serve_in_thread(f"sqlite:///{tmp_path / 'crowdwise.sqlite3'}") as server:
        project = Project(http, server)

        assert "too full for this file" in import_file(project, FILE)["error"]
        assert not any(stored(server.database, project.id).values())
        assert import_file(project, "id,text\na,Hello\n")["state"] == "succeeded"
