import os
from contextlib import ExitStack
from functools import partial
from importlib.util import find_spec

import pytest
from sqlalchemy import delete

from crowdwise.db.tables import Job, UploadChunk, WorkerHeartbeat
from crowdwise.evaluation.local_service import throwaway_service
from tests.support.api import Caller, Project, connect
from tests.support.clock import Clock
from tests.support.endpoints import endpoint
from tests.support.identity_provider import private_provider
from tests.support.postgres import private_postgres
from tests.support.processes import missing
from tests.support.seaweedfs import private_seaweedfs
from tests.support.servers import serve, serve_in_thread

# The default downloads a model. A test that wants it asks for it, and is marked slow.
os.environ["CROWDWISE_TEXT_ENCODER"] = "tfidf"

# Fixtures that start a program which pip does not install.
NEED_A_PROGRAM = {"browser", "identity_provider", "new_postgres_url", "seaweedfs"}


def pytest_itemcollected(item):
    if NEED_A_PROGRAM.intersection(item.fixturenames) or item.get_closest_marker("neural"):
        item.add_marker(pytest.mark.slow)


def pytest_runtest_setup(item):
    if item.get_closest_marker("neural") and not find_spec("sentence_transformers"):
        missing("the `neural` extra")


@pytest.fixture(scope="session")
def new_postgres_url():
    """A function that makes an empty PostgreSQL database and gives its URL."""
    with private_postgres() as cluster:
        yield cluster.new_database


@pytest.fixture(scope="session")
def seaweedfs(tmp_path_factory):
    with private_seaweedfs(tmp_path_factory.mktemp("seaweedfs")) as store:
        yield store


@pytest.fixture(scope="session")
def identity_provider(tmp_path_factory):
    with private_provider(tmp_path_factory.mktemp("provider")) as provider:
        yield provider


@pytest.fixture
def bucket(seaweedfs, monkeypatch):
    """Servers in this process may read s3://media, and the folder s3://calls/2027."""
    for name, value in seaweedfs.settings("media,calls/2027").items():
        monkeypatch.setenv(name, value)
    return seaweedfs


@pytest.fixture
def clock(monkeypatch):
    stopped = Clock()
    monkeypatch.setattr("crowdwise.db.tables.base.datetime", stopped)
    return stopped


@pytest.fixture
def new_endpoint():
    with ExitStack() as stack:
        yield lambda: stack.enter_context(endpoint())


@pytest.fixture
def api(new_endpoint):
    """A mock of a language model's provider."""
    return new_endpoint()


@pytest.fixture(
    scope="session", params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)]
)
def new_database_url(request, tmp_path_factory):
    """As `new_postgres_url`, but the test runs once on each kind of database."""
    if request.param == "postgresql":
        return request.getfixturevalue("new_postgres_url")
    return lambda: f"sqlite:///{tmp_path_factory.mktemp('sqlite') / 'crowdwise.sqlite3'}"


@pytest.fixture(scope="session")
def server(new_database_url):
    """A server in this process, on each kind of database. Tests share it, a project each."""
    with serve_in_thread(new_database_url()) as running:
        yield running


@pytest.fixture(scope="session")
def embedded_server(tmp_path_factory):
    """`crowdwise serve` on SQLite, with its own trainer, which downloads no model."""
    with serve(tmp_path_factory.mktemp("embedded"), CROWDWISE_IMAGE_ENCODER="pixels") as running:
        yield running


@pytest.fixture(scope="session")
def http():
    with connect() as client:
        yield client


@pytest.fixture
def manager(http, server):
    return Caller(http, server.url, server.token)


@pytest.fixture
def new_project(http, server):
    """Makes a project: `items` is a count or a list, and the other arguments are its settings."""
    # Any earlier test that ran jobs on this server has left one.
    with server.database.write() as db:
        db.execute(delete(WorkerHeartbeat))
    yield partial(Project, http, server)
    # Or the next test to run jobs would run this one's too.
    with server.database.write() as db:
        db.execute(delete(UploadChunk))
        db.execute(delete(Job))


@pytest.fixture
def project(new_project):
    """One item, "0", and a budget of 100."""
    return new_project(items=1)


@pytest.fixture(scope="module")
def service():
    with throwaway_service() as local:
        yield local
