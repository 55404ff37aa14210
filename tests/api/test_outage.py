from sqlalchemy import text

from crowdwise.db import tables
from tests.support.api import Project, ok, refused
from tests.support.servers import serve_in_thread


def test_lost_connections_give_a_503_and_then_heal(new_postgres_url, http):
    with serve_in_thread(new_postgres_url()) as server:
        project = Project(http, server)
        with server.database.read() as db:
            ok(project.get())
            others = "datname = current_database() AND pid <> pg_backend_pid()"
            db.execute(
                text(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")
            )
            assert refused(project.get(), 503, "database is unavailable")
        assert ok(project.get())["id"] == project.id


def test_a_crash_has_a_detail_like_any_other_error(project):
    project.rewrite(tables.Project, project.id, strategy="unheard-of")
    try:
        response = project.send("GET", headers={"Connection": "close"})
    finally:
        project.rewrite(tables.Project, project.id, strategy="auto")
    assert refused(response, 500, "log")
