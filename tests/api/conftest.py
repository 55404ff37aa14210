from functools import partial

import pytest
from sqlalchemy import delete

from crowdwise.db.tables import Job, UploadChunk, WorkerPulse
from tests.support.api import Caller, Project, connect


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
    yield partial(Project, http, server)
    # Or the next test to run jobs would run this one's too.
    with server.database.write() as db:
        db.execute(delete(UploadChunk))
        db.execute(delete(Job))
        db.execute(delete(WorkerPulse))


@pytest.fixture
def project(new_project):
    """One item, "0", and a budget of 100."""
    return new_project(items=1)
