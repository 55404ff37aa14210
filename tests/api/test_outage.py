import fcntl
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy.exc import DBAPIError

from crowdwise.db import database, tables
from crowdwise.db.database import Database
from crowdwise.services.common import lookup
from tests.support.api import Project, refused
from tests.support.postgres import private_postgres
from tests.support.processes import wait_until
from tests.support.servers import serve_in_thread


@pytest.mark.slow
def test_no_request_fails_once_postgresql_is_back(http):
    with private_postgres() as cluster, serve_in_thread(cluster.new_database()) as server:
        project = Project(http, server, items=1)
        annotator = project.hire()
        cluster.stop()
        cluster.start()
        assert annotator.hears() == "task"

        cluster.stop()
        assert refused(project.get(), 503, "database is unavailable")
        cluster.start()
        assert annotator.work() == ["0"]


@pytest.mark.parametrize(("query", "milliseconds"), [("", "10000"), ("?tcp_user_timeout=99", "99")])
def test_a_connection_gives_up_on_a_silent_machine_as_soon_as_its_url_says(
    new_postgres_url, query, milliseconds
):
    with closing(Database(new_postgres_url() + query)) as opened, opened.read() as db:
        settings = db.connection.driver_connection.info.get_parameters()
    assert settings["tcp_user_timeout"] == milliseconds


def test_a_writer_that_freezes_loses_its_lock(new_postgres_url, http, monkeypatch):
    url = new_postgres_url()
    with serve_in_thread(url) as server, closing(Database(url)) as frozen:
        annotator = Project(http, server, items=1).hire()
        monkeypatch.setattr(database, "STALL_SECONDS", 0.2)

        with pytest.raises(DBAPIError), frozen.write() as db:
            lookup.project(db, 1, lock=True)
            # The server shares this process, and its own transactions need the usual time.
            monkeypatch.undo()
            assert annotator.hears() == "task"


def test_a_locked_project_leaves_the_server_free_for_others(new_postgres_url, http):
    with serve_in_thread(new_postgres_url()) as server, ThreadPoolExecutor(50) as threads:
        locked, other = Project(http, server, items=1), Project(http, server, items=1)
        held_up, free = locked.hire(), other.hire()
        with server.database.write() as db:
            lookup.project(db, locked.id, lock=True)
            # More than the server has threads or connections.
            waiting = [threads.submit(held_up.hears) for _ in range(50)]
            for _ in range(20):
                assert free.hears() == "task"
            assert not any(each.done() for each in waiting)
        assert {each.result() for each in waiting} == {"task"}


def test_a_busy_sqlite_writer_lets_a_waiting_one_in(tmp_path):
    url, order = f"sqlite:///{tmp_path / 'shared.sqlite3'}", []
    with closing(Database(url)) as busy, closing(Database(url)) as waiting:

        def write(writer):
            with writer.write():
                order.append(writer)

        def someone_is_in_line():
            with (tmp_path / "shared.sqlite3-turn").open() as turn:
                try:
                    fcntl.flock(turn, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    return True

        with ThreadPoolExecutor(1) as thread:
            with busy.write():
                thread.submit(write, waiting)
                wait_until(someone_is_in_line, "the other writer to queue")
            write(busy)
    assert order == [waiting, busy]


def test_a_crash_has_a_detail_like_any_other_error(project):
    project.rewrite(tables.Project, project.id, strategy="unheard-of")
    try:
        response = project.send("GET", headers={"Connection": "close"})
    finally:
        project.rewrite(tables.Project, project.id, strategy="auto")
    assert refused(response, 500, "log")
