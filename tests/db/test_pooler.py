"""Through a real PgBouncer, in transaction mode."""

from contextlib import closing

import psycopg
from sqlalchemy import text

from crowdwise.db.database import Database
from tests.support.api import Project, at_once, ok
from tests.support.books import check_books
from tests.support.files import import_file, restored
from tests.support.postgres import behind_pgbouncer
from tests.support.servers import serve_in_thread


def test_a_project_goes_from_its_import_to_its_deletion(new_postgres_url, http):
    file = "id,text\n" + "".join(f"{n},mail number {n}\n" for n in range(40))
    with behind_pgbouncer(new_postgres_url()) as url, serve_in_thread(url) as server:
        project = Project(http, server, strategy="majority-1")
        assert import_file(project, file)["state"] == "succeeded"
        at_once(project.hire().work for _ in range(4))
        project.retrain()
        assert len(project.export("answers")) == 40
        assert len(ok(project.get("label-changes", limit=100))["results"]) == 40
        check_books(restored(project))
        job = ok(project.send("DELETE"), 202)
        project.run_jobs()
        assert ok(project.get(f"/jobs/{job['id']}"))["state"] == "succeeded"

        left_behind = (
            "SELECT name FROM pg_settings WHERE source = 'session' AND name <> 'application_name' "
            "UNION SELECT name FROM pg_prepared_statements "
            "UNION SELECT relname FROM pg_class WHERE relpersistence = 't' "
            "UNION SELECT locktype FROM pg_locks WHERE locktype = 'advisory'"
        )
        with psycopg.connect(url, autocommit=True, prepare_threshold=None) as other_program:
            assert not any(other_program.execute(left_behind).fetchall() for _ in range(10))


def test_settings_hold_either_way_and_statements_are_prepared_where_they_can_be(new_postgres_url):
    def seen(url):
        with closing(Database(url)) as database, database.write() as db:
            limit = db.scalar(text("SHOW idle_in_transaction_session_timeout"))
            for _ in range(10):
                prepared = db.scalar(text("SELECT count(*) FROM pg_prepared_statements"))
        return limit, prepared

    direct = new_postgres_url()
    with behind_pgbouncer(direct) as pooled:
        assert (seen(direct), seen(pooled)) == (("30s", 1), ("30s", 0))
