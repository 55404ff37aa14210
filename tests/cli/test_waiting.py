"""A command that stops waiting says what becomes of its job."""

import pytest

from crowdwise.client import Client, CrowdwiseError
from tests.support.imports import start


@pytest.fixture
def file(tmp_path):
    (tmp_path / "things.csv").write_text("id,text\n1,a rose\n2,the sky\n")
    return tmp_path / "things.csv"


@pytest.mark.parametrize(
    "end", [KeyboardInterrupt(), CrowdwiseError("cannot reach the server")], ids=["Ctrl+C", "lost"]
)
def test_an_import_goes_on_without_its_command(
    crowdwise, project, embedded_server, file, monkeypatch, end
):
    asked = []

    def stop(_, job_id):
        asked.append(job_id)
        raise end

    with monkeypatch.context() as patch:
        patch.setattr(Client, "get_job", stop)
        told = crowdwise("import", file, *project, succeeds=False)

    assert f"Job {asked[0]} is not cancelled" in told
    with Client(embedded_server.url, embedded_server.token) as client:
        assert client.wait_for_job(asked[0]).result["items"]["added"] == 2


def test_an_import_that_has_not_ended_is_listed(crowdwise, new_project):
    project = new_project()
    job_id, server = start(project, "id,text\n1,a rose\n"), project.server
    listing = ("imports", "list", "-p", project.id, "--url", server.url, "--token", server.token)

    assert crowdwise(*listing) == f"Job {job_id} is importing 'mail.csv': 0% done.\n"


def test_a_job_that_failed_is_not_said_to_go_on_and_its_cause_is_kept(crowdwise, project, file):
    told = crowdwise("import", file, *project, "--role", "text=gold", succeeds=False)

    assert "failed" in told
    assert "not cancelled" not in told
    assert "added nothing: things.csv, line 2" in crowdwise("imports", "list", *project)
    crowdwise("import", file, *project)
    assert "added nothing" not in crowdwise("imports", "list", *project)
