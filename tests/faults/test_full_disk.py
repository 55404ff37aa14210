"""On a real disk that is full: a small tmpfs, which only some users may mount."""

import re
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from random import Random

import pytest

from crowdwise.db import tables
from crowdwise.jobs.runner import run_next
from tests.support.api import Project, ago, ok, refused
from tests.support.books import check_books
from tests.support.files import import_file, upload
from tests.support.postgres import private_postgres
from tests.support.servers import serve_in_thread

pytestmark = pytest.mark.slow

FILE = "id,text\n" + "".join(f"mail-{n},{Random(n).randbytes(250).hex()}\n" for n in range(8000))


@pytest.fixture
def disk():
    with tempfile.TemporaryDirectory(prefix="crowdwise-disk-") as folder:
        mount = ["mount", "-t", "tmpfs", "-o", "size=48m", "tmpfs", folder]
        if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
            pytest.skip("this user may not mount a tmpfs")
        yield Path(folder)
        subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.fixture(params=["sqlite", "postgresql"])
def project(request, disk, http):
    with ExitStack() as stack:
        url = f"sqlite:///{disk / 'crowdwise.sqlite3'}"
        if request.param == "postgresql":
            # Only the tables: with no room for its log, PostgreSQL stops.
            url = stack.enter_context(private_postgres()).new_database(tables_in=disk / "tables")
        yield Project(http, stack.enter_context(serve_in_thread(url)), items=1)


@contextmanager
def filled(disk, but_for=0):
    with (disk / "ballast").open("wb", buffering=0) as ballast:
        with suppress(OSError):
            while True:
                ballast.write(bytes(1 << 20))
        ballast.truncate(ballast.tell() - but_for)
    yield
    (disk / "ballast").unlink()


def test_the_cause_is_named_and_all_goes_on_once_there_is_room(project, disk, http, monkeypatch):
    monkeypatch.setattr("crowdwise.jobs.runner._RECORDING_TRIES", 1)
    path = f"/jobs/{ok(upload(project, 'imports', FILE), 202)['id']}"

    with filled(disk):
        ready = ok(http.get(f"{project.url}/ready"), 503)
        assert ready["database"] == "down" and "disk is full" in ready["cause"]
        assert "disk is full" in ok(project.get(path))["warning"]
        assert refused(upload(project, "imports", FILE * 3), 503, "disk is full")
        assert project.state("item_count") == (1,)

    with filled(disk, but_for=1 << 20):
        run_next(project.server.database)
        job = ok(project.get(path))
        assert re.search("disk is (too )?full", job["error"] or job["warning"])

    assert ok(http.get(f"{project.url}/ready"))["database"] == "up"
    project.rewrite(tables.Job, job["id"], heartbeat_at=ago(60))
    assert import_file(project, FILE)["state"] == "succeeded"
    assert project.state("item_count") == (8001,)
    project.hire().label()
    check_books(project)


def test_an_upload_that_does_not_fit_gives_its_room_back(disk, http):
    url = f"sqlite:///{disk / 'crowdwise.sqlite3'}"
    with serve_in_thread(url) as server, filled(disk, but_for=2 << 20):
        assert refused(upload(Project(http, server), "imports", FILE), 503, "disk is full")
        assert ok(http.get(f"{server.url}/ready"))["database"] == "up"


def test_a_full_temporary_folder_is_named(disk, tmp_path, http, monkeypatch):
    with serve_in_thread(f"sqlite:///{tmp_path / 'crowdwise.sqlite3'}") as server, filled(disk):
        project = Project(http, server)
        job_id = ok(upload(project, "imports", FILE), 202)["id"]
        monkeypatch.setattr(tempfile, "tempdir", str(disk))

        assert refused(upload(project, "imports", FILE), 503, "temporary files is full")
        project.run_jobs()
        job = ok(project.get(f"/jobs/{job_id}"))
        assert job["state"] == "failed" and "temporary files is full" in job["error"]
