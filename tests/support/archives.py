"""Restoring archives over HTTP."""

from crowdwise.jobs.runner import run_pending
from tests.support.api import Project, ok


def upload(caller, path, content, **form):
    headers = {"Authorization": f"Bearer {caller.token}"}
    url = f"{caller.url}/api/v1{path}"
    return caller.http.post(url, headers=headers, files={"file": content}, data=form)


def restored(http, server, content, **form):
    project = Project(http, server)
    job = ok(upload(project, "/restores", content, **form), 202)
    run_pending(server.database)
    job = ok(project.get(f"/jobs/{job['id']}"))
    assert job["state"] == "succeeded", job["error"]
    project.id = job["result"]["project_id"]
    project.home = f"/projects/{project.id}"
    return project
